"""A hunt takes from standard input only what the command reads, and saves only that."""

import os
import signal
import socket
import subprocess
import threading

import pytest
from hunt.hunting import FOUND
from support import COMMAND, need, run
from verdicts.cases import shell

LINES = b"".join(b"%d\n" % number for number in range(60000))


def source_of(kind, folder):
    """A descriptor from which LINES can be read."""
    if kind == "file":
        (folder / "lines").write_bytes(LINES)
        return os.open(folder / "lines", os.O_RDONLY)
    ours, theirs = os.pipe()[::-1] if kind == "pipe" else (end.detach() for end in socket.socketpair())

    def write():
        with open(ours, "wb") as stream:
            stream.write(LINES)

    threading.Thread(target=write, daemon=True).start()
    return theirs


def hunt_reading(folder, kind, script, *flags):
    """What the hunt saved, and what it left for the next reader."""
    with open(source_of(kind, folder), "rb") as source:
        words = [need(COMMAND), "hunt", *flags, "--", "sh", "-c", f"{script} && ./overflow"]
        result = subprocess.run(words, stdin=source, cwd=folder, capture_output=True, timeout=300)
        assert result.returncode == FOUND, result.stderr + result.stdout
        saved = folder / "gcstress-hunt" / "input"
        return saved.read_bytes() if saved.exists() else b"", source.read()


@pytest.mark.parametrize("kind", ["pipe", "file", "socket"])
@pytest.mark.parametrize("count", [0, 7, 200001])
def test_what_no_run_reads_is_left_for_the_next_reader(folder, kind, count):
    (folder / "start").write_bytes(LINES[:count])
    assert hunt_reading(folder, kind, f"head -c {count} | cmp - start") == (LINES[:count], LINES[count:])


@pytest.mark.parametrize("kind", ["pipe", "file", "socket"])
def test_runs_side_by_side_each_read_the_whole_input(folder, kind):
    (folder / "whole").write_bytes(LINES)
    assert hunt_reading(folder, kind, "cmp - whole", "--jobs=3") == (LINES, b"")


def test_a_script_that_is_piped_to_a_shell_goes_on_and_is_not_saved(folder):
    script = f"'{COMMAND}' hunt -- ./overflow >/dev/null 2>&1\nTOKEN=dummy-secret\necho next step\n"
    assert run(["bash"], stdin=script, cwd=folder).stdout == "next step\n"
    saved = [path for path in (folder / "gcstress-hunt").rglob("*") if path.is_file()]
    assert saved and not any(b"dummy-secret" in path.read_bytes() for path in saved)


def test_a_replay_leaves_what_it_does_not_read(folder):
    script = """gcstress hunt -- ./overflow </dev/null >&2
                printf 'one\\ntwo\\n' | { gcstress replay gcstress-hunt/plan.json >&2; echo $?; cat; }"""
    assert shell(folder, script).stdout == "1\none\ntwo\n"


@pytest.mark.parametrize("command", ["./overflow", "sh -c 'read line; ./overflow'"])
def test_the_file_that_is_being_read_is_not_overwritten_by_the_saved_input(folder, command):
    (folder / "input").write_bytes(LINES)
    result = shell(folder, f"gcstress hunt --out . -- {command} <input")
    assert "overflow" in result.stdout and (folder / "input").read_bytes() == LINES


def test_no_copy_of_the_input_stays_behind_when_the_reader_of_the_output_has_gone(folder):
    (folder / "tmp").mkdir()
    reader, writer = os.pipe()
    os.close(reader)
    words = [need(COMMAND), "hunt", "--", "sh", "-c", "read line; ./correct"]
    variables = os.environ | {"TMPDIR": str(folder / "tmp")}
    result = subprocess.run(words, input=b"secret\n", stdout=writer, stderr=writer, env=variables, cwd=folder)
    os.close(writer)
    assert result.returncode == -signal.SIGPIPE and os.listdir(folder / "tmp") == []
