"""A whole clean hunt of a Ruby workload, beside Ruby's own stress mode."""

import re
import shutil
import subprocess
import time

from measure import COMMAND, SCRATCH, SOURCE, Ratio, Run, sample, show

WORKLOAD = SOURCE / "tests" / "workloads" / "orders.rb"
ROUNDS = 2000
SHORT_ROUNDS = 40  # GC.stress takes about a quarter of a second a round


class Hunt:
    """As a trial, it gives the seconds that it took, and remembers its collections."""

    def __init__(self, rounds: int) -> None:
        words = [str(COMMAND), "hunt", "--out", str(SCRATCH / "hunt"), "--", "ruby", str(WORKLOAD)]
        self.run = Run(words, {"ROUNDS": str(rounds)})
        self.collections: list[float] = []

    def __call__(self) -> float:
        start = time.perf_counter()
        clean = re.match(r"Clean: (\d+) collections", self.run.output())
        assert clean is not None
        self.collections.append(int(clean[1]))
        return time.perf_counter() - start


def own_stress() -> float:
    """What ROUNDS would take, from the cost of starting and the cost of each further round."""
    start, short = (
        Run(["ruby", WORKLOAD], {"OWN_STRESS": "1", "ROUNDS": str(rounds)})()
        for rounds in (0, SHORT_ROUNDS)
    )
    return start + (short - start) * ROUNDS / SHORT_ROUNDS


def main() -> None:
    probe = ["ruby", "-roj", "-rsqlite3", "-e", ""]
    if shutil.which("ruby") is None or subprocess.run(probe, capture_output=True).returncode != 0:
        print("skipped: needs Ruby with oj and sqlite3")
        return
    hunt, longer = Hunt(ROUNDS), Hunt(10 * ROUNDS)
    stressed, hunted = sample([own_stress, hunt], 3)
    work = f"GC.stress (scaled up from {SHORT_ROUNDS} rounds) / hunt, {ROUNDS} rounds"
    show(work, Ratio.of(stressed, hunted), "s", at_least=40)
    longer()
    work = f"a hunt's collections, {10 * ROUNDS} / {ROUNDS} rounds"
    show(work, Ratio.of(longer.collections, hunt.collections[:1]), "", at_most=1.5)
