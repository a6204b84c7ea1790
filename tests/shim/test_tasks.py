"""Every byte belongs to one thread or task."""

import signal

import pytest
from scenarios import passes, program
from support import report, stress


def bytes_by_name(journals):
    [process] = report(journals)
    assert sum(entry["bytes"] for entry in process["threads"]) == process["bytes"]
    return {entry["name"]: entry["bytes"] for entry in process["threads"]}


def test_fibers_that_move_between_threads_get_their_own_bytes(tmp_path):
    passes("tasks", "migrating_fibers", factor=4096, journal=tmp_path)
    counted = bytes_by_name(tmp_path)
    assert [counted[f"fiber {n}"] for n in range(100)] == [10 * (1000 + n) for n in range(100)]


@pytest.mark.parametrize("ending", [0, int(signal.SIGKILL)])
def test_each_thread_has_its_latest_name(ending, tmp_path):
    assert stress([program("tasks"), "names", ending], journal=tmp_path).returncode == -ending
    counted = bytes_by_name(tmp_path)
    assert counted.keys() == {"leading", "exited", "sleeping"}
    assert (counted["exited"], counted["sleeping"]) == (111, 222)


@pytest.mark.parametrize("threads, tasks", [(20_000, 0), (0, 1_000_000)])
def test_the_oldest_finished_ones_merge_and_memory_is_bounded(threads, tasks, tmp_path):
    def live(share, folder):
        result = passes("tasks", "short_lives", threads // share, tasks // share, journal=folder)
        return [int(word) for word in result.stdout.split()[:2]]

    clock, peak_kib = live(1, tmp_path / "many")
    assert peak_kib < live(4, tmp_path / "few")[1] + 1024
    [process] = report(tmp_path / "many")
    entries = process["threads"]
    assert process["bytes"] == clock == sum(entry["bytes"] for entry in entries)
    assert len(entries) == 4096 + 1
    [others] = [entry for entry in entries if entry["name"] == "(others)"]
    assert others["bytes"] == 20 * (threads + tasks - 4095)
    assert not tasks or f"task {tasks - 4095}" in {entry["name"] for entry in entries}


@pytest.mark.quick
def test_measure_is_exact_and_nests():
    passes("tasks", "measure")
