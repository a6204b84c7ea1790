"""gcstress run: a wrapper's purges do not pass for those of a program that it started unseen."""

import pytest
from command.helpers import PROGRAMS, privileged_copy
from support import compile_to, gcstress, need

VERDICT, WARNING = "gcstress: nothing was stressed: ", "gcstress: not stressed: "


@pytest.fixture(scope="module")
def starter(tmp_path_factory):
    return compile_to(tmp_path_factory.mktemp("starter") / "starter", PROGRAMS / "starter.c")


def outcome(*arguments, **keywords):
    """The status and the lines of a run in which every request collects."""
    result = gcstress("run", "-q", "--factor=1", *arguments, **keywords)
    return result.returncode, result.stderr.splitlines()


@pytest.mark.parametrize(
    "wrapper",
    [
        ["sh", "-c", "./lonely; :"],
        ["bash", "-c", "./lonely; :"],
        ["sh", "-c", "cd .. && PATH=$OLDPWD:$PATH timeout 99 lonely"],
        ["env", "A=b", "./lonely"],
        ["make", "-s", "-f", "/dev/null", "--eval", "all:; ./lonely"],
    ],
    ids=["sh", "bash", "timeout", "env", "make"],
)
def test_a_static_program_under_a_wrapper_is_named(static, wrapper):
    need(wrapper[0])
    status, (line,) = outcome("--", *wrapper, cwd=static.parent, env={"MAKEFLAGS": ""})
    assert status == 125 and line.startswith(f"{VERDICT}{static} is statically linked")


@pytest.mark.parametrize(
    "way", "execl execle execlp execv execve execvp execvpe posix_spawn posix_spawnp".split()
)
def test_every_way_to_start_a_program_is_seen(starter, static, way):
    program = static.name if way.rstrip("e").endswith("p") else static.relative_to("/")
    status, (line,) = outcome("--", starter, way, program, env={"PATH": f"/absent:{static.parent}"})
    assert status == 125 and f"{static} is statically linked" in line and "--program" in line


@pytest.mark.parametrize("mode, word", [(0o4755, "set-uid"), (0o2755, "set-gid")])
def test_a_privileged_program_under_a_shell_is_named(tmp_path, steps, mode, word):
    program = privileged_copy(steps, tmp_path, mode)
    status, (line,) = outcome("--", "sh", "-c", '"$0" take 1; :', program)
    assert status == 125 and f"is {word}" in line
    without_privileges = [need("setpriv"), "--no-new-privs", "--", "sh", "-c", '"$0" take 1; :']
    assert outcome("--", *without_privileges, program)[0] == 0


def test_beside_a_stressed_program_it_is_a_warning_and_is_named_once(static, steps):
    status, (line,) = outcome("--", "sh", "-c", '"$0"; "$0"; "$1" take 1', static, steps)
    assert status == 0 and line.startswith(f"{WARNING}{static} is statically linked")


def test_only_a_program_that_matches_the_filter_is_missed(starter, static):
    command = ["--", starter, "execv", static]
    assert outcome("--program", "starter execv", *command) == (0, [])
    assert outcome("--program", "lonely", *command)[0] == 125


def test_a_wrapper_that_clears_the_environment_does_not_pass(steps):
    status, (line,) = outcome("--", "env", "-i", steps, "take", 1)
    assert status == 125 and line.startswith(f"{VERDICT}{steps} was started without the library")


@pytest.mark.parametrize("way", ["execve", "execvpe", "posix_spawn"])
def test_a_program_that_gives_a_child_its_own_environment_passes_with_a_warning(starter, steps, way):
    assert outcome("--", starter, way, steps) == (0, [])
    status, (line,) = outcome("--", starter, way, steps, "bare")
    assert status == 0 and line.startswith(f"{WARNING}{steps} was started without the library")


def test_a_child_that_became_a_static_program_is_not_said_to_have_died(static):
    status, (line,) = outcome("--", "bash", "-c", '(x=$(seq 9); exec "$0"); exit 3', static)
    assert status == 3 and line.startswith(WARNING)


def test_the_static_tool_of_valgrind_is_only_a_loader(steps):
    assert outcome("--", need("valgrind"), "-q", "--tool=none", steps, "take", 1) == (0, [])


def test_a_hunt_does_not_call_such_a_run_clean(tmp_path, static):
    result = gcstress("hunt", "--", "bash", "-c", '"$0"; :', static, cwd=tmp_path)
    assert result.returncode == 5 and "statically linked" in result.stdout + result.stderr
