"""How a hunt's time and the command's memory grow with the tests of a minitest suite."""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path

from measure import COMMAND, SCRATCH, SOURCE, Ratio, Run, compile_to, show

TESTS = 2000
HEADERS = 'puts RbConfig::CONFIG.values_at("rubyhdrdir", "rubyarchhdrdir")'


def write_suite(count: int) -> Path:
    """Each test has a line, and so sites, of its own."""
    test = 'def test_{0} = assert_equal("label-{0}", Label.make({0}).text)'
    head = ['require "minitest/autorun"', 'require "ext"', "class Labels < Minitest::Test"]
    path = SCRATCH / f"suite_{count}.rb"
    path.write_text("\n".join([*head, *map(test.format, range(count)), "end\n"]))
    return path


def peak_mib(process: int) -> float:
    lines = Path(f"/proc/{process}/status").read_text().splitlines()
    return max((int(line.split()[1]) / 1024 for line in lines if "VmHWM" in line), default=0)


def hunt(count: int) -> tuple[float, float]:
    """The CPU seconds of a whole clean hunt, and the most memory that the command itself held."""
    words = [str(COMMAND), "hunt", "--json", "verdict.json", "--", "ruby", "-I."]
    before, peak, quiet = os.times(), 0.0, subprocess.DEVNULL
    child = subprocess.Popen(
        [*words, str(write_suite(count))], cwd=SCRATCH, stdin=quiet, stdout=quiet, stderr=quiet
    )
    while child.poll() is None:
        peak = max(peak, peak_mib(child.pid))
        time.sleep(0.1)
    verdict = json.loads((SCRATCH / "verdict.json").read_text())
    assert (verdict["status"], verdict["tests"]) == (0, count), verdict
    return sum(os.times()[2:4]) - sum(before[2:4]), peak


def main() -> None:
    if shutil.which("ruby") is None:
        print("skipped: needs Ruby")
        return
    headers = [f"-I{line}" for line in Run(["ruby", "-rrbconfig", "-e", HEADERS]).output().split()]
    source = SOURCE / "tests/planted/ruby/missing_mark/ext.c"
    compile_to("ext.so", "-fPIC", "-shared", "-DFIXED", *headers, source)
    (few, _), (many, memory) = hunt(TESTS), hunt(10 * TESTS)
    show(f"a hunt of {10 * TESTS} tests / of {TESTS}", Ratio.of([many], [few]), "s CPU", at_most=12)
    show("the command's memory / 200 MiB", Ratio.of([memory], [200]), "MiB", at_most=1)
