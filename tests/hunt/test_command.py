"""hunt's statuses, and how it treats the command: its input, its processes, and CI's needs."""

import os
import pty
import re
import signal
import subprocess
from xml.etree import ElementTree

import pytest
from hunting import (
    CLEAN,
    ERROR,
    FAILS_ANYWAY,
    FIXED,
    FIXTURES,
    FOUND,
    INCONCLUSIVE,
    STILL_FAILS,
    UNSTRESSED,
    hunt,
    is_alive,
    replay,
    wait_until,
)
from support import COMMAND, compile_to, need


@pytest.mark.quick
def test_a_clean_verdict_counts_sites_and_collections_and_leaves_nothing(steps, tmp_path):
    (tmp_path / "tmp").mkdir()
    clean = hunt(tmp_path, [steps, "lines=7"], expect=CLEAN, env={"TMPDIR": tmp_path / "tmp"})
    each = [int(count) for count in re.findall(r"passed after (\d+) coll", clean.progress)]
    assert each[0] == 7
    assert clean.verdict.startswith(f"Clean: {sum(each)} collections at 7 sites, in {len(each)} ")
    assert list(tmp_path.rglob("*")) == [tmp_path / "tmp"]


@pytest.mark.parametrize(
    "flags, command, cause",
    [
        ([], ["./missing"], "cannot run './missing': No such file"),
        ([], ["/dev/null"], "Permission denied"),
        (["--budget", "soon"], ["true"], "--budget: 'soon' is not a time"),
        (["--budget", "0"], ["true"], "--budget: '0' is not a time"),
        (["--timeout", "1m 30"], ["true"], "--timeout: '1m 30' is not a time"),
        (["--jobs", "0"], ["true"], "--jobs"),
        (["--out", "/dev/null/out"], ["true"], "--out: cannot write"),
        (["--junit", "/dev/null/x.xml"], ["true"], "--junit: cannot write"),
        (["--chdir", "missing"], ["true"], "cannot run in the folder 'missing'"),
    ],
)
def test_an_error_is_status_2_and_names_its_cause(tmp_path, flags, command, cause):
    assert cause in hunt(tmp_path, command, *flags, expect=ERROR).progress


def test_sites_that_many_processes_visit_get_no_more_collections_than_were_announced(steps, tmp_path):
    script = 'for _ in $(seq 16); do "$0" lines=1000 visits=8; done'
    found = hunt(tmp_path, ["sh", "-c", script, steps], expect=CLEAN)
    announced = int(re.search(r"up to (\d+) collections", found.progress)[1])
    assert announced / 2 < int(re.search(r"Clean: (\d+) collections", found.verdict)[1]) <= announced


def test_a_command_that_always_fails_is_status_3(steps, tmp_path):
    result = hunt(tmp_path, [steps, "9:"], expect=FAILS_ANYWAY)
    assert "exit status 9" in result.verdict and "the rule for 9 holds" in result.verdict
    assert not result.path.exists()


def test_a_command_that_a_crash_leaves_broken_is_status_3(steps, tmp_path):
    command = ["sh", "-c", 'mkdir lock && "$0" 1:3 && rmdir lock', steps]
    assert "left files behind" in hunt(tmp_path, command, expect=FAILS_ANYWAY).verdict


def test_a_budget_that_ends_before_every_kind_is_status_4(steps, tmp_path):
    result = hunt(tmp_path, [steps, "cost=1000000"], "--budget", " 1.5 S", expect=INCONCLUSIVE)
    assert result.verdict.startswith("Inconclusive: the budget ended before")


def test_a_budget_extends_a_clean_hunt_with_more_schedules(steps, tmp_path):
    plain = hunt(tmp_path, [steps], expect=CLEAN).progress.count("passed")
    assert hunt(tmp_path, [steps], "--budget", "5s", expect=CLEAN).progress.count("passed") > plain


def test_a_command_that_only_the_library_breaks_is_not_called_a_collector_bug(steps, tmp_path):
    command = ["sh", "-c", '"$0" && [ -z "$STRESS_FACTOR" ]', steps]
    assert "with no collection" in hunt(tmp_path, command, expect=INCONCLUSIVE).verdict


@pytest.mark.parametrize("script", ['"$0" segv:3 | cat', '"$0" 1:3; "$0"', '"$0" 1:; "$0" 1:3; true'])
def test_a_failure_that_a_pipe_or_a_script_hides_is_not_clean(steps, tmp_path, script):
    verdict = hunt(tmp_path, ["sh", "-c", script, steps], expect=INCONCLUSIVE).verdict
    assert verdict.startswith("Inconclusive: steps failed under stress, but the command passed")


def test_a_program_that_is_meant_to_fail_leaves_a_hunt_clean(steps, tmp_path):
    verdict = hunt(tmp_path, ["sh", "-c", '! "$0" segv:', steps], expect=CLEAN).verdict
    assert "steps: it died of a signal" in verdict


def test_a_worker_that_a_runtime_started_may_fail_as_it_likes(steps, tmp_path):
    script = f"os.execute('{steps} 1:3'); for i = 1, 10 do local t = {{}} end"
    hunt(tmp_path, [need("lua5.4"), "-e", script], expect=CLEAN)


def test_a_static_program_is_status_5(tmp_path):
    program = compile_to(tmp_path / "static", "-static", "-DFIXED", FIXTURES / "faults.c")
    assert "static" in hunt(tmp_path, [program, "x"], expect=UNSTRESSED).verdict.partition(":")[2]


@pytest.mark.parametrize("flags, status", [([], UNSTRESSED), (["--focus", "steps"], CLEAN)])
def test_a_static_program_beside_a_stressed_one_is_pointed_out(steps, tmp_path, flags, status):
    program = compile_to(tmp_path / "helper", "-static", "-DFIXED", FIXTURES / "faults.c")
    verdict = hunt(tmp_path, ["sh", "-c", '"$0" x && "$1"', program, steps], *flags, expect=status).verdict
    assert re.search(r"helper is static", " ".join(verdict.split()))


def test_a_library_that_never_loads_is_status_5(steps, tmp_path):
    assert "absent.so" in hunt(tmp_path, [steps], "--in", "absent.so", expect=UNSTRESSED).verdict


@pytest.mark.parametrize("jobs", [1, 3])
def test_every_run_gets_the_same_input_and_so_does_a_replay(steps, tmp_path, jobs):
    text = "".join(f"line {number}\n" for number in range(50_000))
    (tmp_path / "expected").write_text(text)
    command = ["sh", "-c", 'cmp - expected || echo >>differed; "$0" 1:6', steps]
    found = hunt(tmp_path, command, "--jobs", jobs, stdin=text, expect=FOUND)
    replay(found.path, cwd=tmp_path, expect=STILL_FAILS)
    assert not (tmp_path / "differed").exists()


def test_an_input_that_never_closes_holds_nothing_up(steps, tmp_path):
    words = [need(COMMAND), "hunt", "--", steps]
    with subprocess.Popen(words, stdin=subprocess.PIPE, cwd=tmp_path) as child:
        assert child.wait(120) == CLEAN


LEAVES_A_DAEMON = 'setsid sh -c \'sleep 1000 & echo $! >>pids\'; "$@"'


def pids_in(folder):
    return (folder / "pids").read_text().split() if (folder / "pids").exists() else []


def test_no_run_leaves_a_process_behind(steps, tmp_path):
    hunt(tmp_path, ["sh", "-c", LEAVES_A_DAEMON, "sh", steps, "1:2"], expect=FOUND)
    assert len(pids_in(tmp_path)) > 10
    assert not any(map(is_alive, pids_in(tmp_path)))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_signal_to_hunt_leaves_no_process_behind(tmp_path, number):
    (tmp_path / "tmp").mkdir()
    command = ["sh", "-c", f"echo $$ >>pids; {LEAVES_A_DAEMON}", "sh", "sleep", "1000"]
    with subprocess.Popen(
        [need(COMMAND), "hunt", "--", *command],
        env=os.environ | {"TMPDIR": str(tmp_path / "tmp")},
        stdin=subprocess.DEVNULL,
        cwd=tmp_path,
        start_new_session=True,
        preexec_fn=lambda: [signal.signal(n, signal.SIG_DFL) for n in (signal.SIGINT, signal.SIGHUP)],
    ) as child:
        wait_until(lambda: len(pids_in(tmp_path)) == 2)
        os.killpg(child.pid, number)
        assert child.wait(120) == -number
    if number == signal.SIGKILL:
        wait_until(lambda: not any(map(is_alive, pids_in(tmp_path))))
    else:
        assert not any(map(is_alive, pids_in(tmp_path)))
        assert not list((tmp_path / "tmp").iterdir())


def test_a_verdict_fits_one_screen_and_shows_output_as_text(steps, tmp_path):
    script = r'"$0" 1:1,2,3,4,5,6,7 || { seq 200000; printf "\033[31mred\033]0;x\a\377\0\n"; exit 1; }'
    found = hunt(tmp_path, ["sh", "-c", script, steps], expect=FOUND)
    assert len(found.verdict.splitlines()) <= 28
    assert "  | 200000\n  | red\\x1b]0;x\\x07\\xff\\x00\n" in found.verdict
    kept = (found.path.parent / "output.txt").read_bytes()
    assert kept.startswith(b"the rule for 1 holds\n1\n2\n") and b"\n199999\n200000\n" in kept
    assert len(kept) < 600_000


def test_address_randomisation_is_off_unless_it_is_kept(steps, tmp_path):
    command = ["sh", "-c", 'cat /proc/self/personality >>seen; "$0" 1:1', steps]
    for flags in [], ["--keep-aslr"]:
        found = hunt(tmp_path, command, *flags, expect=FOUND)
        if not flags and found.plan["aslr"]:
            pytest.skip("this system does not let it be turned off")
        replay(found.path, cwd=tmp_path, expect=STILL_FAILS)
        assert set((tmp_path / "seen").read_text().split()) == {"00000000" if flags else "00040000"}
        (tmp_path / "seen").unlink()


def test_a_seed_of_the_users_own_is_kept_in_the_plan(steps, tmp_path):
    seeds = hunt(tmp_path, [steps, "1:3"], env={"SEED": 9}, expect=FOUND).plan["seeds"]
    assert (seeds["SEED"], seeds["PYTHONHASHSEED"]) == ("9", "0")


def test_progress_redraws_one_line_on_a_terminal_and_is_plain_elsewhere(steps, tmp_path):
    assert not re.search("[\r\033]", hunt(tmp_path, [steps, "1:3"], expect=FOUND).progress)
    master, terminal = pty.openpty()
    words, shown = [need(COMMAND), "hunt", "--", steps, "1:3"], b""
    env = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(words, stdin=terminal, stdout=terminal, stderr=terminal, cwd=tmp_path, env=env):
        os.close(terminal)
        with pytest.raises(OSError):
            while True:
                shown += os.read(master, 4096)
    os.close(master)
    assert b"\r\033[K[0:0" in shown and b"reducing" in shown
    assert b"\r\033[Ksteps.c:" in shown


@pytest.mark.parametrize(
    "rule, status, element", [("0:", CLEAN, None), ("1:3", FOUND, "failure"), ("1:", FAILS_ANYWAY, "error")]
)
def test_the_junit_report_agrees_with_the_verdict(steps, tmp_path, rule, status, element):
    command = ["sh", "-c", r'"$0" "$1" || { printf "<a & \"b\">]]>\001\377"; exit 1; }', steps, rule]
    result = hunt(tmp_path, command, "--junit", "reports/hunt.xml", expect=status)
    [suite] = ElementTree.parse(tmp_path / "reports" / "hunt.xml").getroot()
    assert int(suite.get("tests")) == len(suite.findall("testcase"))
    for name in "failure", "error":
        texts = [found.text for found in suite.iter(name)]
        assert texts == ([result.verdict] if name == element else [])
        assert int(suite.get(f"{name}s")) == len(texts)


@pytest.mark.parametrize("fault", ["overflow", "use-after-free"])
def test_a_program_with_no_runtime_is_hunted_with_the_checked_heap(tmp_path, fault):
    source = FIXTURES / "faults.c"
    line = 1 + next(i for i, text in enumerate(source.read_text().splitlines()) if "the block" in text)
    command = [compile_to(tmp_path / "program", source), fault]
    found = hunt(tmp_path, command, expect=FOUND)
    headline = f": {fault.replace('-', ' ')} in main\n"
    assert headline in found.verdict and f"made   main (faults.c:{line})" in found.verdict
    assert found.plan["options"]["collector"] == "heap"
    assert headline in replay(found.path, expect=STILL_FAILS).stdout

    compile_to(tmp_path / "program", "-DFIXED", source)
    replay(found.path, expect=FIXED)
    assert "Collectors: heap." in hunt(tmp_path, command, expect=CLEAN).verdict


def test_a_fault_is_found_although_a_script_ignores_it(tmp_path):
    program = compile_to(tmp_path / "program", FIXTURES / "faults.c")
    assert "overflow in main" in hunt(tmp_path, ["sh", "-c", '"$0" overflow; true', program], expect=FOUND).verdict
