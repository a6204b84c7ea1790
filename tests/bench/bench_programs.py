"""Real programs while the shim only counts and as the README runs it, and start-up."""

from measure import LIBRARY, SOURCE, Run, compare, compile_to, cores, shim, show

JQ = "[range(60000) | {name: \"row \\(.)\", group: (. % 37)}] | group_by(.group) | map(length)"
SQL = """
create table t(n integer primary key, word text);
with recursive c(n) as (select 1 union all select n + 1 from c where n < 150000)
    insert into t select n, printf('%x', n * 7919 % 10007) from c;
create index by_word on t(word);
select count(distinct word) from t;
"""
RUBY = 'puts (1..150_000).map { |n| "row #{n} " * 8 }.group_by { |row| row.sum % 37 }.size'

PROGRAMS = {
    "jq": ["jq", "-nc", JQ],
    "sqlite3": ["sqlite3", ":memory:", SQL],
    "ruby": ["ruby", "-e", RUBY],
}


@cores(1)
def main() -> None:
    for name, words in PROGRAMS.items():
        ratio = compare(Run(words, shim(factor="1M", collector="none")), Run(words), rounds=41)
        show(f"{name}, against the plain run", ratio, "s", at_most=1.03)
        if name != "ruby":
            ratio = compare(Run(words, shim(factor="4096")), Run(words), rounds=11)
            show(f"{name} at factor 4096 with the default collector", ratio, "s")

    starter = compile_to("start_many", SOURCE / "tests/bench/start_many.c")
    empty = compile_to("libempty.so", "-shared", "-fPIC", "-xc", "/dev/null")

    def starting(library: object) -> Run:
        return Run([starter, "40", "/bin/true", f"LD_PRELOAD={library}", "STRESS_FACTOR=1M"])

    ratio = compare(starting(LIBRARY).printed, starting(empty).printed, rounds=61)
    show("starting /bin/true, against an empty preloaded library", ratio, "us", at_most=1.25)
