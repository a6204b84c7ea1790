"""Times commands side by side, and prints each figure as a ratio with its spread."""

import os
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("GCSTRESS_BUILD", SOURCE / "build")).resolve()
LIBRARY = BUILD / ".libs" / "libgcstress.so"
COMMAND = BUILD / "gcstress"
SCRATCH = BUILD / "scratch" / "bench"

Word = str | Path
Trial = Callable[[], float]


def compile_to(name: str, *arguments: Word) -> Path:
    output = SCRATCH / name
    output.parent.mkdir(parents=True, exist_ok=True)
    flags: list[Word] = ["-O2", "-g", "-D_GNU_SOURCE", "-pthread", f"-I{SOURCE}/src", "-o", output]
    subprocess.run(["cc", *flags, *arguments], check=True)
    return output


def shim(allocator: str = "", **options: object) -> dict[str, str]:
    """The environment of a stressed run: shim(factor="1M") sets STRESS_FACTOR."""
    variables = {f"STRESS_{name.upper()}": str(value) for name, value in options.items()}
    return variables | {"LD_PRELOAD": f"{LIBRARY} {allocator}".strip()}


@dataclass
class Run:
    """A command. As a trial, it gives the seconds that it took."""

    words: Sequence[Word]
    env: Mapping[str, str] = field(default_factory=dict)

    def output(self) -> str:
        environment = {**os.environ, **self.env}
        done = subprocess.run(
            self.words, env=environment, stdin=subprocess.DEVNULL, capture_output=True, cwd=SCRATCH
        )
        if done.returncode != 0:
            raise SystemExit(f"{self.words} failed:\n{done.stderr.decode(errors='replace')}")
        return done.stdout.decode(errors="replace")

    def __call__(self) -> float:
        start = time.perf_counter()
        self.output()
        return time.perf_counter() - start

    def printed(self) -> float:
        """A trial for a program that times itself and prints the figure first."""
        return float(self.output().split()[0])


@dataclass
class Ratio:
    """The median over the rounds, between its quartiles, and the medians of the two sides."""

    median: float
    low: float
    high: float
    subject: float
    peer: float

    @staticmethod
    def of(subject: Sequence[float], peer: Sequence[float]) -> "Ratio":
        ratios = sorted(ours / theirs for ours, theirs in zip(subject, peer))
        quarter = len(ratios) // 4
        sides = statistics.median(subject), statistics.median(peer)
        return Ratio(statistics.median(ratios), ratios[quarter], ratios[-1 - quarter], *sides)


def sample(trials: Sequence[Trial], rounds: int) -> list[list[float]]:
    """Runs the trials in turn, forwards and backwards, so that drift falls on all alike."""
    results: list[list[float]] = [[] for _ in trials]
    for turn in range(rounds):
        for index in sorted(range(len(trials)), reverse=turn % 2 == 1):
            results[index].append(trials[index]())
    return results


@contextmanager
def cores(count: int) -> Iterator[None]:
    """Keeps both sides on the same cores, since each core of a shared machine has its own pace."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[-count:])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def compare(subject: Trial, peer: Trial, rounds: int = 15) -> Ratio:
    return Ratio.of(*sample([subject, peer], rounds))


def show(
    work: str, ratio: Ratio, unit: str, at_most: float | None = None, at_least: float | None = None
) -> None:
    verdict = ""
    if at_most is not None:
        verdict = f"at most {at_most:g}: " + ("met" if ratio.median <= at_most else "MISSED")
    if at_least is not None:
        verdict = f"at least {at_least:g}: " + ("met" if ratio.median >= at_least else "MISSED")
    spread = f"({ratio.low:.2f}-{ratio.high:.2f})"
    sides = f"{ratio.subject:.4g} / {ratio.peer:.4g} {unit}"
    print(f"{work:<58}{ratio.median:8.2f} {spread:<16}{sides:<24}{verdict}".rstrip(), flush=True)
