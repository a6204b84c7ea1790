"""A journal that is cut off, damaged or no journal gets a message, and costs only itself."""

import json
import os
import random
import struct
import unicodedata

import pytest
from support import TESTS, gcstress, need, report, run, stress

HEADER, FORMAT_AT, FLAGS_AT, USED_AT, PID_AT, NOTES_AT = 1024, 8, 12, 16, 24, 192
FORKED = 2


def patched(journal, offset, layout, *values):
    data = bytearray(journal)
    struct.pack_into(layout, data, offset, *values)
    return bytes(data)


def used(journal):
    return struct.unpack_from("<Q", journal, USED_AT)[0]


def offsets(journal, wanted):
    """Of each record of a type."""
    at = HEADER
    while at < used(journal):
        kind, size = struct.unpack_from("<II", journal, at)
        if kind == wanted:
            yield at
        at += size


def first_event(journal):
    return next(offsets(journal, 6)) + 16


UNREADABLE = {
    "empty": (lambda _: b"", "it is empty"),
    "text": (lambda _: b"hello\n" * 500, "not a journal"),
    "our own messages": (lambda _: b"gcstress: 1 process\n" * 100, "not a journal"),
    "zeros": (lambda journal: bytes(len(journal)), "not a journal"),
    "half a magic word": (lambda journal: journal[:5], "cut off"),
    "half a header": (lambda journal: journal[:500], "cut off"),
    "newer": (lambda journal: patched(journal, FORMAT_AT, "<I", 2), "newer format 2"),
    "endless": (lambda journal: patched(journal, USED_AT, "<Q", 2**63), "header is damaged"),
}

PARTLY_READABLE = {
    "only a header": (lambda journal: journal[:HEADER], "cut off"),
    "all but a byte": (lambda journal: journal[: used(journal) - 1], "cut off"),
    "a record of no size": (lambda journal: patched(journal, HEADER + 4, "<I", 0), "damaged"),
    "an endless record": (lambda journal: patched(journal, HEADER + 4, "<I", 2**31), "damaged"),
    "an impossible event": (lambda j: patched(j, first_event(j), "<Q", 2**63), "damaged"),
    "twin events": (lambda j: patched(j, first_event(j), "<Q", 2), "one number"),
    "an event at no site": (lambda j: patched(j, first_event(j) + 40, "<I", HEADER), "damaged"),
}


@pytest.mark.parametrize("case", [*UNREADABLE, *PARTLY_READABLE])
def test_a_bad_journal_is_named_and_its_neighbour_is_reported(tmp_path, whole, case):
    spoil, message = (UNREADABLE | PARTLY_READABLE)[case]
    (tmp_path / "1-0.journal").write_bytes(spoil(whole))
    assert gcstress("report", tmp_path).returncode == (2 if case in UNREADABLE else 0)
    (tmp_path / "2-0.journal").write_bytes(whole)

    result = gcstress("report", "--format", "json", tmp_path)
    answer = json.loads(result.stdout)
    (problem,) = answer["problems"]
    assert (result.returncode, result.stderr) == (0, f"gcstress: {problem}\n")
    assert problem.startswith(f"{tmp_path}/1-0.journal: ") and message in problem
    assert len(answer["processes"]) == (1 if case in UNREADABLE else 2)
    assert len(answer["processes"][-1]["events"]) >= 216


def test_a_pipe_a_dangling_link_and_a_huge_file_are_refused_at_once(tmp_path, whole):
    os.mkfifo(tmp_path / "1.journal")
    (tmp_path / "2.journal").symlink_to("absent")
    (tmp_path / "3.journal").write_bytes(whole)
    os.truncate(tmp_path / "3.journal", 1 << 36)
    pipe, link, huge, _ = gcstress("report", tmp_path).stderr.splitlines()
    assert "not a regular file" in pipe and "cannot be opened" in link and "64 MiB" in huge


def test_a_journal_that_is_cut_off_keeps_the_events_before_the_cut(tmp_path, whole):
    (tmp_path / "cut").write_bytes(whole[: list(offsets(whole, 6))[1] + 100])
    assert [event["number"] for event in report(tmp_path)[0]["events"]] == list(range(1, 86))
    assert "dropped" not in gcstress("report", tmp_path).stdout


def test_notes_with_no_end_stop_at_the_header(tmp_path, whole):
    (tmp_path / "notes").write_bytes(whole[:NOTES_AT].ljust(HEADER, b"n") + whole[HEADER:])
    assert report(tmp_path)[0]["notes"] == ["n" * (HEADER - NOTES_AT - 1)]


@pytest.mark.parametrize(
    "flags, parent, state", [(0, 1, "replaced"), (FORKED, 1, "stopped-short"), (0, 2, "stopped-short")]
)
def test_a_pid_that_is_used_again_is_not_taken_for_an_exec(tmp_path, whole, flags, parent, state):
    for name, *values in ("a", 0, 2, 0), ("b", 0, 7, 1), ("c", flags, 7, parent):
        journal = patched(whole, FLAGS_AT, "<I", values[0])
        (tmp_path / name).write_bytes(patched(journal, PID_AT, "<ii", *values[1:]))
    assert report(tmp_path)[1]["state"] == state


def test_a_record_of_an_unknown_type_is_skipped(tmp_path, whole):
    end = used(whole)
    longer = patched(whole[:end], USED_AT, "<Q", end + 64) + struct.pack("<II56x", 31, 64)
    (tmp_path / "longer").write_bytes(longer)
    result = gcstress("report", tmp_path)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("collector", ["purge", "heap"])
def test_every_format_stays_well_formed_on_seeded_damage(tmp_path, steps, collector):
    command = [steps, "take", 90, "thread", "worker", "task", "fiber", "at", "test.rb"]
    stress(command, factor=1000, collector=collector, journal=tmp_path)
    whole = next(tmp_path.iterdir()).read_bytes()
    chance = random.Random(1)
    starts = [0, *(at for kind in range(64) for at in offsets(whole, kind))]
    for number in range(300):
        data = bytearray(whole[: used(whole)])
        for _ in range(chance.randint(1, 6)):
            at = min(chance.choice(starts) + chance.randrange(0, 192, 4), len(data) - 8)
            data[at : at + 8] = chance.choice([b"\xff" * 8, bytes(8), chance.randbytes(8)])
        (tmp_path / f"{number}.journal").write_bytes(data)

    for name in "json", "trace":
        assert json.loads(gcstress("report", "--format", name, tmp_path).stdout.encode())
    result = gcstress("report", tmp_path)
    assert result.returncode == 0
    text = (result.stdout + result.stderr).replace("\n", "")
    assert not {"Cc", "Cs"} & set(map(unicodedata.category, set(text)))


def test_the_fuzzers_inputs_pass_under_the_sanitizers(tmp_path):
    resources = run([need("clang"), "--print-runtime-dir"]).stdout.strip()
    if not os.path.isdir(resources) or not any("fuzzer" in name for name in os.listdir(resources)):
        pytest.skip("libFuzzer is not installed")
    result = run([TESTS / "command/fuzz/run", tmp_path, "-seed=1", "-runs=3000"])
    assert result.returncode == 0 and "Done 3000 runs" in result.stderr, result.stderr
