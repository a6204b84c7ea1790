"""What a newcomer tries first: the example in docs/getting-started.md, and scripts/run."""

import os
import shutil

import pytest
from manual_pages import follow
from support import BUILD, COMMAND, SOURCE, need, run, summary

# Counts depend on the version of Ruby. Line numbers, offsets and statuses do not.
COUNT = r"[1-9]\d*(?= (?:collections|sites|passes|places|runs passed))"


@pytest.fixture(autouse=True)
def command_is_built():
    if not COMMAND.exists():
        pytest.skip("the command was not built")


def test_each_command_of_the_worked_example_prints_what_the_page_shows(tmp_path):
    need("ruby")
    shutil.copytree(SOURCE / "docs/example", tmp_path / "docs/example", copy_function=shutil.copyfile)
    steps = follow("getting-started.md", tmp_path, COUNT, edited="label.c")
    assert [status for command, status in steps if command.startswith("gcstress hunt")] == [1, 0]


@pytest.fixture
def scripts_run(tmp_path):
    """Runs the script on a finished build of its own, so that make leaves the real one alone."""
    build = tmp_path / "build"
    build.mkdir()
    (build / "Makefile").write_text("all:\n")
    for name in "gcstress", ".libs":
        (build / name).symlink_to(BUILD / name)
    return lambda *command, **env: run(
        [SOURCE / "scripts/run", *command], {"GCSTRESS_BUILD": build, **env}, cwd=tmp_path
    )


def test_with_no_argument_the_script_shows_the_shim_and_then_a_finding(scripts_run):
    need("ruby")
    result = scripts_run()
    assert result.returncode == 0, result.stderr
    assert summary(result).name == "ls" and summary(result).collections > 0
    assert "missing mark in label_mark (LabelTest#test_text)" in result.stdout


def test_without_a_working_ruby_the_script_hunts_the_lisp(scripts_run, tmp_path):
    (tmp_path / "ruby").symlink_to(need("false"))
    # A hunt that took this variable for itself would find nothing.
    result = scripts_run(PATH=f"{tmp_path}:{os.environ['PATH']}", STRESS_COLLECTOR="none")
    assert result.returncode == 0, result.stderr
    assert "(define numbers (range 1 100))" in result.stdout


def test_with_a_command_the_script_only_runs_it_under_the_shim(scripts_run):
    result = scripts_run("--", "bash", "-c", "echo $STRESS_FACTOR; exit 7")
    assert (result.returncode, result.stdout) == (7, "4096\n")
    assert summary(result).name == "bash"
