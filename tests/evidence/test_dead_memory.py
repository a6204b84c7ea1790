"""Guard pages trap the first use of dead memory, and overwritten poison proves a write."""

import re
import struct

import pytest
from support import gcstress, report, stress

SOURCE = "dead_memory.c"
KERNELS = {"markers": {}, "mprotect": {"OLD_KERNEL": 1}}
WAYS = {
    "heap": {"collector": "heap"},
    "poison": {"poison": "on", "verify": "full", "focus": "dead_memory"},
}


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("allocator", ["glibc", "jemalloc"])
@pytest.mark.parametrize("way", WAYS)
def test_a_read_after_free_is_trapped_with_three_places(program, verified, line_of, way, allocator, kernel):
    options = WAYS[way] | {"allocator": allocator, "env": KERNELS[kernel]}
    [proof] = verified(program(SOURCE), "read_after_free", **options).diagnoses
    assert (proof["evidence"], proof["class"], proof["test"]) == ("proof", "use-after-free", "reads")
    places = [proof["object"]["made"], proof["lost"], proof["used"]]
    assert [place[0]["line"] for place in places] == [
        line_of(SOURCE, word) for word in ("made", "freed", "read")
    ]
    assert [frame["function"] for frame in proof["suspects"]] == ["peek", "drop", "make"]


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("scene, kind", [("read_after_realloc", "use-after-free"), ("freed_twice", "double-free")])
def test_a_guarded_block_dies_by_realloc_too_and_only_once(program, verified, way, scene, kind):
    [proof] = verified(program(SOURCE), scene, **WAYS[way]).diagnoses
    assert (proof["class"], proof["object"]["made"][0]["function"]) == (kind, "make")


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(
    "scene, access", [("read_past_end", "a read"), ("unterminated_string", "a read"), ("write_into_padding", "a write")]
)
def test_the_heap_finds_an_access_past_the_end(program, scene, access, kernel):
    words = ["run", "--collector", "heap", "--verify", "on", "--", program(SOURCE), scene]
    result = gcstress(*words, env=KERNELS[kernel])
    assert result.returncode == 23
    assert re.search(rf"\n  overflow: {access} at offset \d+ of a block of (48|5) bytes", result.stderr)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("scene", ["threads", "limited_later", "own_protection", "locked_memory", "few_mappings"])
@pytest.mark.parametrize("way", WAYS)
def test_guard_pages_leave_a_correct_program_alone(program, verified, way, scene, kernel):
    seen = verified(program(SOURCE), scene, env=KERNELS[kernel], **WAYS[way])
    if seen.result.returncode == 77:
        pytest.skip("this user may not lock its memory")
    assert (seen.result.returncode, seen.result.stdout, seen.diagnoses) == (0, "ok\n", [])


def test_a_runner_that_catches_signals_gets_a_proof_for_each_test(program, verified):
    seen = verified(program(SOURCE), "two_tests_that_are_caught", collector="heap")
    assert [(proof["class"], proof["test"]) for proof in seen.diagnoses] == [
        ("use-after-free", "reads"),
        ("overflow", "overflows"),
    ]


def test_a_busy_program_is_sampled_and_a_new_stack_is_still_guarded(program, verified):
    seen = verified(program(SOURCE), "read_after_busy", collector="heap")
    assert [proof["class"] for proof in seen.diagnoses] == ["use-after-free"]
    assert "only a sample of the blocks had guard pages" in seen.notes
    assert "sample" not in verified(program(SOURCE), "read_after_free", collector="heap").notes


@pytest.mark.parametrize("kernel", KERNELS)
def test_guard_pages_keep_to_their_bound_on_memory(program, verified, kernel):
    options = {"collector": "heap", "marking": "off", "env": KERNELS[kernel]}
    peaks = [
        int(verified(program(SOURCE), "many_in_use", verify=verify, **options).result.stdout.split()[-1])
        for verify in ("off", "full")
    ]
    assert 32 < peaks[1] - peaks[0] < 256 + 8


def test_overwritten_poison_is_a_proof_in_the_test_that_wrote_it(program, verified):
    seen = verified(program(SOURCE), "write_after_free", poison="on")
    assert (seen.result.returncode, seen.result.stdout) == (0, "ok\n")
    assert [(proof["class"], proof["test"]) for proof in seen.diagnoses] == [("use-after-free", "writes")]
    [large] = verified(program(SOURCE), "write_after_large_free", poison="on").diagnoses
    assert (large["class"], large["signal"]) == ("use-after-free", None)
    assert verified(program(SOURCE), "busy", poison="on").diagnoses == []


def test_a_proof_fails_a_run_that_passed_and_the_bare_library_tells_of_it(program):
    command = [program(SOURCE), "write_after_free"]
    result = gcstress("run", "--verify", "on", "--poison", "on", "--factor", "1", "--", *command)
    assert (result.returncode, result.stdout) == (23, "ok\n")
    assert "The damage begins at offset 20" in result.stderr
    assert ": use-after-free;" in stress(command, verify="on", poison="on").stderr
    assert stress(command, poison="on").stderr == ""


def test_the_heap_without_poison_does_not_check_freed_blocks(program, verified):
    seen = verified(program(SOURCE), "write_after_free", collector="heap", poison="off")
    assert (seen.result.returncode, seen.diagnoses) == (0, [])


def test_a_short_fault_record_is_read_as_the_heap_s(program, verified):
    fault_type, short, header_bytes = 34, 64, 1024
    seen = verified(program(SOURCE), "write_after_free", collector="heap", verify="off")
    [journal] = seen.journals.glob("*.journal")
    data, at = bytearray(journal.read_bytes()), header_bytes
    while (record := struct.unpack_from("II", data, at))[0] != fault_type:
        at += record[1]
    struct.pack_into("I", data, at + 4, short)
    struct.pack_into("II", data, at + short, 0, record[1] - short)
    journal.write_bytes(data)
    [process] = report(seen.journals)
    assert [(fault["kind"], fault["offset"]) for fault in process["findings"]] == [("use-after-free", 20)]
    assert process["diagnoses"][0]["lost"][0]["function"] == "drop"
