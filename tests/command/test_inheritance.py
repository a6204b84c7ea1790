"""In a hunt, a child that is given an environment of its own gets the library back, unawares."""

import pytest
from command.helpers import PROGRAMS
from support import COMMAND, compile_to, gcstress, need, need_allocator, report, stress

WAYS = """execl execle execlp execv execve execvp execvpe fexecve execveat vfork
          posix_spawn posix_spawnp system popen""".split()


@pytest.fixture(scope="module")
def starter(tmp_path_factory):
    return compile_to(tmp_path_factory.mktemp("starter") / "starter", PROGRAMS / "starter.c")


def hunted(folder, command, env=None, **keywords):
    """The variables that `env` prints in a run like those of a hunt, and its entry in the report."""
    env = {"GCSTRESS_HUNTING": "1"} | (env or {})
    result = stress(command, journal=folder, factor=4096, env=env, **keywords)
    assert (result.returncode, result.stderr) == (0, "")
    lines = [line.split("=", 1) for line in result.stdout.splitlines() if "=" in line]
    assert len(dict(lines)) == len(lines), "a variable is set twice"
    last = report(folder)[-1]
    return dict(lines), last if last["executable"].endswith("/env") and not last["forked"] else None


@pytest.mark.parametrize("way", WAYS)
def test_every_way_to_start_a_program_puts_the_library_back(tmp_path, starter, way):
    seen, child = hunted(tmp_path, [starter, way, need("env"), "bare"], env={"STRESS_LEVEL": "the user's"})
    assert child["factor"] == 4096
    assert set(seen) <= {"PWD", "SHLVL", "_"}, "only a shell may add to an empty environment"


@pytest.mark.parametrize("way", ["vfork", "execl", "posix_spawn"])
def test_a_large_environment_needs_no_large_stack(tmp_path, starter, way):
    seen, child = hunted(tmp_path, [starter, way, need("env"), "crowded"])
    assert child and len(seen) == 5000


@pytest.mark.parametrize(
    "command",
    [
        ["python3", "-c", "import subprocess; subprocess.run(['/usr/bin/env'], env={'A': 'b'})"],
        ["ruby", "-e", "Process.wait spawn({'A' => 'b'}, '/usr/bin/env', unsetenv_others: true)"],
        ["node", "-e", "child_process.spawnSync('/usr/bin/env', {env: {A: 'b'}, stdio: 'inherit'})"],
        ["env", "-i", "A=c", "bash", "-c", "env -i A=b env"],
    ],
    ids=lambda command: command[0],
)
def test_the_child_of_a_real_program_is_followed(tmp_path, command):
    seen, child = hunted(tmp_path, [need(command[0]), *command[1:]], collector="none")
    assert seen == {"A": "b"} and child["command"] in (["env"], ["/usr/bin/env"])


def test_a_function_that_is_found_with_dlsym_passes_on_what_is_hidden(tmp_path):
    script = "import ctypes; ctypes.CDLL('libc.so.6').system(b'/usr/bin/env')"
    assert hunted(tmp_path, ["env", "-i", need("/usr/bin/python3"), "-c", script], collector="none")[1]


def test_what_the_starter_gives_is_kept(tmp_path):
    seen, child = hunted(tmp_path, ["env", "-i", "LD_PRELOAD=libm.so.6", "STRESS_FACTOR=77", "env"])
    assert seen == {"LD_PRELOAD": "libm.so.6", "STRESS_FACTOR": "77"} and child["factor"] == 77


def test_the_chosen_allocator_comes_back_with_the_library(tmp_path):
    need_allocator("jemalloc")
    options = ["-q", "--factor=1", "--allocator=jemalloc", "--journal", tmp_path]
    result = gcstress("run", *options, "--", "env", "-i", "env", env={"GCSTRESS_HUNTING": "1"})
    assert [process["allocator"] for process in report(tmp_path)] == ["jemalloc", "jemalloc"]
    assert result.stdout == ""


@pytest.mark.parametrize("way", ["execve", "vfork", "posix_spawn", "system", "popen"])
def test_a_child_belongs_to_the_test_that_starts_it(tmp_path, starter, way):
    name = "it's $(a) \"test\" \\ `b`"
    _, child = hunted(tmp_path, [starter, way, need("env"), "bare"], env={"GCSTRESS_TEST": name})
    assert [(test["name"], test["state"]) for test in child["tests"]] == [(name, "inherited")]


def test_nothing_is_put_back_outside_a_hunt(tmp_path):
    assert stress(["env", "-i", "env"], journal=tmp_path).stdout == ""
    assert len(report(tmp_path)) == 1


def test_a_gcstress_inside_a_hunt_keeps_its_own_variables(tmp_path):
    inner = [COMMAND, "run", "-q", "--factor=1", "--", "env"]
    seen, _ = hunted(tmp_path, inner, env={"GCSTRESS_NESTING": "1", "GCSTRESS_ONLY_TESTS": "1"})
    assert seen["STRESS_FACTOR"] == "1" and seen["STRESS_JOURNAL"] != str(tmp_path)
    assert "GCSTRESS_HUNTING" not in seen and "GCSTRESS_ONLY_TESTS" not in seen
