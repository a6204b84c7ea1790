"""Runs the benchmarks that are named, or all: each bench_NAME.py here has a main()."""

import importlib
import sys
from pathlib import Path

import measure

known = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))
for name in sys.argv[1:]:
    if name not in known:
        sys.exit(f"bench: there is no benchmark '{name}'; choose from: {' '.join(known)}")

measure.SCRATCH.mkdir(parents=True, exist_ok=True)
print(f"{'work':<58}{'ratio':>8} {'(quartiles)':<16}{'the two sides':<24}target")
for name in sys.argv[1:] or known:
    benchmark = importlib.import_module(f"bench_{name}")
    print(f"\n{benchmark.__doc__}", flush=True)
    benchmark.main()
