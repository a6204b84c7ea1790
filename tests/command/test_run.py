"""gcstress run: what reaches the command, and what is shown of it."""

import os
import re
import shutil
import signal

import pytest
from command.helpers import PROGRAMS, is_one_line, line_of_site, record, rows, started
from support import COMMAND, LIBRARY, compile_to, gcstress, need, need_allocator, report, run


def variables(*flags, **keywords):
    result = gcstress("run", "--factor", "0", *flags, "--", "env", "-0", **keywords)
    assert result.returncode == 0, result.stderr
    return dict(entry.split("=", 1) for entry in result.stdout.split("\0")[:-1])


@pytest.mark.quick
def test_status_and_streams_are_the_commands_own():
    result = gcstress("run", "--", "sh", "-c", "cat; echo oops >&2; exit 7", stdin="in\n")
    assert (result.returncode, result.stdout) == (7, "in\n")
    assert result.stderr.startswith("oops\ngcstress: 2 processes: ")


def test_flags_end_at_the_first_word_of_the_command():
    assert gcstress("run", "--factor=0", "echo", "--factor", "--").stdout == "--factor --\n"


def test_a_command_that_cannot_start_ends_as_under_env(tmp_path):
    (tmp_path / "plain").touch()
    assert is_one_line(gcstress("run", "absent", env={"PATH": tmp_path}), 127, "'absent'")
    assert is_one_line(gcstress("run", "--", tmp_path / "plain"), 126, "plain", "Permission")
    (tmp_path / "plain").write_bytes(b"#!/bin/sh\r\n")
    (tmp_path / "plain").chmod(0o755)
    assert is_one_line(gcstress("run", "--", tmp_path / "plain"), 127, "interpreter", "CRLF")


def test_the_command_gets_no_descriptor_of_ours():
    listing = ["sh", "-c", "cd /proc/$$/fd && echo *"]
    assert gcstress("run", "--factor=0", "--", *listing).stdout == run(listing).stdout


@pytest.mark.parametrize(
    "flags, variable, factor",
    [
        ([], "", 65536),
        ([], "8k", 8192),
        (["--factor", " 4 KiB"], "8k", 4096),
        (["--factor="], "", 65536),
    ],
)
def test_the_factor_is_the_flag_the_variable_or_64k(tmp_path, steps, flags, variable, factor):
    env = {"STRESS_FACTOR": variable}
    gcstress("run", *flags, "--journal", tmp_path, "--", steps, "take", 1000, env=env)
    (process,) = report(tmp_path)
    assert (process["factor"], process["collections"]) == (factor, 1_000_000 // factor)


@pytest.mark.parametrize("name", ["STRESS_FACTR", "STRESS_SED"])
def test_a_misspelt_variable_gets_one_line(steps, name):
    result = gcstress("run", "-q", "--", steps, "take", 100, env={name: 4096})
    assert is_one_line(result, 0, name, "did you mean")


def test_the_users_preload_stays_behind_the_library_which_is_there_once():
    own = {"LD_PRELOAD": f"libm.so.6 {LIBRARY}:libz.so.1"}
    assert variables(env=own)["LD_PRELOAD"] == f"{LIBRARY}:libm.so.6:libz.so.1"


@pytest.mark.parametrize("name", ["glibc", "jemalloc", "tcmalloc", "mimalloc"])
def test_an_allocator_needs_no_path(steps, name):
    need_allocator(name)
    result = gcstress("run", "--allocator", name.title(), "--", steps, "take", 100)
    assert (result.returncode, rows(result)[0]["allocator"]) == (0, name)


def test_a_library_that_is_no_allocator_is_refused():
    result = gcstress("run", "--allocator", "libm.so.6", "true")
    assert is_one_line(result, 125, "libm.so.6", "malloc")


def test_relative_paths_hold_for_a_child_in_another_folder(tmp_path, steps):
    need_allocator("jemalloc")
    here = tmp_path / "a b:c"
    compile_to(here / "callback.so", "-shared", "-fPIC", PROGRAMS / "callback.c")
    jemalloc = variables("--allocator", "jemalloc")["LD_PRELOAD"].split(":")[1]
    shutil.copy(jemalloc, here / "libjemalloc.so")
    (here / "ids").write_text("1\n")
    assert variables("--sites", "@ids", cwd=here)["STRESS_SITES"] == f"@{here}/ids"

    flags = ["--journal=new/j", "--callback=callback.so:from_library", "--allocator=libjemalloc.so"]
    result = gcstress("run", *flags, "--", "env", "-C", "/", steps, "take", 100, cwd=here)
    assert result.returncode == 0, result.stderr
    last = report(here / "new/j")[-1]
    assert (last["folder"], last["collector"], last["allocator"]) == ("/", "callback", "jemalloc")


def test_a_parallel_make_lists_every_compiler_under_it(tmp_path):
    for name in "abc":
        shutil.copy(PROGRAMS / "signals.c", tmp_path / f"{name}.c")
    command = [need("make"), "-j2", f"CC={need('gcc')}", "a.o", "b.o", "c.o"]
    result = gcstress("run", "--", *command, cwd=tmp_path, env={"MAKEFLAGS": ""})
    assert result.returncode == 0, result.stderr
    programs = [row["command"].split()[0] for row in rows(result)]
    assert programs == ["make", *["gcc", "cc1", "as"] * 3]
    depths = [len(line) for line in re.findall(r"^(.*  )(?:make|gcc|cc1) ", result.stderr, re.M)]
    assert depths[:3] == [depths[0], depths[0] + 2, depths[0] + 4]


def test_hundreds_of_processes_are_summed_by_program(steps):
    loop = 'i=0; while [ $i -lt 210 ]; do "$0" take 70; i=$((i + 1)); done'
    result = gcstress("run", "--", "sh", "-c", loop, steps)
    assert len(result.stderr.splitlines()) == 5
    assert re.search(r" 210 +14700000 +14700 +210 +purge +glibc +steps\n", result.stderr)


@pytest.mark.parametrize(
    "flags, told",
    [([], True), (["--factor=1G"], True), (["--collector=heap"], False), (["--factor=0"], False)],
)
def test_the_table_says_that_purging_checks_nothing(steps, flags, told):
    result = gcstress("run", *flags, "--", steps, "take", 100)
    assert bool(re.search("purge checks nothing.*--collector heap", result.stderr)) == told


def test_quiet_says_nothing_of_a_good_run(steps):
    result = gcstress("run", "-q", "--", steps, "take", 100)
    assert (result.returncode, result.stderr) == (0, "")


def last_collections(text):
    site = rf"take_one \(steps\.c:{line_of_site('steps.c')}\)"
    return re.findall(rf"^ +(\d+) +(\d+) +[\d.]+ [um]s +steps +{site}$", text, re.MULTILINE)


def test_a_death_shows_the_signal_and_the_last_collections(tmp_path, steps):
    result = record(tmp_path, steps, "take", 20, "crash")
    assert result.returncode == -signal.SIGSEGV
    assert re.search(r"steps\[\d+\] died of SIGSEGV", result.stderr)
    assert last_collections(result.stderr) == [(str(n), str(n * 1000)) for n in range(16, 21)]


def test_a_death_under_a_shell_shows_the_childs_last_collections(tmp_path, steps):
    result = record(tmp_path, "sh", "-c", '"$0" take 20 crash; exit 1', steps)
    assert result.returncode == 1
    assert len(last_collections(result.stderr)) == 5


@pytest.mark.parametrize("end", [["exit", 0], ["crash"]])
def test_journals_that_are_not_kept_are_removed(tmp_path, steps, end):
    result = gcstress("run", "--", steps, "take", 100, *end, env={"TMPDIR": tmp_path})
    assert len(rows(result)) == 1 and not list(tmp_path.iterdir())


def test_a_run_takes_no_credit_for_others_that_share_its_folder(tmp_path, steps):
    assert record(tmp_path, steps, "take", 5).returncode == 0
    with started("run", "--journal", tmp_path, "--", steps, "wait") as idle:
        idle.stdout.readline()
        assert record(tmp_path, steps, "take", 5).returncode == 0
        assert "1 process: 0 bytes" in idle.communicate("\n")[1]
    assert (idle.returncode, len(report(tmp_path))) == (125, 3)


def test_a_run_inside_a_run_counts_each_byte_once(steps):
    inner = [COMMAND, "run", "--factor", "1000", "--", steps, "take", 5]
    own, _, seen_from_outside = rows(gcstress("run", "--factor", "0", "--", *inner))
    assert own == seen_from_outside and (own["bytes"], own["collections"]) == ("5000", "5")


def test_a_child_that_outlives_the_command_is_not_waited_for(steps):
    script = 'exec 3<&0; ("$0" take 100 wait <&3 2>/dev/null &) | head -n 1'
    with started("run", "--", "sh", "-c", script, steps) as child:
        pid = int(child.stdout.readline())
        assert child.wait() == 0
        os.kill(pid, 0)
        assert "steps take 100 wait (still running)" in child.stderr.read()


def test_a_child_that_outlives_the_command_leaves_no_journals_behind(tmp_path, steps):
    script = 'exec 3<&0; (read -r line <&3; "$0" take 1; echo done) &'
    env = os.environ | {"TMPDIR": str(tmp_path)}
    with started("run", "-q", "--factor=1", "--", "sh", "-c", script, steps, env=env) as child:
        assert child.wait() == 0
        assert child.communicate("\n") == ("done\n", "")
    assert not list(tmp_path.iterdir())


def test_a_command_may_keep_journals_of_its_own_in_a_new_folder(tmp_path, steps):
    record(tmp_path / "outer", "env", f"STRESS_JOURNAL={tmp_path}/own", steps, "take", 3)
    assert report(tmp_path / "own")[0]["collections"] == 3


def test_journals_and_their_folder_are_the_users_alone_whatever_the_umask(tmp_path, steps):
    record(tmp_path / "new", "sh", "-c", 'umask 777; exec "$0" take 3', steps)
    assert [path.stat().st_mode & 0o777 for path in tmp_path.rglob("*")] == [0o700, 0o600, 0o600]
