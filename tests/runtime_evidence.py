"""What a runtime records for a hunt, and what its verifier says."""

import struct
import tempfile
from collections import namedtuple
from pathlib import Path

from support import need, report, run, stress

# From src/journal/format.h.
USED_AT, LIVE_OBJECTS_AT, HEADER_SIZE = 16, 92, 1024
SITE_RECORD, AFTER_CALL = 4, 2
COUNTS_COLLECTIONS, MEASURES_MEMORY = 1, 2

Survey = namedtuple("Survey", "live_objects traits calls")
Call = namedtuple("Call", "function line has_returned")


def function_at(module, return_address):
    """The outermost function there, if others were inlined into it."""
    lines = run([need("addr2line"), "-fCie", module, hex(return_address - 1)]).stdout.splitlines()
    return lines[-2].split("(")[0]


def survey(command, folder, extension=None, env=None):
    """Runs a command with no collection. `calls` has the sites in or after calls of `extension`."""
    journals = Path(tempfile.mkdtemp(dir=folder))
    result = stress(command, env=env, factor=1, sites="1", journal=journals)
    assert result.returncode == 0, result.stderr
    # The runtime may be started by a script, and may start other programs.
    contents = [path.read_bytes() for path in journals.glob("*.journal")]
    data = max(contents, key=lambda data: struct.unpack_from("I", data, LIVE_OBJECTS_AT))
    at, calls = HEADER_SIZE, set()
    while at < struct.unpack_from("Q", data, USED_AT)[0]:
        kind, size = struct.unpack_from("II", data, at)
        if kind == SITE_RECORD and extension:
            line, flags = struct.unpack_from("II", data, at + 32)
            if address := struct.unpack_from("Q", data, at + 72)[0]:
                calls.add(Call(function_at(extension, address), line, bool(flags & AFTER_CALL)))
        at += size
    return Survey(*struct.unpack_from("II", data, LIVE_OBJECTS_AT), calls)


def diagnoses(command, folder, verify="full", env=None, **options):
    """Runs a command under a hunt's settings, and returns its result and its diagnoses."""
    journals = Path(tempfile.mkdtemp(dir=folder))
    options = {"factor": 1, "per_site": 2, "loading": "off"} | options
    result = stress(command, env=env, verify=verify, journal=journals, **options)
    return result, [found for process in report(journals) for found in process["diagnoses"]]


def check_diagnosis(buggy, fixed, folder, class_, suspect, **options):
    """A planted bug is proved and laid to the function that its fix changes. Its twin is not."""
    _, [found] = diagnoses(buggy.command, folder, env=buggy.env, **options)
    assert (found["class"], found["suspects"][0]["function"].split("(")[0]) == (class_, suspect)
    assert found["object"]["made"] and found["used"]
    result, none = diagnoses(fixed.command, folder, env=fixed.env, **options)
    assert (result.stdout, none) == ("ok\n", [])
    return found
