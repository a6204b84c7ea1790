"""What the tests of the command share."""

import os
import re
import shutil
import signal
import subprocess
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from support import COMMAND, TESTS, gcstress, need

PROGRAMS = TESTS / "command" / "programs"
FIXTURES = TESTS / "command" / "fixtures"
PATIENCE = 120
ROW = re.compile(r"^ +(\d+) +(\d+) +(\d+) +(\d+) +(\w+) +(\S+)  +(.*)$", re.MULTILINE)
COLUMNS = ("pid", "bytes", "allocations", "collections", "collector", "allocator", "command")


def record(folder, *command, factor=1000):
    """Runs a command so that each request of `steps` collects, and keeps its journals."""
    return gcstress("run", "--factor", factor, "--journal", folder, "--", *command)


def rows(result):
    """The table that a run ends with."""
    return [dict(zip(COLUMNS, row)) for row in ROW.findall(result.stderr)]


def line_of_site(source):
    lines = (PROGRAMS / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if "/* the site */" in line)


def is_one_line(result, status, *words):
    assert (result.returncode, result.stdout) == (status, ""), result.stderr
    assert re.fullmatch(r"gcstress: [^\n]*\n", result.stderr)
    return all(word in result.stderr for word in words)


def privileged_copy(program, folder, mode):
    """A set-uid or set-gid copy that belongs to another user, or a skip."""
    is_confined = "NoNewPrivs:\t1" in Path("/proc/self/status").read_text()
    if os.getuid() != 0 or is_confined or os.statvfs(folder).f_flag & os.ST_NOSUID:
        pytest.skip("this user cannot run a set-uid file of another's here")
    copy = shutil.copy(program, folder)
    os.chown(copy, 65534, 65534)
    os.chmod(copy, mode)
    return copy


def end_group(leader):
    with suppress(ProcessLookupError):
        os.killpg(leader, signal.SIGKILL)


@contextmanager
def started(*arguments, group=None, **keywords):
    """The command with pipes to talk through, in a group that ends with the block or on a hang."""
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    apart = dict(start_new_session=group is None, process_group=group)
    words = [need(COMMAND), *map(str, arguments)]
    with subprocess.Popen(words, text=True, **(pipes | apart | keywords)) as child:
        watchdog = threading.Timer(PATIENCE, end_group, [child.pid])
        watchdog.start()
        try:
            yield child
            assert watchdog.is_alive(), "the command hung"
        finally:
            watchdog.cancel()
            end_group(child.pid)
