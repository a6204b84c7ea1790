"""Reading the current callback, against the same read under a pthread_rwlock"""

from measure import BUILD, SOURCE, Run, compare, compile_to, show


def main() -> None:
    parts = SOURCE / "tests/bench/callback_read.c", BUILD / ".libs/libinternal.a"
    reader = compile_to("callback_read", *parts)
    for threads, label in ("1", "1 thread"), ("2", "2 threads"):
        slot, locked = Run([reader, "slot", threads]), Run([reader, "rwlock", threads])
        show(label, compare(slot.printed, locked.printed), "ns")
