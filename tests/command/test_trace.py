"""gcstress report --format trace, read by the engine of Chrome's DevTools."""

import json
from pathlib import Path

import pytest
from command.helpers import PROGRAMS
from support import RUNTIMES, gcstress, need, report, run, stress

ENGINE = RUNTIMES / "npm/node_modules/@paulirish/trace_engine"


@pytest.fixture(scope="module")
def traced(tmp_path_factory, steps):
    """Threads and tasks that share names, an exec, and a death inside a collection."""
    folder = tmp_path_factory.mktemp("trace")
    journals, trace = folder / "journals", folder / "trace.json"
    named = ["thread", "twin", "thread", "twin", "task", 'a "fiber"', "task", "twin"]
    stress([steps, "take", 100, *named, "exec", steps, *named], factor=1000, journal=journals)
    stress([steps, "take", 100], factor=1000, callback="killed_inside", journal=journals)
    assert gcstress("report", "--format", "trace", "-o", trace, journals).returncode == 0
    return report(journals), trace


def test_a_real_reader_finds_the_tracks_and_slices_of_the_json_report(traced):
    if not ENGINE.exists():
        pytest.skip("@paulirish/trace_engine is not installed")
    processes, trace = traced
    result = run([need("node"), PROGRAMS / "read_trace.mjs", ENGINE, trace])
    assert result.returncode == 0, result.stderr
    found = [
        (track["process"], track["name"], [round(time * 1000) for time in track["durations"]])
        for track in json.loads(result.stdout)
    ]

    expected = []
    for process in processes:
        for thread in process["threads"]:
            own = [event for event in process["events"] if event["thread"] == thread["id"]]
            assert len(own) == thread["collections"]
            durations = [1 if e["duration_ns"] is None else e["duration_ns"] for e in own]
            expected.append((Path(process["command"][0]).name, thread["name"], durations))
    assert len(expected) == 11 and sorted(found) == sorted(expected)


def test_no_two_tracks_share_an_id_and_the_last_program_keeps_its_pid(traced):
    processes, trace = traced
    events = json.loads(trace.read_text())["traceEvents"]
    tids = [event["tid"] for event in events if event["name"] == "thread_name"]
    pids = [event["pid"] for event in events if event["name"] == "process_name"]
    assert len(set(tids)) == len(tids) == 11 and len(set(pids)) == 3
    assert pids[1:] == [process["pid"] for process in processes[1:]]
    assert sum("unfinished" in event["args"] for event in events) == 1


def test_the_counter_climbs_from_zero_to_the_clock(traced):
    processes, trace = traced
    events = json.loads(trace.read_text())["traceEvents"]
    own = [event for event in events if event["ph"] == "C" and event["pid"] == processes[1]["pid"]]
    clocks, times = [event["args"]["bytes"] for event in own], [event["ts"] for event in own]
    assert clocks == sorted(clocks) and times == sorted(times)
    assert (clocks[0], clocks[-1]) == (0, processes[1]["bytes"])
    assert clocks[1:][: processes[1]["collections"]] == [e["clock"] for e in processes[1]["events"]]
