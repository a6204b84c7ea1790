"""The collector purge at factor 64 KiB on a fragmented heap, at one and ten times its size"""

from bench_malloc import ALLOCATORS
from measure import SOURCE, Run, compare, compile_to, cores, shim, show

OTHER_ALLOCATORS = {"tcmalloc": "libtcmalloc_minimal.so.4", "mimalloc": "libmimalloc.so.2"}
BLOCKS = 50_000
ROUNDS = 5


def main() -> None:
    program = compile_to("fragmented", SOURCE / "tests/bench/fragmented.c")
    for name, allocator in (ALLOCATORS | OTHER_ALLOCATORS).items():
        purged = shim(allocator, factor="64K", collector="purge")
        small, large = (Run([program, str(count)], purged) for count in (BLOCKS, 10 * BLOCKS))
        bare = Run(large.words, {"LD_PRELOAD": allocator})
        with cores(1):
            growth = compare(large.printed, small.printed, ROUNDS)
            cost = compare(large.printed, bare.printed, ROUNDS)
        show(f"{name}, ten times the heap and the work", growth, "ms", at_most=12)
        show(f"{name}, that larger run against the bare allocator", cost, "ms")
