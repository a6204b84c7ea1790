"""malloc and free of 16 to 256 bytes under the collector none, against the bare allocator"""

import shutil

from measure import SCRATCH, SOURCE, Ratio, Run, compare, compile_to, cores, sample, shim, show

ALLOCATORS = {"glibc": "", "jemalloc": "libjemalloc.so.2"}
# Many short rounds, since a shared machine changes its pace from second to second.
PAIRS = 2_000_000
ROUNDS = 101

# Factor, busy threads, idle threads, target.
CASES = [
    ("1M", 1, 0, 1.10),
    ("1M", 2, 0, 1.10),
    ("4K", 1, 0, 1.20),
    ("4K", 2, 0, 1.8),
    ("1M", 64, 0, 1.25),
    ("1M", 2, 1000, 1.25),
]


def threads(busy: int, idle: int = 0) -> str:
    return f"{busy} thread{'s' * (busy > 1)}" + (f" beside {idle} idle" if idle else "")


def loop(busy: int, idle: int = 0, pairs: int = PAIRS) -> list[str]:
    # Long enough for each of many threads to be preempted while it holds a lease.
    pairs *= max(1, busy // 10)
    return [str(SCRATCH / "malloc_loop"), str(busy), str(idle), str(pairs)]


def shim_rows() -> None:
    """The ratio to a preload that only forwards depends less on the processor."""
    forwarder = compile_to("libforward.so", "-shared", "-fPIC", SOURCE / "tests/bench/forward.c")
    for name, allocator in ALLOCATORS.items():
        for factor, busy, idle, target in CASES:
            environments = [
                shim(allocator, factor=factor, collector="none"),
                {"LD_PRELOAD": f"{forwarder} {allocator}"},
                {"LD_PRELOAD": allocator},
            ]
            trials = [Run(loop(busy, idle), env).printed for env in environments]
            with cores(min(busy, 2)):
                stressed, forwarded, bare = sample(trials, ROUNDS)
            work = f"{name}, factor {factor}, {threads(busy, idle)}"
            show(work, Ratio.of(stressed, bare), "ns", at_most=target)
            show("  against a preload that only forwards", Ratio.of(stressed, forwarded), "ns")
            if (factor, busy) == ("1M", 1):
                show("  peer: that preload itself", Ratio.of(forwarded, bare), "ns")


def journal_row() -> None:
    folder = SCRATCH / "journals"
    kept = Run(loop(1), shim(factor="1M", collector="none", journal=folder))
    plain = Run(loop(1), shim(factor="1M", collector="none"))
    ratio = compare(kept.printed, plain.printed, ROUNDS)
    show("with a journal at factor 1M, against without", ratio, "ns", at_most=1.05)
    shutil.rmtree(folder)


def heaptrack(words: list[str]) -> float:
    lines = Run(["heaptrack", "-o", SCRATCH / "heaptrack", *words]).output().splitlines()
    return next(float(line) for line in lines if line.replace(".", "").isdigit())


def peer_rows() -> None:
    jemalloc = {"LD_PRELOAD": ALLOCATORS["jemalloc"]}
    for busy in 1, 2:
        words = loop(busy, pairs=PAIRS // 4)
        glibc, profiled = Run(words).printed, jemalloc | {"MALLOC_CONF": "prof:true"}
        peers = {
            "glibc's memusage": (Run(words, {"LD_PRELOAD": "libmemusage.so"}).printed, glibc),
            "jemalloc's profiler": (Run(words, profiled).printed, Run(words, jemalloc).printed),
            "LeakSanitizer": (Run(words, {"LD_PRELOAD": "liblsan.so.0"}).printed, glibc),
            "heaptrack": (lambda: heaptrack(words), glibc),
        }
        for name, trials in peers.items():
            show(f"peer: {name}, {threads(busy)}", Ratio.of(*sample(trials, 5)), "ns")


def main() -> None:
    compile_to("malloc_loop", SOURCE / "tests/bench/malloc_loop.c")
    shim_rows()
    with cores(1):
        journal_row()
    with cores(2):
        peer_rows()
