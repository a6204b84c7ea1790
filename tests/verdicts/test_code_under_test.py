"""A hunt reaches the code under test, whatever starts it and whatever runs beside it."""

import os
import re
import shutil
import stat

import pytest
from command.helpers import privileged_copy
from hunt.hunting import CLEAN, FOUND, INCONCLUSIVE, UNSTRESSED, hunt
from planted_cases import PLANTED, build
from support import COMMAND, LIBRARY, compile_to, need, run
from verdicts.cases import AS_NOBODY, PROGRAMS, PYTHON, shell


def test_a_child_with_an_environment_of_its_own_is_hunted(tmp_path):
    built = build("python/missing_untrack", tmp_path)
    runner = "import subprocess, sys; sys.exit(subprocess.call(sys.argv[1:], env={'PYTHONPATH': '.'}) != 0)"
    hunt(tmp_path, [PYTHON, "-c", runner, *built.command], expect=FOUND)


def test_the_tests_behind_tox_are_hunted(tmp_path):
    build("python/missing_untrack", tmp_path)
    shutil.copy(PLANTED / "python/missing_untrack/main.py", tmp_path)
    settings = "[tox]\nenvlist = py\nskipsdist = true\n[testenv]\nlist_dependencies_command = python -c pass\ncommands = python main.py\n"
    (tmp_path / "tox.ini").write_text(settings)
    offline = {"VIRTUALENV_NO_SEED": "1", "VIRTUALENV_OVERRIDE_APP_DATA": tmp_path / "data"}
    hunt(tmp_path, [need("tox")], env=offline, expect=FOUND)


def test_a_c_program_gets_the_checked_heap_though_python_runs_beside_it(folder):
    hunt(folder, ["sh", "-c", f"{need(PYTHON)} -c '[[] for _ in range(3)]' && ./overflow"], expect=FOUND)


@pytest.mark.parametrize(
    "flags, status, shown",
    [("'-w'", FOUND, "overflow in main"), ("'-DFIXED'", CLEAN, "  words: ")],
    ids=["buggy", "fixed"],
)
def test_the_programs_behind_meson_test_are_hunted(tmp_path, flags, status, shown):
    shutil.copy(PROGRAMS / "overflow.c", tmp_path)
    project = f"project('p', 'c')\ntest('words', executable('words', 'overflow.c', c_args: {flags}))\n"
    (tmp_path / "meson.build").write_text(project)
    for step in [need("meson"), "setup", "build"], [need("ninja"), "-C", "build"]:
        assert run(step, cwd=tmp_path).returncode == 0
    assert shown in hunt(tmp_path, ["meson", "test", "-C", "build"], expect=status).verdict


def test_lua_inside_python_gets_its_own_passes(tmp_path):
    built = build("lua/unanchored_string", tmp_path)
    hunt(tmp_path, [need(PYTHON), PROGRAMS / "lua_host.py", built.command[1]], env=built.env, expect=FOUND)


@pytest.mark.parametrize(
    "wrapper",
    [AS_NOBODY, ["runuser", "-u", "nobody", "--"], ["su", "nobody", "-s", "/bin/sh", "-c"], ["sudo", "-u", "nobody"]],
    ids=lambda wrapper: wrapper[0],
)
def test_a_command_that_becomes_another_user_is_hunted(open_folder, wrapper):
    need(wrapper[0])
    hunt(open_folder, [*wrapper, "./overflow"], env={"TMPDIR": "/tmp"}, expect=FOUND)


def test_a_worker_that_is_forked_after_setuid_is_hunted(open_folder):
    compile_to(open_folder / "server", PROGRAMS / "drops_user.c")
    hunt(open_folder, ["./server"], env={"TMPDIR": "/tmp"}, expect=FOUND)


def test_another_user_gets_the_library_from_a_folder_that_is_closed_to_it(open_folder):
    home = open_folder / "home"
    home.mkdir(0o700)
    for built in need(COMMAND), LIBRARY:
        shutil.copy(built, home)
    words = ["sh", "-c", 'umask 077; exec "$@"', "sh", home / "gcstress", "hunt", "--", *AS_NOBODY, "./overflow"]
    result = run(words, env={"TMPDIR": "/tmp"}, cwd=open_folder)
    assert result.returncode == FOUND, result.stderr + result.stdout


def test_a_user_who_is_not_told_where_the_files_of_a_hunt_are_cannot_find_them(open_folder):
    (open_folder / "tmp").mkdir()
    (open_folder / "tmp").chmod(0o777 | stat.S_ISVTX)
    search = f"find tmp -mindepth 1 -maxdepth 1 >>all; {' '.join(AS_NOBODY)} find tmp -mindepth 2 >>seen; ./correct"
    hunt(open_folder, ["sh", "-c", search], env={"TMPDIR": open_folder / "tmp"}, expect=CLEAN)
    assert "gcstress-" in (open_folder / "all").read_text() and (open_folder / "seen").read_text() == ""
    assert os.listdir(open_folder / "tmp") == []


def test_a_user_who_cannot_enter_tmpdir_is_followed_all_the_same(open_folder):
    (open_folder / "tmp").mkdir(0o700)
    script = f"./correct && {' '.join(AS_NOBODY)} sh -c ./overflow"
    hunt(open_folder, ["sh", "-c", script], env={"TMPDIR": open_folder / "tmp"}, expect=FOUND)


def test_a_child_that_cannot_reach_the_journals_is_never_part_of_a_pass(open_folder):
    (open_folder / "tmp").mkdir()
    (open_folder / "tmp").chmod(0o755)
    hidden = "mount -t tmpfs none tmp && ./overflow"
    if run([need("unshare"), "-rm", "sh", "-c", hidden], cwd=open_folder).returncode != 0:
        pytest.skip("this user cannot mount a tmpfs in a namespace here")
    command = ["sh", "-c", f"./correct && unshare -rm sh -c '{hidden}'"]
    assert "sandbox" in hunt(open_folder, command, env={"TMPDIR": open_folder / "tmp"}, expect=INCONCLUSIVE).verdict


def test_a_program_that_expects_an_empty_environment_passes(folder):
    hunt(folder, ["sh", "-c", './correct && test -z "$(env -i env)"'], expect=CLEAN)


def test_a_program_under_another_gcstress_is_never_part_of_a_pass(folder):
    result = hunt(folder, [need(COMMAND), "run", "--factor=1", "--", "./overflow"], expect=UNSTRESSED)
    assert re.search(r"another\s+gcstress", result.verdict)


def test_a_program_behind_a_set_uid_wrapper_is_never_part_of_a_pass(open_folder, tmp_path):
    wrapper = privileged_copy(need("env"), tmp_path, 0o4755)
    result = hunt(open_folder, ["sh", "-c", f"./correct && {wrapper} A=b ./overflow"], expect=UNSTRESSED)
    assert re.search(r"overflow\s+was\s+started\s+by\s+a\s+set-uid", result.verdict)


def test_a_focus_on_a_library_that_is_never_loaded_is_not_clean(folder):
    assert "libabsent.so" in hunt(folder, ["./correct"], "--focus=libabsent.so", expect=UNSTRESSED).verdict


def test_a_focus_may_be_a_relative_path(folder):
    hunt(folder, ["sh", "-c", "./correct; ./overflow"], "--focus=./overflow", expect=FOUND)


@pytest.mark.parametrize("flags", [[], ["--focus=libwords.so"]], ids=["default", "focus"])
def test_a_library_that_is_called_through_ctypes_gets_the_checked_heap(tmp_path, flags):
    compile_to(tmp_path / "libwords.so", "-w", "-shared", "-fPIC", "-Dmain=work", PROGRAMS / "overflow.c")
    command = [need(PYTHON), "-S", "-c", "import ctypes; ctypes.CDLL('./libwords.so').work()"]
    assert "overflow in work" in hunt(tmp_path, command, *flags, expect=FOUND).verdict


def test_an_extension_whose_process_opts_out_is_never_part_of_a_pass(folder):
    built = build("lua/unanchored_string", folder)
    command = ["sh", "-c", './correct; STRESS_COLLECTOR=none "$@"', "sh", *built.command]
    assert "ext.so" in hunt(folder, command, env=built.env, expect=UNSTRESSED).verdict


def test_a_project_under_usr_may_name_its_program_like_a_utility(folder):
    script = """mount -t tmpfs none /usr/src && cp correct /usr/src && cp overflow /usr/src/test || exit 77
                 cd /usr/src && gcstress hunt -- sh -c './correct; ./test'"""
    result = shell(folder, script, [need("unshare"), "--map-root-user", "--mount"])
    if result.returncode == 77 or "unshare:" in result.stderr:
        pytest.skip("this user cannot mount a tmpfs in a namespace here")
    assert result.returncode == FOUND, result.stdout


def test_a_hunt_with_purge_says_that_it_checks_nothing(folder):
    assert "checks nothing" in hunt(folder, ["./overflow"], "--collector=purge", expect=CLEAN).verdict
