"""gcstress report on ten times the events."""

import shutil
from pathlib import Path

from measure import COMMAND, SCRATCH, SOURCE, Run, compare, compile_to, cores, shim, show

FEW = 50_000  # ten times as many still fit in one journal


def record(program: Path, events: int) -> Path:
    folder = SCRATCH / f"journals-{events}"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    Run([program, "take", str(events)], shim(factor=1000, callback="idle", journal=folder)).output()
    return folder


@cores(1)
def main() -> None:
    program = compile_to("steps", "-rdynamic", SOURCE / "tests/command/programs/steps.c")
    folders = record(program, 10 * FEW), record(program, FEW)
    for name in "text", "json", "trace":
        many, few = (Run([COMMAND, "report", "-f", name, "-o", "/dev/null", f]) for f in folders)
        work = f"{name}, {10 * FEW:,} events against {FEW:,}"
        show(work, compare(many, few, rounds=7), "s", at_most=12)
    for folder in folders:
        shutil.rmtree(folder)
