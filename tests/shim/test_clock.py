"""The clock is exact, on every path and under any number of threads."""

import re

import pytest
import real_programs
from scenarios import passes, program
from support import LINK_SHIM, need, need_allocator, run, stress, summary

ALLOCATORS = ["glibc", "jemalloc", "tcmalloc", "mimalloc"]


@pytest.mark.parametrize("factor", [1, 8, 4096, 1 << 20])
@pytest.mark.parametrize("threads", [1, 2, 8, 64])
def test_events_cover_each_multiple_exactly_once(threads, factor):
    passes("clock", "cover", threads, factor)


def test_they_do_so_in_a_sandbox_that_refuses_membarrier():
    passes("clock", "cover_without_membarrier", 8, 4096)


@pytest.mark.quick
@pytest.mark.parametrize("factor", [8, 24, 4096])
def test_threads_that_take_turns_fire_on_the_right_request(factor):
    passes("clock", "alternate", factor)


@pytest.mark.quick
@pytest.mark.parametrize("fate", ["sleeper", "cancelled"])
def test_a_thread_that_keeps_a_lease_delays_no_point(fate):
    passes("clock", fate)


@pytest.mark.parametrize("without_handlers", [0, 1])
def test_a_forked_child_starts_at_zero_and_the_parent_goes_on(without_handlers):
    passes("clock", "forked", without_handlers)


def test_huge_requests_follow_the_rule_and_the_clock_never_wraps():
    passes("clock", "huge")


def test_multiples_passed_while_paused_join_the_next_event():
    passes("clock", "paused")


def test_a_new_factor_keeps_the_clock():
    passes("clock", "new_factor")


@pytest.mark.parametrize("allocator", ALLOCATORS)
@pytest.mark.parametrize("family", ["c_family", "operators"])
def test_each_request_counts_once(family, allocator):
    passes("paths", family, allocator=allocator)


def test_a_new_that_fails_counts_once():
    passes("paths", "failing_new")


def test_mallocx_counts_once_when_jemalloc_is_preloaded():
    passes("paths", "jemalloc_family", allocator="jemalloc")


def test_mallocx_counts_once_when_jemalloc_is_linked():
    libraries = "-Wl,--no-as-needed", f"-l:{need_allocator('jemalloc')}"
    linked = program("paths", *libraries, *LINK_SHIM)
    for scenario in "jemalloc_family", "c_family", "operators":
        assert stress([linked, scenario]).stdout == "ok\n"


def test_a_program_that_probes_for_mallocx_finds_none_on_glibc():
    passes("paths", "no_jemalloc")


@pytest.mark.parametrize("name", ["jq", "sqlite3", "bzip2"])
def test_the_total_is_that_of_dhat(name, tmp_path):
    command = real_programs.COMMANDS[name](tmp_path, rows=2000)
    dhat = run([need("valgrind"), "--tool=dhat", f"--dhat-out-file={tmp_path}/dhat", *command])
    total = re.search(r"Total: +([\d,]+) bytes in ([\d,]+) blocks", dhat.stderr)
    counted = summary(stress(command, factor=4096, summary="always"))
    assert counted.allocations == int(total[2].replace(",", ""))
    # dhat counts a request of no bytes as one byte.
    empty = run(["valgrind", "--tool=memcheck", "--trace-malloc=yes", *command]).stderr
    zeros = len(re.findall(r"[ )]malloc\(0\)|calloc\((?:0,\d+|\d+,0)\)", empty))
    assert counted.bytes + zeros == int(total[1].replace(",", ""))


def clocks(**options):
    return [int(line) for line in passes("clock", "listed", factor=100, **options).stdout.split()[:-1]]


@pytest.mark.quick
def test_the_window_holds_its_start_and_not_its_end():
    assert clocks(from_=300, until=600) == [300, 400, 500]


def test_the_chance_is_drawn_from_the_seed():
    tenth = clocks(chance="10%")
    assert 70 <= len(tenth) <= 130
    assert len({later - earlier for earlier, later in zip(tenth, tenth[1:])}) > 10
    assert clocks(chance="0.1", seed=1) == tenth != clocks(chance="0.1", seed=2)
    assert (clocks(chance=0), len(clocks(chance=1))) == ([], 1000)


@pytest.mark.parametrize(
    "pattern, collects", [("clock listed", True), ("c?ock*ed", True), ("listed clock", False)]
)
def test_only_a_matching_program_collects(pattern, collects):
    assert bool(clocks(program=pattern)) == collects
