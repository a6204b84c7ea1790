"""CPython under stress, against a plain run and against its own gc.set_threshold(1)"""

from measure import SOURCE, Run, Word, compare, cores, shim, show

PROGRAM: list[Word] = ["/usr/bin/python3", SOURCE / "tests/bench/python_records.py"]


@cores(1)
def main() -> None:
    plain, own = Run(PROGRAM), Run([*PROGRAM, "own"])
    hunt = shim(factor=1, kind="minor", per_site=2, loading="off")
    rows = [
        ("count only / plain", shim(), plain),
        ("minor at 4 KiB / plain", shim(factor="4K", kind="minor"), plain),
        ("major at 1 MiB / plain", shim(factor="1M"), plain),
        ("minor at 1 / gc.set_threshold(1)", shim(factor=1, kind="minor"), own),
        ("a hunt's minor pass / plain", hunt, plain),
    ]
    for work, stressed, peer in rows:
        show(work, compare(Run(PROGRAM, stressed), peer, rounds=7), "s")
