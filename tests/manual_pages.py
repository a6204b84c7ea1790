"""Runs the `console` blocks of a page of the manual, and applies its `diff` blocks."""

import os
import re

import pytest
from support import BUILD, COMMAND, SOURCE, run


def number_pattern(shown):
    """A number that varies keeps its base, and is 0 only where the page has 0."""
    padding, number = " +" if shown.startswith(" ") else "", shown.strip()
    if number == "0":
        return padding + "0"
    if number.startswith("0x"):
        return padding + "0x[0-9a-f]+"
    return padding + (r"[1-9]\d*" if number.isdigit() else "[0-9a-f]{16}")


def line_pattern(line, varying):
    numbers = [number_pattern(shown) for shown in re.findall(varying, line)]
    texts = [re.escape(text) for text in re.split(varying, line)]
    pattern = "".join(text + number for text, number in zip(texts, [*numbers, r"\n"]))
    # The headings of such columns move with them.
    return re.sub(r"(?:\\ )+(?=pid\b|bytes\\ \\ )", " +", pattern)


def pattern_of(shown, varying):
    """A line `...` stands for any lines. `varying` matches the parts that differ from run to run."""
    return "".join(r"(?:.*\n)*" if line == "..." else line_pattern(line, varying) for line in shown.splitlines())


def apply_diff(diff, path):
    before, after = (
        "".join(line[1:] for line in diff.splitlines(keepends=True) if line[0] != other_side)
        for other_side in "+-"
    )
    assert path.read_text().count(before) == 1
    path.write_text(path.read_text().replace(before, after))


def follow(page, folder, varying, edited=None):
    """Checks what each command prints. Returns each command with its status."""
    if not COMMAND.exists():
        pytest.skip("the command was not built")
    env = {"PATH": f"{BUILD}:{os.environ['PATH']}"}
    text, steps = (SOURCE / "docs" / page).read_text(), [("", 0)]
    for language, block in re.findall(r"^```(console|diff)\n(.*?)^```$", text, re.M | re.S):
        if language == "diff":
            apply_diff(block, folder / edited)
            continue
        for step in re.split(r"^\$ ", block, flags=re.M)[1:]:
            command, _, shown = step.partition("\n")
            if command.startswith("cd "):
                folder /= command.removeprefix("cd ")
                continue
            result = run(["sh", "-c", f"exec 2>&1; (exit {steps[-1][1]}); {command}"], env, cwd=folder)
            assert re.fullmatch(pattern_of(shown, varying), result.stdout), f"$ {command}\n{result.stdout}"
            steps.append((command, result.returncode))
    return steps[1:]
