"""Writes past the end, writes after free and double frees."""

import re
import signal

import pytest
from support import gcstress, need_allocator, stress

WAYS = "malloc calloc realloc posix_memalign aligned_alloc memalign valloc new".split()
OFFSETS = {"overflow": 24, "use-after-free": 12, "double-free": 0}
ALLOCATORS = ["glibc", "jemalloc"]
MIB = 1 << 20


def source_of(kind):
    return kind.replace("-", "_") + ".cpp"


def only_fault(run):
    assert run.result.returncode == -signal.SIGABRT, run.result
    [fault] = [finding for finding in run.findings if finding["kind"] != "leak"]
    return fault


@pytest.mark.parametrize("allocator", ALLOCATORS)
@pytest.mark.parametrize("thread", ["main", "thread"])
@pytest.mark.parametrize("kind", OFFSETS)
def test_a_fault_gives_its_kind_size_and_lines(program, checked, line_of, kind, thread, allocator):
    for way in WAYS:
        run = checked(program(source_of(kind)), way, thread, allocator=allocator, depth=2)
        fault = only_fault(run)
        assert (fault["kind"], fault["size"], fault["offset"]) == (kind, 24, OFFSETS[kind])
        assert fault["allocated"][0]["file"].endswith("ways.h")
        assert fault["allocated"][0]["line"] == line_of("ways.h", way)
        if kind != "overflow":
            given_back = "delete" if way == "new" else "free"
            assert fault["freed"][0]["line"] == line_of("ways.h", given_back)
        if kind == "double-free":
            assert fault["freed"][1]["line"] == line_of("double_free.cpp", "first")
            assert fault["noticed"][1]["line"] == line_of("double_free.cpp", "second")


@pytest.mark.parametrize("allocator", ALLOCATORS)
@pytest.mark.parametrize("thread", ["main", "thread"])
@pytest.mark.parametrize("kind", OFFSETS)
def test_a_fixed_twin_gives_nothing(program, checked, kind, thread, allocator):
    for way in WAYS:
        twin = program(source_of(kind), "-DFIXED")
        run = checked(twin, way, thread, allocator=allocator, factor=1, check="full", depth=1)
        assert (run.result.stdout, run.result.stderr, run.findings) == ("ok\n", "", [])


@pytest.mark.quick
def test_the_library_alone_tells_of_a_fault(program):
    result = stress([program("overflow.cpp"), "malloc", "main"], collector="heap")
    assert result.returncode == -signal.SIGABRT
    assert re.match(
        r"gcstress: overflow\[\d+\]: overflow: a write at offset 24 of a block of 24 bytes, between"
        r" clock 0 and \d+, found when it was freed; allocated at overflow\+0x[0-9a-f]+;",
        result.stderr,
    )


def test_run_shows_the_stacks_of_the_allocation_and_the_free(program, line_of):
    result = gcstress("run", "--collector", "heap", program("use_after_free.cpp"), "new", "main")
    assert result.returncode == 23
    made, freed = (rf"\(ways\.h:{line_of('ways.h', word)}\)" for word in ("new", "delete"))
    assert re.search(rf"allocated by:\n +obtain.* {made}\n", result.stderr)
    assert re.search(rf"freed by:\n +give_back.* {freed}\n", result.stderr)


@pytest.mark.parametrize("kind", ["overflow", "use-after-free"])
@pytest.mark.parametrize("factor", [1, 4096, 65536])
def test_a_full_check_places_a_fault_within_one_factor(program, checked, kind, factor):
    command = program(source_of(kind)), "malloc", "main", 24, 200_000
    fault = only_fault(checked(*command, factor=factor, check="full", marking="off"))
    before = checked(program(source_of(kind), "-DFIXED"), "malloc", "main").processes[0]["bytes"]
    happened, window = before + 200_000, fault["window"]
    assert fault["found"] == "at a point"
    assert happened - factor < window["from"] <= happened <= window["until"] < happened + factor


def test_a_paced_check_comes_round_to_every_block(program, checked):
    run = checked(program("misuse.c"), "overflow_behind_the_check", marking="off")
    fault = only_fault(run)
    assert fault["found"] == "at a point"
    assert fault["window"]["from"] <= int(run.result.stdout) <= fault["window"]["until"]


def test_the_latest_freed_block_is_held_though_it_exceeds_the_quarantine(program, checked):
    run = checked(program("use_after_free.cpp"), "malloc", "main", 2000, quarantine=100)
    assert only_fault(run)["kind"] == "use-after-free"


@pytest.mark.parametrize(
    "churn, moment", [(0, "at exit"), (20 * MIB, "when it left the quarantine")]
)
def test_a_write_after_free_needs_no_point(program, checked, churn, moment):
    run = checked(program("use_after_free.cpp"), "malloc", "main", 24, churn, factor="1G")
    assert only_fault(run)["found"] == moment


@pytest.mark.parametrize("allocator", ALLOCATORS)
@pytest.mark.parametrize("size", [2, 4096, 200_000, 100 * MIB + 1])
@pytest.mark.parametrize("kind", ["overflow", "use-after-free"])
def test_faults_show_in_blocks_of_any_size(program, checked, kind, size, allocator):
    run = checked(program(source_of(kind)), "malloc", "main", size, allocator=allocator, depth=1)
    fault = only_fault(run)
    offset = size if kind == "overflow" else size // 2
    assert (fault["kind"], fault["size"], fault["offset"]) == (kind, size, offset)


@pytest.mark.parametrize(
    "scene, kind, size",
    [
        ("overflow_never_freed", "overflow", 40),
        ("overflow_before_bare_exit", "overflow", 40),
        ("overflow_into_the_allocator", "overflow", 10),
        ("overflow_through_live_blocks", "overflow", 20),
        ("overflow_into_freed_block", "overflow", 20),
        ("overflow_of_empty_block", "overflow", 0),
        ("overflow_copied_from_overread", "overflow", 32),
        ("overflow_before_resize", "overflow", MIB),
        ("overflow_after_shrinking", "overflow", MIB - 100),
        ("write_through_stale_realloc", "use-after-free", 100),
        ("realloc_after_free", "double-free", 56),
    ],
)
def test_less_plain_faults_are_found(program, checked, scene, kind, size):
    fault = only_fault(checked(program("misuse.c"), scene, factor="1G", depth=1))
    assert (fault["kind"], fault["size"]) == (kind, size)


@pytest.mark.parametrize("scene", ["overflow_in_child", "double_free_in_bare_child"])
def test_a_child_names_the_stack_of_a_block_that_it_inherited(program, checked, scene):
    run = checked(program("misuse.c"), scene, depth=1)
    assert (run.result.stdout, run.processes[0]["findings"]) == ("ok\n", [])
    [fault] = run.processes[1]["findings"]
    assert (fault["size"], fault["allocated"][0]["function"]) == (72, scene)


def test_a_handler_of_the_abort_may_allocate(program, checked):
    assert checked(program("misuse.c"), "handler_allocates").result.returncode == 42


@pytest.mark.parametrize(
    "scene",
    [
        "new_and_freed_bytes_are_filled",
        "usable_size_is_all_writable",
        "foreign_blocks_are_freed",
        "large_block_grows_by_small_steps",
        "freed_with_its_guard_page",
        "quarantine_keeps_to_its_limit",
        "quarantine_yields_when_memory_runs_out",
    ],
)
def test_a_correct_use_is_no_fault(program, scene):
    result = stress([program("misuse.c"), scene], collector="heap", factor="16G")
    assert (result.stdout, result.stderr) == ("ok\n", "")


def test_another_allocator_is_refused_with_the_reason(program):
    need_allocator("mimalloc")
    twin = program("overflow.cpp", "-DFIXED")
    result = gcstress("run", "--collector=heap", "--allocator=mimalloc", twin, "new", "main")
    assert result.returncode == 125
    assert "only over glibc and jemalloc" in result.stderr
