"""What a process records outlives it, and never harms it."""

import signal
import stat

import pytest
import sample_programs
from scenarios import passes, program
from support import LIBRARY, gcstress, need, report, run, stress

EVERY_100 = {"factor": 100, "collector": "none"}


def totals(process):
    return process["bytes"], process["allocations"], process["collections"]


@pytest.mark.parametrize("death", [signal.SIGKILL, signal.SIGSEGV])
def test_a_death_inside_a_collection_leaves_exact_totals_and_that_collection(death, tmp_path):
    result = stress([program("journal"), "killed", int(death)], journal=tmp_path, **EVERY_100)
    assert result.returncode == -death
    [process] = report(tmp_path)
    assert totals(process) == (1000, 10, 10)
    assert [event["clock"] for event in process["events"]] == list(range(100, 1001, 100))
    assert [event["duration_ns"] is None for event in process["events"]] == [False] * 9 + [True]


def test_exec_and_bare_exit_lose_and_overwrite_nothing(tmp_path):
    passes("journal", "replaced", journal=tmp_path, **EVERY_100)
    before, after = report(tmp_path)
    assert before["pid"] == after["pid"]
    assert (totals(before), totals(after)) == ((300, 3, 3), (1000, 10, 10))


@pytest.mark.parametrize("ending, lag", [(0, 0), (1, 0), (int(signal.SIGKILL), 64 << 10)])
def test_totals_are_exact_after_exit_and_exec_and_lag_little_after_a_kill(ending, lag, tmp_path):
    stress([program("journal"), "unfinished_lease", ending], journal=tmp_path)
    assert 5_000_000 - lag <= report(tmp_path)[0]["bytes"] <= 5_000_000


@pytest.mark.parametrize("way", [0, 1], ids=["quick_exit", "daemon"])
def test_totals_are_exact_after_the_rarer_ways_to_exit(way, tmp_path):
    stress([program("journal"), "rare_exit", way], journal=tmp_path)
    first = report(tmp_path)[0]
    assert (first["bytes"], first["state"]) == (5_000_000, "exited")


def test_more_live_tasks_than_fit_cost_neither_totals_nor_sites(tmp_path):
    passes("journal", "crowd", 600_000, journal=tmp_path, factor="1M", collector="none")
    text = gcstress("report", tmp_path).stdout
    assert f"{600_000 * 100 + (1 << 20)} bytes in 600001 allocations" in text
    assert "late.script:1" in text


def test_a_forked_child_has_a_journal_of_its_own(tmp_path):
    passes("journal", "forks", journal=tmp_path, **EVERY_100)
    parent, child = report(tmp_path)
    assert (totals(parent), totals(child)) == ((400, 4, 4), (500, 5, 5))
    assert (child["parent"], child["command"]) == (parent["pid"], parent["command"])


@pytest.mark.parametrize("collector", ["none", "heap"])
def test_a_child_of_a_signal_handler_leaves_its_parents_journal_alone(collector, tmp_path):
    command = [sample_programs.build("fork_in_handler")]
    result = stress(command, journal=tmp_path, factor=500, collector=collector)
    assert (result.stdout, result.stderr) == ("ok\n", "")
    [parent] = [process for process in report(tmp_path) if not process["forked"]]
    assert parent["collections"] == parent["points"] == len(parent["events"])
    assert sum(event["crossed"] for event in parent["events"]) == parent["bytes"] // 500


def test_a_new_relative_folder_is_private_and_outlasts_chdir_and_closed_descriptors(tmp_path):
    passes("journal", "daemon_like", cwd=tmp_path, journal="new/journals", **EVERY_100)
    [process] = report(tmp_path / "new" / "journals")
    assert len(process["events"]) == 50000
    assert [stat.S_IMODE(path.stat().st_mode) & 0o077 for path in tmp_path.rglob("*")] == [0] * 3


def test_past_the_limit_the_totals_the_sites_and_the_newest_events_are_kept(tmp_path):
    passes("journal", "many", 1_500_000, journal=tmp_path, **EVERY_100)
    [journal] = tmp_path.iterdir()
    assert journal.stat().st_size <= 64 << 20
    [process] = report(tmp_path)
    assert process["collections"] == 1_501_000 == sum(s["collections"] for s in process["sites"])
    numbers = [event["number"] for event in process["events"]]
    assert numbers == list(range(process["events_dropped"] + 1, 1_501_001))
    assert 500_000 < len(numbers) < 1_000_000 and len(process["sites"]) == 1001


def test_a_limit_on_file_size_costs_a_warning_and_older_events(tmp_path):
    result = passes("journal", "size_limited", 200_000, journal=tmp_path, **EVERY_100)
    assert result.stderr.count("\n") == 1 and "cannot grow" in result.stderr
    [process] = report(tmp_path)
    assert process["collections"] == process["events"][-1]["number"] == 50000


@pytest.mark.parametrize("filler_kib, warning", [(0, "cannot grow"), (256, "cannot keep")])
def test_a_full_disk_costs_the_journal_and_never_the_program(filler_kib, warning, tmp_path):
    private = [need("unshare"), "--map-root-user", "--mount"]
    mount = f"mount -t tmpfs -o size=256k tmpfs {tmp_path}"
    if run([*private, "sh", "-c", mount]).returncode:
        pytest.skip("this system allows no private mount")
    script = f'{mount}; head -c {filler_kib}k /dev/zero >{tmp_path}/filler; exec env "$@"'
    shim = [f"LD_PRELOAD={LIBRARY}", "STRESS_FACTOR=100", f"STRESS_JOURNAL={tmp_path}"]
    result = run([*private, "sh", "-c", script, "sh", *shim, program("journal"), "many", 50000])
    assert (result.returncode, result.stdout) == (0, "ok\n")
    assert result.stderr.count("\n") == 1
    assert warning in result.stderr and "No space left" in result.stderr


def test_a_folder_that_cannot_be_made_costs_one_warning():
    result = passes("journal", "forks", journal="/dev/null/journals", **EVERY_100)
    assert result.stderr.count("\n") == 1 and "Not a directory" in result.stderr


def test_a_site_is_the_programs_call_and_not_libcs(tmp_path):
    passes("journal", "through_libc", journal=tmp_path, **EVERY_100)
    [site] = report(tmp_path)[0]["sites"]
    assert site["function"] == "through_libc"


def script_visits(earlier_points=0, **options):
    """Each collection, as line * 100 + visit."""
    result = passes("journal", "script", earlier_points, factor=1, **options)
    return [int(word) for word in result.stdout.split()[:-1]]


def script_sites(folder):
    folder.mkdir()
    script_visits(journal=folder, cwd=folder)
    return [site["id"] for site in report(folder)[0]["sites"]]


@pytest.mark.quick
def test_a_site_collects_on_its_first_visits_and_then_on_powers_of_two():
    expected = [line * 100 + visit for visit in (1, 2, 3, 4, 8, 16) for line in (1, 2)]
    assert script_visits(per_site=3) == expected


def test_the_draws_at_a_site_do_not_move_with_what_was_requested_before():
    half = script_visits(per_site=20, chance="50%")
    assert 5 < len(half) < 35
    assert script_visits(3, per_site=20, chance="50%") == half
    assert script_visits(per_site=20, chance="50%", seed=2) != half


def test_only_a_visit_that_was_drawn_counts_against_its_site():
    drawn = [visit for visit in script_visits(per_site=20, chance="50%") if visit < 200]
    rationed = [visit for visit in script_visits(per_site=1, chance="50%") if visit < 200]
    assert rationed == [visit for n, visit in enumerate(drawn, 1) if n in (1, 2, 4, 8, 16)]


def test_site_ids_hold_across_runs_and_folders(tmp_path):
    ids = script_sites(tmp_path / "here")
    assert len(set(ids)) == 2 and ids == script_sites(tmp_path / "there")


def test_only_listed_sites_collect_however_the_list_was_saved(tmp_path):
    second = script_sites(tmp_path / "first")[1]
    listing = tmp_path / "sites.txt"
    listing.write_bytes(f"\ufeff# mine\r\n\r\n abc ,\r\n{second.upper()}\t\r\n".encode())
    for sites in f"abc, 0x{second}", f"@{listing}":
        assert script_visits(sites=sites) == list(range(201, 221))
    listing.write_text("")
    assert script_visits(sites=f"@{listing}") == []
