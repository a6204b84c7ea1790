"""Correct programs behave under the shim as they do without it."""

import itertools
import re

import pytest
import real_programs
import sample_programs
from support import LIBRARY, compile_to, fixed_addresses, run, stress, summaries

ALLOCATORS = ["glibc", "jemalloc", "tcmalloc", "mimalloc"]

BROKEN = set(itertools.product(sample_programs.GLIBC_ONLY, ALLOCATORS[1:]))
BROKEN.add(("aligned_exact", "mimalloc"))  # 2.0.9 misaligns these blocks with no shim too
PAIRS = sorted(set(itertools.product(sample_programs.NAMES, ALLOCATORS)) - BROKEN)


@pytest.mark.parametrize("name, allocator", PAIRS)
def test_a_sample_works_under_the_shim(name, allocator, tmp_path):
    program = sample_programs.build(name)
    for options in {"factor": "1M"}, {"factor": 4096, "journal": tmp_path, "poison": "on"}:
        result = stress([program], allocator, **options)
        assert (result.returncode, result.stdout, result.stderr) == (0, "ok\n", ""), options


@pytest.mark.parametrize("allocator", ["glibc", "jemalloc"])
def test_purging_at_every_request_takes_no_lock_that_is_held(allocator):
    for name in "background_thread", "atfork_alloc", "libc_locks":
        assert stress([sample_programs.build(name)], allocator, factor=1).stdout == "ok\n"


def test_exit_does_not_wait_for_threads_that_a_signal_has_stopped():
    program = sample_programs.build("stopped_threads")
    for _ in range(8):
        assert stress([program], factor=1, collector="none", timeout=60).returncode == 0


def test_a_program_built_with_threadsanitizer_starts(tmp_path):
    source = sample_programs.FOLDER / "zero_sizes.c"
    program = compile_to(tmp_path / "sanitized", "-fsanitize=thread", "-w", source, compiler="gcc")
    command = [*fixed_addresses(), "env", f"LD_PRELOAD={LIBRARY}", "STRESS_FACTOR=1", program]
    assert run(command).stdout == "ok\n"


@pytest.mark.parametrize("allocator", ["glibc", "jemalloc"])
@pytest.mark.parametrize("name", real_programs.COMMANDS)
def test_a_real_program_gives_the_same_output(name, allocator, tmp_path):
    command = real_programs.COMMANDS[name](tmp_path)
    plain = run(command)
    assert plain.returncode == 0 and plain.stdout
    for factor in 4096, "1M":
        result = stress(command, allocator, factor=factor, summary="always")
        assert (result.returncode, result.stdout) == (0, plain.stdout)
        assert len(summaries(result)) == len(result.stderr.splitlines())
        assert {line.allocator for line in summaries(result)} == {allocator}
        assert any(line.collections for line in summaries(result))


@pytest.mark.parametrize("allocator", ["glibc", "jemalloc"])
def test_jq_survives_a_collection_at_every_request(allocator, tmp_path):
    command = real_programs.jq(tmp_path, rows=200)
    result = stress(command, allocator, factor=1)
    assert (result.returncode, result.stdout, result.stderr) == (0, run(command).stdout, "")


@pytest.mark.parametrize("factor", [4096, "1M"])
@pytest.mark.parametrize("before_jemalloc", ["", "libc.so.6"])
def test_redis_serves_a_benchmark(before_jemalloc, factor, tmp_path):
    """It links jemalloc, so libc has to be preloaded to come first."""
    env = {"LD_PRELOAD": f"{LIBRARY} {before_jemalloc}", "STRESS_FACTOR": factor}
    answers, status, errors = real_programs.redis(tmp_path, env | {"STRESS_SUMMARY": "always"})
    assert answers.split("\n")[1:] == ["1500", "3000", "4", ""]
    assert status == 0
    # The child of bgsave has a line too, before or after the server's.
    allocator = "glibc" if before_jemalloc else "jemalloc"
    assert re.search(rf" [1-9]\d* collections? \(purge, {allocator}\)\n", errors)
