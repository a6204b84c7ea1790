"""What a newcomer tries first: the example in docs/getting-started.md, and scripts/run."""

import os
import re
import shutil

import pytest
from support import BUILD, COMMAND, SOURCE, need, run, summary

PAGE = (SOURCE / "docs" / "getting-started.md").read_text()
# Counts depend on the version of Ruby. Line numbers, offsets and statuses do not.
COUNT = re.compile(r"\d+(?=\\ (?:collections|sites|passes|places|runs\\ passed))")


@pytest.fixture(autouse=True)
def command_is_built():
    if not COMMAND.exists():
        pytest.skip("the command was not built")


def pattern_of(shown):
    return "".join(
        r"(?:.*\n)*" if line == "..." else COUNT.sub(r"[1-9]\\d*", re.escape(line)) + r"\n"
        for line in shown.splitlines()
    )


def apply_diff(diff, path):
    before, after = (
        "".join(line[1:] for line in diff.splitlines(keepends=True) if line[0] != other_side)
        for other_side in "+-"
    )
    assert path.read_text().count(before) == 1
    path.write_text(path.read_text().replace(before, after))


def test_each_command_of_the_worked_example_prints_what_the_page_shows(tmp_path):
    need("ruby")
    shutil.copytree(SOURCE / "docs/example", tmp_path / "docs/example", copy_function=shutil.copyfile)
    env = {"PATH": f"{BUILD}:{os.environ['PATH']}"}
    folder, status, hunts = tmp_path, 0, []
    for language, block in re.findall(r"^```(console|diff)\n(.*?)^```$", PAGE, re.M | re.S):
        if language == "diff":
            apply_diff(block, folder / "label.c")
            continue
        for step in re.split(r"^\$ ", block, flags=re.M)[1:]:
            command, _, shown = step.partition("\n")
            if command.startswith("cd "):
                folder /= command.removeprefix("cd ")
                continue
            result = run(["sh", "-c", f"exec 2>&1; (exit {status}); {command}"], env, cwd=folder)
            assert re.fullmatch(pattern_of(shown), result.stdout), f"$ {command}\n{result.stdout}"
            status = result.returncode
            if command.startswith("gcstress hunt"):
                hunts.append(status)
    assert hunts == [1, 0]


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
