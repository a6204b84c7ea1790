"""Roots, stopped threads, snapshots and chains."""

import os
import shutil
import subprocess
import time

import pytest
from support import CPU, LIBRARY, gcstress, report, stress

ALLOCATORS = ["glibc", "jemalloc"]
STATES = ["alive", "unreachable", "young"]


def blocks(snapshot, *names):
    return [snapshot[name]["blocks"] for name in names]


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_6_live_10_dropped_and_3_new_blocks_are_counted_exactly(program, checked, tmp_path, level):
    for _ in range(100):
        assert checked(program("counts.c", level), check="full", journal=tmp_path).result.stdout
    processes = report(tmp_path)
    assert len(processes) == 100
    for process in processes:
        first, second, at_exit = process["heap"]["snapshots"]
        assert blocks(second, *STATES, "freed") == [6, 10, 3, 2]
        assert [second[name]["bytes"] for name in STATES] == [60, 200, 90]
        assert at_exit["at_exit"]
        assert blocks(at_exit, *STATES, "unreachable_before") == [9, 0, 0, 10]
        [leak] = process["findings"]
        assert (leak["kind"], leak["size"], leak["blocks"]) == ("leak", 200, 10)
        assert leak["window"] == {"from": first["clock"], "until": second["clock"]}


@pytest.mark.parametrize("allocator", ALLOCATORS)
@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize(
    "scene",
    [
        "lost_beside_blocked_thread",
        "lost_in_dead_stack",
        "lost_in_dead_stack_of_blocked_thread",
        "lost_in_ended_thread",
        "lost_in_freed_block",
        "lost_in_freed_mapping",
        "lost_in_freed_block_of_other_arena",
        "lost_in_free_space",
        "lost_large_cycle",
        "lost_after_main_thread_ended",
    ],
)
def test_a_stale_word_hides_no_leak(program, checked, scene, level, allocator):
    run = checked(program("leaks.c", level), scene, check="full", allocator=allocator, depth=1)
    size = 3 << 20 if scene == "lost_large_cycle" else 123
    assert run.result.stdout == "ok\n"
    assert [(leak["kind"], leak["size"]) for leak in run.findings] == [("leak", size)]
    assert run.heap["markings_skipped"] == 0
    assert run.heap["snapshots"][-1]["unreachable_before"]["bytes"] == size


def test_a_word_in_jemallocs_thread_local_storage_hides_no_leak(program, checked):
    run = checked(program("leaks.c", "-O2"), "lost_in_storage_of_jemalloc", check="full", allocator="jemalloc", depth=1)
    assert [(leak["kind"], leak["size"]) for leak in run.findings] == [("leak", 123)]


@pytest.mark.parametrize("allocator", ALLOCATORS)
@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize(
    "scene",
    [
        "held_only_by_realloc",
        "held_in_odd_mappings",
        "held_past_the_break",
        "held_far_inside_a_large_block",
        "held_as_result_of_unjoined_thread",
        "held_below_a_coroutine",
        "held_by_the_caller_of_exit",
        "held_beside_thread_with_small_numbers",
        "held_by_busy_threads",
    ],
)
def test_a_block_that_is_held_never_seems_lost(program, checked, scene, level, allocator):
    factor = "128K" if scene == "held_by_busy_threads" else 4096
    options = {"check": "full", "allocator": allocator, "factor": factor}
    run = checked(program("leaks.c", level), scene, **options)
    assert (run.result.stdout, run.findings) == ("ok\n", [])
    assert run.heap["markings"] > 0
    assert (run.heap["recovered"], run.heap["markings_skipped"]) == (0, 0)


@pytest.mark.parametrize("allocator", ALLOCATORS)
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_the_last_block_of_a_process_is_judged_at_exit(program, checked, level, allocator):
    run = checked(program("leaks.c", level), "lose", allocator=allocator, depth=1)
    assert [(leak["kind"], leak["size"]) for leak in run.findings] == [("leak", 123)]


def test_a_hidden_block_is_not_freed_and_is_no_leak_once_it_comes_back(program, checked):
    run = checked(program("leaks.c"), "hidden_for_a_while", check="full")
    assert (run.result.stdout, run.findings, run.heap["recovered"]) == ("ok\n", [], 1)


@pytest.mark.parametrize("scene, leaks", [("lost_before_fork", [1, 0]), ("lost_in_child", [0, 1])])
def test_a_leak_belongs_to_the_process_that_allocated_it(program, checked, scene, leaks):
    run = checked(program("leaks.c"), scene, check="full", depth=1)
    assert [len(process["findings"]) for process in run.processes] == leaks


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_stacks_that_differ_only_in_a_caller_are_kept_apart(program, checked, level):
    leaks = checked(program("twins.c", level)).findings
    callers = [(leak["allocated"][1]["function"], leak["size"]) for leak in leaks]
    assert callers == [("right", 6000), ("left", 30)]


def test_a_plugin_at_the_address_of_an_unloaded_one_has_its_own_stacks(program, checked, tmp_path):
    plugin = program("plugin.c", "-fPIC", "-shared")
    first, second = (shutil.copy(plugin, tmp_path / name) for name in ("first.so", "other.so"))
    leaks = checked(program("reloads.c"), first, second, depth=1, factor="1G").findings
    assert sorted(leak["allocated"][0]["module"] for leak in leaks) == [str(first), str(second)]


def test_a_plugin_at_the_address_of_an_unloaded_one_has_its_own_sites(program, tmp_path):
    plugin = program("plugin.c", "-fPIC", "-shared")
    copies = [str(shutil.copy(plugin, tmp_path / name)) for name in ("first.so", "other.so")]
    (journals := tmp_path / "journals").mkdir()
    stress([program("reloads.c"), *copies], collector="none", factor=1, journal=journals)
    assert set(copies) <= {site["module"] for site in report(journals)[0]["sites"]}


def test_a_server_that_never_exits_shows_its_leak_once(program, tmp_path, line_of):
    variables = {"STRESS_COLLECTOR": "heap", "STRESS_FACTOR": "64K", "STRESS_JOURNAL": tmp_path}
    environment = os.environ | variables | {"LD_PRELOAD": LIBRARY}
    with subprocess.Popen([program("leaks.c"), "server"], env=environment) as server:
        try:
            for _ in range(600):
                time.sleep(0.2)
                if '"last_lost_by"' in gcstress("report", "--format=json", tmp_path).stdout:
                    break
        finally:
            server.kill()
    [leak] = report(tmp_path)[0]["findings"]
    assert leak["allocated"][0]["line"] == line_of("leaks.c", "lose")
    assert leak["size"] == 123 * leak["blocks"]


@pytest.mark.parametrize(
    "scene",
    [
        "timeouts",
        "long_writes",
        "long_read",
        "long_random_reads",
        "closed_file_is_gone_at_once",
        "own_signal_interrupts",
        "no_signal_is_lost",
        "cancellation",
    ],
)
def test_a_stopped_thread_notices_nothing(program, checked, scene):
    if CPU == "aarch64" and scene not in ("closed_file_is_gone_at_once", "no_signal_is_lost"):
        pytest.skip("an interrupted system call cannot be resumed on aarch64")
    blocked = program("blocked.c", "-O2", "-fexceptions")
    run = checked(blocked, scene, check="full", quarantine="64K", depth=1)
    assert run.result.stdout == "ok\n"
    assert run.heap["markings"] > 1
    assert (run.heap["recovered"], run.heap["markings_skipped"]) == (0, 0)


def test_a_call_that_is_interrupted_and_not_resumed_gets_a_note(program, checked):
    blocked = program("blocked.c", "-O2", "-fexceptions")
    run = checked(blocked, "cancellation", check="full", quarantine="64K", depth=1)
    noted = any("interrupted a thread's system call" in note for note in run.processes[0]["notes"])
    assert noted == (CPU == "aarch64") == (run.result.stdout != "ok\n")


def test_marking_is_skipped_aloud_when_a_thread_cannot_be_stopped(program):
    result = gcstress(
        "run", "--leaks=fail", "--factor=4k", program("leaks.c"), "thread_cannot_be_stopped"
    )
    assert (result.returncode, result.stdout) == (125, "ok\n")
    assert "marking was skipped, since a thread cannot be stopped" in result.stderr
    assert "leak:" not in result.stderr


def test_a_larger_heap_is_marked_more_rarely(program, checked):
    def markings(live):
        run = checked(program("many.c"), live, 100 << 20, factor="64K", quarantine=0, depth=1)
        return sum(snapshot["clock"] > 32 * live for snapshot in run.heap["snapshots"])

    assert 1 <= 5 * markings(400_000) <= markings(1000)


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_each_kind_of_root_is_named_with_its_chain(program, checked, line_of, allocator):
    run = checked(program("holders.c", "-O1"), factor="1M", check="full", allocator=allocator)
    peak = {site["held"]["bytes"]: site for site in run.heap["kept_alive"][0]["sites"]}
    assert list(peak)[:3] == [90000, 80000, 72704 if allocator == "jemalloc" else 70000]

    def root(size, *fields):
        return tuple(peak[size]["root"][field] for field in fields)

    assert root(90000, "kind", "name", "offset") == ("global", "registry", 16)
    assert [tuple(link.values()) for link in peak[90000]["chain"]] == [
        (32, f"main (holders.c:{line_of('holders.c', 'table')})", 0, 24),
        (64, f"main (holders.c:{line_of('holders.c', 'rows')})", 0, 40),
        (90000, f"main (holders.c:{line_of('holders.c', 'row')})", 9, None),
    ]
    assert root(80000, "kind", "name") == ("global", "list")
    assert peak[80000]["length"] == 100
    assert [link["left_at"] for link in peak[80000]["chain"]] == [8] * 11 + [None]
    assert root(70000, "kind", "thread") == ("stack", "keeper")
    assert root(60000, "kind", "thread") == ("tls", "keeper")
    assert root(50000, "kind", "name") == ("register", "x23" if CPU == "aarch64" else "r13")
    assert root(40000, "kind") == ("mapping",)

    text = gcstress("report", run.journals).stdout
    for words in ("the global registry+16 (holders)", "-> 88 more blocks", "newly unreachable"):
        assert words in text


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_chain_names_the_programs_line_and_not_a_template(program, checked, line_of, level):
    run = checked(program("containers.cpp", level), check="full")
    chain = run.heap["kept_alive"][0]["sites"][0]["chain"]
    site = f"main (containers.cpp:{line_of('containers.cpp', 'cached')})"
    assert [link["site"] for link in chain] == [site, site]
