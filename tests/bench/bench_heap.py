"""The checked heap at factor 1M with a journal, against its peers"""

import json
import shutil

from measure import SCRATCH, SOURCE, Ratio, Run, Word, compare, compile_to, sample, shim, show

ROUNDS = 5
JOURNALS = SCRATCH / "heap_journals"
MILLION = 1_000_000

ROWS = """
create table t as with recursive n(i) as (select 1 union all select i + 1 from n where i < 100000)
    select i, printf('name %d', i * 7919 % 100003) as name from n;
create index by_name on t(name);
select count(*), max(length(names))
    from (select group_concat(upper(name)) as names from t group by i % 997);
"""


def heap(depth: int = 30) -> dict[str, str]:
    return shim(collector="heap", factor="1M", journal=JOURNALS, depth=depth)


def workloads() -> dict[str, list[Word]]:
    items = [{"id": i, "name": f"item {i}", "tags": [str(i % 7), "all"]} for i in range(10_000)]
    (SCRATCH / "items.json").write_text(json.dumps(items))
    loop = compile_to("malloc_loop", SOURCE / "tests/bench/malloc_loop.c")
    return {
        "jq": ["jq", "-c", "group_by(.tags[0]) | map(map(.name | ascii_upcase))", "items.json"],
        "sqlite3": ["sqlite3", ":memory:", ROWS],
        "the malloc loop": [loop, "1", "0", str(2 * MILLION)],
        "the loop, 2 threads": [loop, "2", "0", str(2 * MILLION)],
    }


def peer_rows(work: str, words: list[Word]) -> None:
    quiet = {"ASAN_OPTIONS": "exitcode=0", "LSAN_OPTIONS": "exitcode=0"}
    trials = {
        "depth 30": Run(words, heap()),
        "depth 1": Run(words, heap(depth=1)),
        "guard pages": Run(words, heap() | {"STRESS_VERIFY": "on"}),
        "heaptrack": Run(["heaptrack", "-o", SCRATCH / "heaptrack", *words]),
        "memcheck": Run(["valgrind", "-q", *words]),
        # It starts at the first malloc, which libstdc++ makes. Before that, signal() crashes it.
        "LSan": Run(words, quiet | {"LD_PRELOAD": "liblsan.so.0 libstdc++.so.6"}),
        "ASan's allocator": Run(words, quiet | {"LD_PRELOAD": "libasan.so.8"}),
    }
    bare, *others = sample([Run(words), *trials.values()], ROUNDS)
    whole = dict(zip(trials, others))

    def added(name: str) -> list[float]:
        return [taken - plain for taken, plain in zip(whole[name], bare)]

    for ours, peer, target in ("depth 30", "heaptrack", 1.0), ("depth 1", "memcheck", 0.2):
        ratio = Ratio.of(added(ours), added(peer))
        show(f"{work}, added: {ours} / {peer}", ratio, "s", at_most=target)
    ratio = Ratio.of(whole["guard pages"], whole["memcheck"])
    show(f"{work}, whole: guard pages / memcheck", ratio, "s")
    # These may add nothing at all, so whole runs are compared.
    for peer in "bare", "LSan", "ASan's allocator":
        ratio = Ratio.of(whole["depth 30"], whole.get(peer, bare))
        show(f"{work}, whole: depth 30 / {peer}", ratio, "s")


def scale_rows() -> None:
    many = compile_to("many", "-fno-builtin", SOURCE / "tests/heap/programs/many.c")

    def live(blocks: int, environment: dict[str, str], churn: int = 0) -> Run:
        return Run([many, str(blocks), str(churn)], environment)

    ratio = compare(live(10 * MILLION, heap()), live(MILLION, heap()), ROUNDS)
    show("10 million live blocks, against 1 million", ratio, "s", at_most=12)
    for blocks in MILLION, 10 * MILLION:
        added = (live(blocks, heap()).printed() - live(blocks, {}).printed()) * 1024
        each = Ratio.of([added], [blocks])
        show(f"bytes for each of {blocks // MILLION} million blocks", each, "", at_most=64)


def main() -> None:
    for work, words in workloads().items():
        peer_rows(work, words)
    scale_rows()
    shutil.rmtree(JOURNALS)
