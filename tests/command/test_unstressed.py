"""gcstress run: a run that stressed nothing never passes, and says why."""

import pytest
from command.helpers import PROGRAMS, privileged_copy, rows
from support import COMMAND, LOADER, TESTS, compile_to, gcstress, need, run

PREFIX = "gcstress: nothing was stressed: "


def reason(*arguments, **keywords):
    result = gcstress("run", *arguments, **keywords)
    assert result.returncode == 125, result.stderr
    last = result.stderr.splitlines()[-1]
    assert last.startswith(PREFIX)
    return last


@pytest.mark.parametrize(
    "flags, words",
    [
        (["--factor", "1M"], "requested 100000 bytes and never reached the factor of 1048576"),
        (["--callback", "absent"], "no process had the callback 'absent'"),
        (["--callback", "absent", "--collector", "none"], "no process had the callback"),
        (["--collector", "ruby"], "--collector ruby"),
        (["--program", "other*"], "--program 'other*'"),
        (["--in", "absent.so"], "--in 'absent.so'"),
        (["--from", "1G"], "--from"),
        (["--until", "1"], "--until"),
        (["--chance", "0"], "--chance"),
        (["--sites", "123"], "--sites"),
    ],
)
def test_a_schedule_that_never_collects_is_named(steps, flags, words):
    assert words in reason(*flags, "--", steps, "take", 100)


def test_a_static_executable_is_named_by_path_by_name_and_as_an_interpreter(tmp_path, static):
    script = tmp_path / "script"
    script.write_text(f"#! {static} -x\n")
    script.chmod(0o755)
    path = {"PATH": f"{tmp_path}:{static.parent}"}
    for word in static, static.name, "script":
        assert f"{static} is statically linked" in reason("--", word, env=path)


def test_a_static_position_independent_executable_is_named(tmp_path):
    program = compile_to(tmp_path / "pie", "-static-pie", TESTS / "programs/static_link.c")
    assert "statically linked" in reason("--", program)


def test_the_loader_as_a_command_is_not_taken_for_a_static_executable(steps):
    assert "never reached the factor" in reason("--", LOADER, steps, "take", 1)


def test_a_set_uid_executable_is_named(tmp_path, steps):
    assert "is set-uid" in reason("--", privileged_copy(steps, tmp_path, 0o4755), "take", 100)


def test_a_program_with_its_own_malloc_is_named_also_under_a_shell(tmp_path, steps):
    program = compile_to(tmp_path / "own", TESTS / "programs/own_malloc.c")
    assert "own malloc" in reason("--factor", "1", "--", program)
    assert "own malloc" in reason("--factor", "1", "--", "sh", "-c", '"$0"; :', program)
    beside = gcstress("run", "--", "sh", "-c", '"$0"; "$1" take 100', program, steps)
    assert beside.returncode == 0 and "own malloc" in beside.stderr


def test_purging_a_shell_does_not_stand_in_for_its_runtime():
    command = ["sh", "-c", '"$0" -e 1; :', need("ruby")]
    flags = ["--factor", "64", "--until", "8k", "--loading", "off"]
    result = gcstress("run", *flags, "--", *command)
    assert int(rows(result)[0]["collections"]) > 0
    assert result.returncode == 125 and f"{PREFIX}ruby" in result.stderr


def test_a_runtime_with_its_collector_off_is_not_blamed_on_loading(tmp_path):
    (tmp_path / "off.rb").write_text("GC.disable\n")
    flags, script = ["--factor=1k", "--loading=off"], '100.times { |n| "a#{n}" }'
    assert "switched off" in reason(*flags, need("ruby"), "-r", tmp_path / "off.rb", "-e", script)
    assert "while it was loading" in reason(*flags, "--until=2M", "ruby", "-e", script)


def test_a_hunt_that_only_counts_is_told_so(tmp_path, steps):
    result = gcstress("hunt", "--collector=none", "--", steps, "take", 100, cwd=tmp_path)
    assert result.returncode == 5 and "none, which only counts" in result.stdout


def test_a_wrapper_whose_program_kept_no_journal_is_suspected_of_it(steps):
    result = gcstress("run", "--factor=1", "env", "-u", "STRESS_JOURNAL", steps)
    assert "may have become a program that kept no journal" in result.stderr


def test_a_callback_in_one_process_of_several_is_enough(steps):
    result = gcstress("run", "--callback", "idle", "--", "sh", "-c", '"$0" take 100; :', steps)
    assert (result.returncode, rows(result)[-1]["collector"]) == (0, "callback")


def test_a_callbacks_library_that_is_missing_is_an_error(steps):
    result = gcstress("run", "--callback", f"{PROGRAMS}/absent.so:f", "--", steps)
    assert result.returncode == 125 and "absent.so" in result.stderr


@pytest.mark.parametrize("flags", [["--factor", "0"], ["--collector", "None"]])
def test_counting_is_exempt_but_still_warns_of_what_it_cannot_count(steps, static, flags):
    result = gcstress("run", *flags, "--", steps, "take", 100)
    assert (result.returncode, rows(result)[0]["bytes"]) == (0, "100000")
    result = gcstress("run", *flags, "--", static)
    assert result.returncode == 0 and "statically linked" in result.stderr


def test_a_run_whose_journal_cannot_be_written_proves_nothing(steps):
    result = run([need("prlimit"), "--fsize=0", need(COMMAND), "run", "--", steps, "take", 100])
    assert result.returncode == 125 and f"{PREFIX}{steps} kept no journal" in result.stderr


def test_a_failure_keeps_its_own_status(steps):
    assert gcstress("run", "--", steps, "exit", 3).returncode == 3
