"""The verdicts of gcstress run, and the facts that it records for a hunt."""

from os.path import realpath

from planted_cases import build
from support import compile_to, gcstress, need, report
from verdicts.cases import PROGRAMS, PYTHON


def test_a_fault_in_a_child_fails_the_run(folder):
    result = gcstress("run", "-q", "--collector=heap", "--", "sh", "-c", "./overflow | cat", cwd=folder)
    assert result.returncode == 23


def test_a_small_program_that_leaks_nothing_passes(tmp_path):
    (tmp_path / "small.c").write_text("int main(void) { void *volatile p = __builtin_malloc(9); __builtin_free(p); }")
    small = compile_to(tmp_path / "small", tmp_path / "small.c")
    assert gcstress("run", "-q", "--leaks=fail", "--", small).returncode == 0


def test_two_scripts_with_one_name_each_have_their_sites(tmp_path):
    for name, method in ("a", "first"), ("b", "other"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "util.rb").write_text(f"def {method} = [1].map(&:to_s)")
    script = 'load "a/util.rb"; load "b/util.rb"; 9.times { first; other }'
    options = ["-q", "--factor=1", "--kind=minor", "--loading=off", "--per-site=2", "--journal=journals"]
    assert gcstress("run", *options, "--", need("ruby"), "-e", script, cwd=tmp_path).returncode == 0
    scripts = " ".join(site["script"] or "" for site in report(tmp_path / "journals")[-1]["sites"])
    assert "a/util.rb:1" in scripts and "b/util.rb:1" in scripts


def test_lua_inside_python_is_stressed_when_it_is_asked_for(tmp_path):
    built = build("lua/unanchored_string", tmp_path, fixed=True)
    command = [need(PYTHON), PROGRAMS / "lua_host.py", built.command[1]]
    options = ["-q", "--collector=lua", "--factor=1", "--per-site=1", "--journal", tmp_path / "journals"]
    assert gcstress("run", *options, "--", *command, env=built.env).returncode == 0
    (process,) = report(tmp_path / "journals")
    assert process["collector"] == "lua" and process["collections"] > 0


def test_each_journal_names_its_executable_also_after_a_fork(folder):
    gcstress("run", "--journal=journals", "--", "bash", "-c", "./correct; :", cwd=folder)
    shell, forked, program = report(folder / "journals")
    assert forked["forked"] and forked["executable"] == shell["executable"] == realpath(need("bash"))
    assert program["executable"] == realpath(folder / "correct")
