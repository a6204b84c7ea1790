"""--leaks, --suppressions and the profile."""

import random
import re
import struct

import pytest
from support import TESTS, compile_to, fixed_addresses, gcstress, need, run


@pytest.fixture
def leaky(program):
    def run_scene(*flags, scene="lost_list"):
        return gcstress("run", "--factor=1", "--depth=2", *flags, program("leaks.c"), scene)

    return run_scene


@pytest.fixture
def suppressed(leaky, tmp_path):
    def run_with(content):
        (tmp_path / "accepted").write_bytes(content)
        return leaky("--leaks=fail", "--suppressions", tmp_path / "accepted")

    return run_with


@pytest.mark.parametrize(
    "flags, status, shown",
    [
        ([], 0, True),
        (["--leaks=off"], 0, False),
        (["--leaks=report"], 0, True),
        (["--leaks=FAIL"], 23, True),
    ],
)
def test_the_policy_decides_what_a_leak_does(leaky, line_of, flags, status, shown):
    result = leaky("--collector=heap", *flags)
    assert result.returncode == status
    assert ("leak: 160 bytes in 10 blocks" in result.stderr) == shown
    assert (f"lost_list (leaks.c:{line_of('leaks.c', 'node')})" in result.stderr) == shown
    assert ("held only by a lost block from lost_list" in result.stderr) == shown


@pytest.mark.parametrize("scene, status", [("lost_and_failing", 7), ("held_in_odd_mappings", 0)])
def test_fail_changes_only_a_clean_exit_that_leaked(leaky, scene, status):
    assert leaky("--leaks=fail", scene=scene).returncode == status


def test_a_leak_fails_a_run_that_never_reached_a_point(leaky):
    assert leaky("--leaks=fail", "--factor=1G").returncode == 23


def test_a_program_that_was_marked_only_at_exit_passes_if_it_leaked_nothing(leaky):
    result = leaky("--leaks=fail", "--factor=1G", scene="held_in_odd_mappings")
    assert (result.returncode, "marked 1 time; nothing leaked" in result.stderr) == (0, True)


@pytest.mark.parametrize("ending, status", [("exit", 0), ("_exit", 125)])
def test_the_marking_of_a_wrapper_does_not_stand_for_its_program(tmp_path, ending, status):
    (tmp_path / "small.c").write_text(f"int main(void) {{ __builtin_{ending}(0); }}")
    small = compile_to(tmp_path / "small", tmp_path / "small.c")
    result = gcstress("run", "--leaks=fail", "--factor=1G", need("timeout"), "1h", small)
    assert result.returncode == status


def test_the_marking_of_a_shell_does_not_stand_for_a_static_program(tmp_path):
    static = compile_to(tmp_path / "static", "-static", TESTS / "programs/static_link.c")
    result = gcstress("run", "--leaks=fail", "--factor=1G", "--suppressions=/dev/stdin",
                      need("bash"), "-c", '"$0"; true', static, stdin="leak:bash")
    assert (result.returncode, "statically linked" in result.stderr) == (125, True)


@pytest.mark.parametrize("script", ['"$@" | cat', '"$@"; exit 3', 'exec "$@"'])
def test_a_fault_in_any_process_ends_the_run_with_23(program, script):
    faulty = program("misuse.c"), "realloc_after_free"
    result = gcstress("run", "-q", "--collector=heap", "sh", "-c", script, "sh", *faulty)
    assert (result.returncode, "freed again by:" in result.stderr) == (23, True)


@pytest.mark.parametrize("flag", ["--collector=purge", "--marking=off"])
def test_fail_is_refused_where_it_could_only_pass(leaky, flag):
    result = leaky("--leaks=fail", flag)
    assert (result.returncode, result.stdout) == (125, "")
    assert "--leaks needs" in result.stderr


@pytest.mark.parametrize(
    "content",
    [
        b"leak:lost_list",
        b"leak:^lost*st$\n",
        b"leak:leaks.c\n",
        b"leak:/leaks$\n",
        b"leak:^main$\nleak:other\n",
        b"\xef\xbb\xbf# accepted\r\n\r\n  Leak : lost_list \t\r\n",
        b"test:Shop#test_red\nNative: ext.c\nleak:\\x6cost_list\n",
        b"# caf\xe9\rleak:lost_list\r",
    ],
)
def test_a_suppression_covers_a_leak_and_what_hangs_from_it(suppressed, content):
    result = suppressed(content)
    assert result.returncode == 0
    assert "230 bytes in 20 blocks suppressed" in result.stderr


@pytest.mark.parametrize(
    "content",
    [b"", b"leak:^ost_list", b"leak:lost_lis$", b"leak:list*lost", b"leak:l\\*t", b"native:lost"],
)
def test_a_pattern_that_does_not_match_suppresses_nothing(suppressed, content):
    result = suppressed(content)
    assert result.returncode == 23
    assert "230 bytes in 20 blocks leaked" in result.stderr


@pytest.mark.parametrize("lines, collector", [("test:a", "purge"), ("test:a\nleak:b", "heap")])
def test_lines_for_a_hunt_do_not_select_the_heap(leaky, tmp_path, lines, collector):
    (tmp_path / "accepted").write_text(lines)
    assert re.search(f" {collector} +glibc ", leaky("--suppressions", tmp_path / "accepted").stderr)


def test_only_the_leak_lines_that_matched_nothing_are_named(suppressed):
    result = suppressed(b"leak:lost_list\nleak:^main$\n Leak: absent\ntest:other")
    assert re.findall("matched nothing: (.*)", result.stderr) == ["Leak: absent"]


LSAN_PATTERNS = {
    "operator new": {1, 2, 4},
    "operator new[]": {2},
    "^operator new(unsigned long)$": {1},
    "nothrow": {4},
    "calloc": {8},
    "realloc": {16},
    "strdup": {32},
    "far_from_its_leak": {64},
    "shop::lose(int)": {128},
}


@pytest.mark.parametrize("pattern, sizes", LSAN_PATTERNS.items())
def test_a_suppression_covers_what_it_covers_under_leaksanitizer(program, tmp_path, pattern, sizes):
    (tmp_path / "accepted").write_text(f"leak:{pattern}\n")
    ours = gcstress("run", "--suppressions", tmp_path / "accepted", program("entry_points.cpp"))
    assert re.search(rf"; {sum(sizes)} bytes? in {len(sizes)} blocks? suppressed", ours.stderr)

    sanitized = program("entry_points.cpp", "-fsanitize=address")
    theirs = run([*fixed_addresses(), sanitized], {"LSAN_OPTIONS": f"suppressions={tmp_path}/accepted"})
    assert re.search(rf"^ +{len(sizes)} +{sum(sizes)} {re.escape(pattern)}$", theirs.stderr, re.M)


def test_a_suppression_does_not_cover_the_block_that_held_its_own(suppressed):
    assert "160 bytes in 10 blocks leaked" in suppressed(b"leak:make_name").stderr


@pytest.mark.parametrize(
    "content, cause",
    [
        (b"leak:a\r\nlost_list\r\n", "accepted:2: 'lost_list' is no suppression"),
        (b"\n\nrace:a", "accepted:3: 'race:a' is no suppression"),
        (b"leak: \n", "accepted:1: 'leak:' needs a pattern"),
        ("leak:a".encode("utf-16"), "UTF-16"),
        (b"#" * (1 << 21), "limit of 1 MiB"),
    ],
    ids=["no type", "other type", "no pattern", "utf-16", "too large"],
)
def test_a_bad_file_is_refused_before_the_run(suppressed, content, cause):
    result = suppressed(content)
    assert (result.returncode, result.stdout) == (125, "")
    assert cause in result.stderr


def test_go_reads_the_profile(program, checked, tmp_path, line_of):
    journals, profile = checked(program("profiled.c", "-O1")).journals, tmp_path / "heap.pb.gz"
    assert gcstress("report", "--format=pprof", "-o", profile, journals).returncode == 0

    def top(index):
        flags = ["-top", "-lines", "-unit=B", "-nodefraction=0", f"-sample_index={index}"]
        result = run([need("go"), "tool", "pprof", *flags, profile], {"HOME": tmp_path})
        assert (result.returncode, result.stderr) == (0, "")
        rows = re.findall(r"^ *(\d+)B? .*% +(\w+) \S*profiled\.c:(\d+)", result.stdout, re.M)
        return {(name, int(line)): int(flat) for flat, name, line in rows if flat != "0"}

    some = "keep_some", line_of("profiled.c", "some")
    none = "inlined", line_of("profiled.c", "inlined")
    assert top("alloc_objects") == {some: 100, none: 7}
    assert top("alloc_space") == {some: 100_000, none: 350}
    assert top("inuse_objects") == {some: 40}
    assert top("inuse_space") == {some: 40_000}


def test_a_profile_needs_the_heap(program, checked):
    journals = checked(program("profiled.c", "-O1"), collector="none").journals
    result = gcstress("report", "--format=pprof", journals)
    assert (result.returncode, result.stdout) == (2, "")
    assert "--collector heap" in result.stderr


def heap_records(journal):
    """The ranges of the records that heap_format.h defines, less their types and sizes."""
    [used], at = struct.unpack_from("Q", journal, 16), 1024
    while at < used:
        kind, size = struct.unpack_from("II", journal, at)
        if kind >= 32:
            yield range(at + 8, at + min(size, 256))
        at += size


def test_damaged_records_never_crash_the_report(program, checked):
    draw = random.Random(1)
    for command in (program("leaks.c"), "lost_list"), (program("misuse.c"), "realloc_after_free"):
        [path] = checked(*command, factor=64, check="full", depth=1).journals.iterdir()
        whole = path.read_bytes()
        records = list(heap_records(whole))
        assert len(records) > 3
        for _ in range(20):
            damaged = bytearray(whole)
            for record in records:
                for at in draw.sample(record, 4):
                    damaged[at] = draw.choice([0, 1, 64, 255])
            path.write_bytes(damaged)
            for form in "text", "json", "pprof":
                assert gcstress("report", "--format", form, path.parent).returncode == 0


def test_a_journal_full_of_stacks_still_names_a_leak(program, checked, line_of):
    run = checked(program("many_stacks.c"), factor="1M", depth=24)
    [leak] = run.findings
    assert (leak["size"], leak["allocated"][0]["line"]) == (55, line_of("many_stacks.c", "last"))
    assert "no room for more stacks" in run.processes[0]["notes"][0]


@pytest.mark.parametrize("tool", ["none", "memcheck"])
def test_valgrind_runs_under_the_heap_which_says_that_it_could_not_mark(program, checked, tool):
    valgrind = need("valgrind"), "-q", f"--tool={tool}"
    run = checked(*valgrind, program("leaks.c"), "lost_list", factor=64, program="leaks")
    assert (run.result.returncode, run.result.stderr) == (0, "")
    assert "since Valgrind" in run.processes[-1]["notes"][0]
