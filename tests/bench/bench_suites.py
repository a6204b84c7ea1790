"""Whole hunts of the suites that Debian ships, beside valgrind and the runtime's own stress mode."""

import gzip
import json
import os
import shutil
import signal
import statistics
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from measure import COMMAND, SCRATCH, Ratio, Word, show

# What a hunt may cost, in CPU seconds.
PLAIN_RUNS, ALLOWANCE, FOR_EACH_FINDING = 10, 20, 15
PEER_LIMIT = int(os.environ.get("GCSTRESS_BENCH_LIMIT", 180))  # CPU seconds

PYTHON = "/usr/bin/python3"
VALGRIND = ["valgrind", "-q", "--error-limit=no"]


@dataclass
class Suite:
    package: str
    focus: str  # its extensions, which are installed and so not under test by default
    plain: Sequence[Word]
    valgrind: Sequence[Word]
    own_mode: str
    own: Sequence[Word]
    files: Path | None = None  # to copy to the folder in which it runs


def python_suite(package: str, focus: str, code: str) -> Suite:
    plain = [PYTHON, "-B", "-c", code]
    own = [PYTHON, "-B", "-c", f"import gc; gc.set_threshold(1); {code}"]
    valgrind = ["env", "PYTHONMALLOC=malloc", *VALGRIND, *plain]
    return Suite(package, focus, plain, valgrind, "gc.set_threshold(1)", own)


def r_suite(name: str) -> Suite:
    def command(setting: str, *flags: str) -> list[str]:
        code = f'library(testthat); library({name}); {setting}test_check("{name}")'
        return ["R", *flags, "--vanilla", "--no-echo", "-e", code]

    valgrind, own = command("", "-d", " ".join(VALGRIND)), command("gctorture(); ")
    files = Path(f"/usr/share/doc/r-cran-{name}/tests")
    return Suite(f"r-cran-{name}", f"{name}.so", command(""), valgrind, "gctorture", own, files)


SUITES = [
    python_suite("python3-simplejson", "_speedups*.so", "import simplejson.tests as t; t.main()"),
    python_suite(
        "python3-bitarray",
        "_bitarray*.so,_util*.so",
        "import bitarray; exit(not bitarray.test(0).wasSuccessful())",
    ),
    r_suite("jsonlite"),
    r_suite("purrr"),
]


def prepare(suite: Suite) -> Path:
    folder = SCRATCH / "suites" / suite.package
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    if suite.files:
        shutil.copytree(suite.files, folder, dirs_exist_ok=True)
    for packed in list(folder.rglob("*.gz")):
        packed.with_suffix("").write_bytes(gzip.decompress(packed.read_bytes()))
        packed.unlink()
    return folder


def cpu_so_far(process: int) -> float:
    """Its own time, and that of the children that it has waited for."""
    fields = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def cpu_seconds(words: Sequence[Word], folder: Path, limit: float | None = None) -> float | None:
    """The CPU time of a command and its children, whatever its status. None if it was stopped."""
    before, is_stopped = os.times(), False
    quiet = subprocess.DEVNULL
    child = subprocess.Popen(
        words, cwd=folder, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True
    )
    while limit and child.poll() is None and not is_stopped:
        is_stopped = cpu_so_far(child.pid) > limit
        time.sleep(0.1)
    if is_stopped:
        os.killpg(child.pid, signal.SIGKILL)
    child.wait()
    after = os.times()
    return None if is_stopped else sum(after[2:4]) - sum(before[2:4])


def is_installed(package: str) -> bool:
    asked = ["dpkg-query", "-W", "-f", "${db:Status-Status}", package]
    return subprocess.run(asked, capture_output=True, text=True).stdout == "installed"


def measure_suite(suite: Suite) -> None:
    folder = prepare(suite)
    plain = statistics.median(cpu_seconds(suite.plain, folder) or 0 for _ in range(3))
    flags = ["--focus", suite.focus, "--json", "verdict.json"]
    hunt = cpu_seconds([COMMAND, "hunt", *flags, "--", *suite.plain], folder) or 0
    verdict = json.loads((folder / "verdict.json").read_text())
    findings = len(verdict["findings"])
    collections = sum(library["collections"] for library in verdict["focus"])

    print(
        f"{suite.package}: status {verdict['status']}, {findings} findings, {verdict['runs']} runs, "
        f"{collections} collections, {len(verdict['set_aside'])} tests set aside"
    )
    allowed = PLAIN_RUNS * plain + ALLOWANCE + FOR_EACH_FINDING * findings
    show("  hunt / plain run", Ratio.of([hunt], [plain]), "s CPU")
    show("  hunt / what it may cost", Ratio.of([hunt], [allowed]), "s CPU", at_most=1)
    for peer, words in ("valgrind", suite.valgrind), (suite.own_mode, suite.own):
        seconds = cpu_seconds(words, folder, PEER_LIMIT)
        work = f"  {peer} / hunt" + ("" if seconds else f": stopped at {PEER_LIMIT} s, so over")
        show(work, Ratio.of([seconds or PEER_LIMIT], [hunt]), "s CPU")


def main() -> None:
    for suite in SUITES:
        if is_installed(suite.package):
            measure_suite(suite)
        else:
            print(f"skipped: needs {suite.package}")
