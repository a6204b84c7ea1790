"""The options as the library reads them, the summary, and what purge and poison do."""

import os
import pty
import signal
import subprocess

import pytest
import sample_programs
from scenarios import passes, program
from support import LIBRARY, need, need_allocator, run, stress, summaries, summary


def ten_thousand_bytes():
    return [program("early", "-O0")]


@pytest.mark.quick
def test_the_summary_has_the_totals():
    line = summary(stress(ten_thousand_bytes(), factor=" 1 kB\r", summary="ALWAYS"))
    assert (line.name, line.bytes, line.allocations, line.collections) == ("early", 10000, 4, 2)
    assert (line.collector, line.allocator, line.notes) == ("purge", "glibc", "")


@pytest.mark.quick
@pytest.mark.parametrize(
    "name, value, accepted",
    [
        ("factor", "4x", "4 KiB"),
        ("until", "-1", "4 KiB"),
        ("collector", "java", "auto, none, purge"),
        ("chance", "101%", "10%"),
        ("summary", "\x1b[2J\n.", "always"),
        ("sites", "@/no/such/file", "No such file"),
    ],
)
def test_a_bad_value_ends_the_process_before_main(name, value, accepted):
    result = stress(["echo", "ran"], **{name: value})
    assert (result.returncode, result.stdout) == (125, "")
    [line] = result.stderr.splitlines()
    shown = value.replace("\x1b", "\\x1b").replace("\n", "\\x0a")
    assert f"STRESS_{name.upper()}='{shown}'" in line and accepted in line


def test_the_variables_of_other_programs_are_ignored():
    numbers = dict.fromkeys("timeout level threads speed sizes size min id n test debug".split(), 5)
    result = stress(["echo", "ran"], factory="?", ng="?", factor="", **numbers)
    assert (result.returncode, result.stdout, result.stderr) == (0, "ran\n", "")


@pytest.mark.parametrize(
    "typed, value, meant",
    [
        *((name, "4096", "STRESS_FACTOR") for name in ("STRESS_FACTR", "STRESS_FACTRO")),
        *((name, "4k", "STRESS_FACTOR") for name in ("stress_factor", "STRESSFACTOR")),
        *((name, "1", "STRESS_FACTOR") for name in ("GCSTRESS_FACTOR", "GC_STRESS_FACTOR")),
        ("STRESS_COLECTER", "heap", "STRESS_COLLECTOR"),
        ("STRESS_PERSITE", "2", "STRESS_PER_SITE"),
        ("STRESS_KNID", "minor", "STRESS_KIND"),
        ("STRESS_UNTILL", "1M", "STRESS_UNTIL"),
    ],
)
def test_a_near_miss_gets_one_line_unless_the_name_that_was_meant_is_set(typed, value, meant):
    processes = ["sh", "-c", "/bin/true; exec echo ran"]
    result = stress(processes, env={typed: value})
    [line] = result.stderr.splitlines()
    assert result.stdout == "ran\n" and f"{typed} " in line and f"did you mean {meant}?" in line
    assert stress(processes, env={typed: value, meant: value}).stderr == ""


@pytest.mark.parametrize("setting, shown", [("auto", True), ("never", False)])
def test_a_terminal_gets_the_summary(setting, shown):
    screen, terminal = pty.openpty()
    env = {"LD_PRELOAD": str(LIBRARY), "STRESS_SUMMARY": setting}
    subprocess.run(ten_thousand_bytes(), env=env, stderr=terminal, check=True)
    os.write(terminal, b"end\n")
    assert (b"10000 bytes" in os.read(screen, 4096)) == shown
    os.close(screen)
    os.close(terminal)


@pytest.mark.parametrize("command", [["ls", "/"], ["awk", "BEGIN {}"], ["dash", "-c", "exit 0"]])
def test_a_program_that_closes_stderr_or_skips_destructors_has_one_summary(command):
    need(command[0])
    assert [line.name for line in summaries(stress(command, summary="always"))] == command[:1]


def test_it_has_one_under_a_low_limit_on_descriptors_too():
    assert summary(stress(["sh", "-c", "ulimit -n 16; exec ls"], summary="always")).name == "ls"


def test_the_summary_never_goes_to_another_file(tmp_path):
    assert passes("effects", "reuses_stderr", cwd=tmp_path, summary="always").stderr == ""
    assert (tmp_path / "own-file").read_text() == ""


@pytest.mark.parametrize("close_first", [0, 1])
def test_a_daemon_that_closed_stderr_does_not_hold_its_pipe_open(close_first):
    result = passes("effects", "forks_and_closes_stderr", close_first, summary="always")
    assert len(summaries(result)) == 1


def test_a_closed_pipe_does_not_change_the_exit_status():
    reading, writing = os.pipe()
    os.close(reading)
    env = {"LD_PRELOAD": str(LIBRARY), "STRESS_SUMMARY": "always"}
    assert subprocess.run(ten_thousand_bytes(), env=env, stderr=writing).returncode == 0
    os.close(writing)


def test_the_shim_holds_no_descriptor(tmp_path):
    listing = ["ls", "/proc/self/fd"]
    stressed = stress(listing, factor=1, summary="always", journal=tmp_path)
    assert stressed.stdout == run(listing).stdout


@pytest.mark.parametrize(
    "options, reason",
    [
        ({"factor": "1G"}, "never reached the factor"),
        ({"program": "other"}, "STRESS_PROGRAM"),
        ({"in_": "other.so"}, "STRESS_IN"),
        ({"from_": "1G"}, "schedule"),
        ({"collector": "ruby"}, "no such runtime"),
    ],
)
def test_a_run_with_no_collection_says_why(options, reason):
    line = summary(stress(ten_thousand_bytes(), **{"factor": 1, "summary": "always"} | options))
    assert line.collections == 0 and reason in line.notes


def test_an_executable_with_its_own_malloc_is_named():
    result = stress([sample_programs.build("own_malloc")], factor=1, summary="always")
    assert "its own malloc" in summary(result).notes


def test_an_allocator_before_the_shim_is_named():
    jemalloc = need_allocator("jemalloc")
    env = {"LD_PRELOAD": f"{jemalloc} {LIBRARY}"}
    line = summary(stress(ten_thousand_bytes(), env=env, factor=1, summary="always"))
    assert line.bytes == 0 and f"{jemalloc} stands before the shim" in line.notes


@pytest.mark.parametrize("patterns, collected", [("x.so, libm.so*", "0 1"), ("libm", "0 0")])
@pytest.mark.parametrize("through_table", [0, 1])
def test_nothing_collects_until_a_named_library_is_loaded(patterns, collected, through_table):
    result = passes("effects", "loads_library", through_table, factor=1, in_=patterns)
    assert result.stdout == f"{collected}\nok\n"


@pytest.mark.parametrize("collector", ["none", "purge", "heap"])
def test_a_callback_gets_no_credit_for_another_collectors_work(collector):
    line = summary(passes("effects", "idle_callback", factor=1, collector=collector, summary="always"))
    assert (line.collector, line.collections) == ("callback", 0)
    assert "1 collections by a stand-in" in line.notes


def test_an_unknown_allocator_that_calls_itself_counts_once_and_is_not_purged():
    allocator = program("allocator", "-shared", "-fPIC")
    env = {"LD_PRELOAD": f"{LIBRARY} {allocator}"}
    line = summary(passes("effects", "one_calloc", env=env, factor=1, summary="always"))
    assert (line.bytes, line.collections, line.allocator) == (1000, 0, "allocator")
    assert "no known way to purge" in line.notes


def test_glibcs_debugging_allocator_stays_in_use():
    env = {"LD_PRELOAD": f"{LIBRARY} libc_malloc_debug.so.0"}
    line = summary(passes("effects", "one_calloc", env=env, factor=1, summary="always"))
    assert (line.bytes, line.collections, line.allocator) == (1000, 1, "libc_malloc_debug.so.0")


@pytest.mark.parametrize("allocator", ["glibc", "jemalloc", "tcmalloc", "mimalloc"])
def test_purge_gives_free_pages_back_and_none_does_not(allocator):
    def resident(collector):
        result = passes("effects", "resident", allocator=allocator, collector=collector)
        return int(result.stdout.split()[0])

    # mimalloc 2.0 gives back only whole segments, of 32 MiB.
    assert resident("purge") < resident("none") * (0.75 if allocator == "mimalloc" else 0.1)


@pytest.mark.parametrize("allocator", ["glibc", "jemalloc"])
@pytest.mark.parametrize("poison, seen", [("on", "d8 d8"), ("auto", "1 1")])
def test_poison_fills_what_free_and_realloc_give_up(poison, seen, allocator):
    result = passes("effects", "dead_bytes", allocator=allocator, poison=poison)
    assert result.stdout == f"{seen}\nok\n"


def test_the_allocator_still_sees_a_second_free_of_a_poisoned_block():
    result = stress([program("effects"), "frees_twice"], poison="on")
    assert result.returncode == -signal.SIGABRT and "double free" in result.stderr
