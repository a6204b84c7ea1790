"""gcstress report, as text and as JSON."""

import json
import os
import re
import signal

import pytest
from command.helpers import FIXTURES, PROGRAMS, is_one_line, record, started
from support import compile_to, gcstress, need, report, stress

AWKWARD = os.fsdecode(b'"\\\n\x1b[2J\xff\xc3\xa9\xe2\x80\xae')
AS_JSON = '"\\\n\x1b[2J\ufffd\xe9\u202e'


@pytest.mark.quick
def test_json_has_the_totals_of_the_process_its_threads_and_its_events(tmp_path, steps):
    command = [str(steps), "take", "30", "thread", "worker", "task", "fiber", "exit", "4"]
    record(tmp_path, *command)
    (process,) = report(tmp_path)
    expected = dict(command=command, allocator="glibc", collector="purge", factor=1000, findings=[])
    assert process | expected | dict(state="exited", exit_status=4, events_dropped=0) == process

    threads = {thread["name"]: thread for thread in process["threads"]}
    assert list(threads) == ["steps", "worker", "fiber"]
    assert (threads["steps"]["tid"], threads["fiber"]["tid"]) == (process["pid"], None)
    assert threads["worker"]["bytes"] == threads["fiber"]["bytes"] == 8000
    for figure in "bytes", "allocations", "collections":
        assert sum(thread[figure] for thread in threads.values()) == process[figure]

    events = process["events"]
    assert [event["number"] for event in events] == list(range(1, process["collections"] + 1))
    assert [event["clock"] for event in events[:30]] == list(range(1000, 30001, 1000))
    assert sum(event["thread"] == threads["fiber"]["id"] for event in events) == 8
    for site in process["sites"]:
        assert sum(event["site"] == site["id"] for event in events) == site["collections"]


def test_text_ranks_threads_and_sites(tmp_path, steps):
    record(tmp_path, steps, "thread", "small", "take", 30, "task", "also small", factor=1)
    (process,) = report(tmp_path)
    text = gcstress("report", "--top", "1", tmp_path).stdout
    assert f"{process['bytes']} bytes in {process['allocations']} allocations" in text
    assert re.search(rf"thread or task\n[ \d]+steps\[{process['pid']}\]\n  and 2 more", text)
    assert re.search(r"site\n +46 +46 +\w{16}  take_one \(steps\.c:\d+\)\n  and \d+ more", text)


def test_tests_are_listed_with_their_collections_and_a_failed_one_comes_first(tmp_path, steps):
    record(tmp_path, steps, "pass", "good", "take", 3, "fail", AWKWARD)
    assert report(tmp_path)[0]["tests"] == [
        dict(name="good", state="passed", message=None, visits=8, collections=8),
        dict(name=AS_JSON, state="failed", message="expected 1, got 2", visits=8, collections=8),
    ]
    text = gcstress("report", tmp_path).stdout
    assert re.search(r"test\n +8 +8 +failed +\S+\n +8 +8 +passed +good\n", text)


def test_a_site_names_its_place_in_a_script(tmp_path, steps):
    record(tmp_path, steps, "at", f"lib/{AWKWARD}.rb")
    (site,) = (site for site in report(tmp_path)[0]["sites"] if site["script"])
    assert (site["script"], site["function"]) == (f"lib/{AS_JSON}.rb:14", "main")
    text = gcstress("report", tmp_path).stdout
    assert re.search(rf"{site['id']}  main \(steps\.c:\d+\) at lib/\S+\.rb:14\n", text)


def test_a_killed_process_shows_the_collection_that_it_died_in(tmp_path, steps):
    options = dict(factor=1000, callback="killed_inside", journal=tmp_path)
    assert stress([steps, "take", 100], **options).returncode == -signal.SIGKILL
    (process,) = report(tmp_path)
    assert (process["state"], process["collections"]) == ("stopped-short", 7)
    assert [event["duration_ns"] is None for event in process["events"]] == [False] * 6 + [True]
    assert re.search(r"7 +7000 +unfinished", gcstress("report", tmp_path).stdout)


def test_a_process_is_reported_while_it_runs_and_after_kill_9(tmp_path, steps):
    flags = ["--factor=1000", "--journal", tmp_path]
    with started("run", *flags, steps, "take", 200, "wait") as child:
        pid = int(child.stdout.readline())
        (running,) = report(tmp_path)
        os.kill(pid, signal.SIGKILL)
        child.wait()
    assert (running["state"], running["pid"], len(running["events"])) == ("running", pid, 200)
    assert report(tmp_path) == [running | {"state": "stopped-short"}]


def test_a_process_still_runs_without_its_first_thread_and_in_any_folder(tmp_path):
    program = compile_to(tmp_path / "headless", PROGRAMS / "headless.c")
    with started("run", "--journal", tmp_path / AWKWARD, program) as child:
        assert child.stdout.readline() == "alone\n"
        assert report(tmp_path / AWKWARD)[0]["state"] == "running"


def test_a_journal_that_is_being_written_never_looks_damaged(tmp_path, steps):
    flags = ["--factor=1000", "--callback=idle", "--journal", tmp_path]
    with started("run", *flags, steps, "wait", "take", 10**12) as child:
        child.stdout.readline()
        child.stdin.close()
        for _ in range(8):
            result = gcstress("report", tmp_path)
            assert (result.returncode, result.stderr) == (0, "")
            assert "still running" in result.stdout


def test_a_full_journal_says_what_it_dropped_and_ends_with_the_newest(tmp_path, steps):
    stress([steps, "take", 600_000, "crash"], factor=1000, callback="idle", journal=tmp_path)
    text = gcstress("report", tmp_path).stdout
    dropped, kept = re.search(r"dropped (\d+) events and kept the newest (\d+)", text).groups()
    assert int(dropped) + int(kept) == 600_000 and int(dropped) > 0
    assert re.search(r"599999 +599999000 .*\n +600000 +600000000 ", text)


def test_a_journal_that_could_not_grow_says_so(tmp_path, steps):
    record(tmp_path, need("prlimit"), "--fsize=16384", steps, "take", 1000)
    assert "the journal could not grow" in gcstress("report", tmp_path).stdout


def test_a_forked_child_names_its_sites_from_its_own_journal(tmp_path):
    record(tmp_path, need("bash"), "-c", "(x=$RANDOM); :", factor=1)
    parent, child = report(tmp_path)
    modules = {site["module"] for site in child["sites"]}
    assert None not in modules and modules & {site["module"] for site in parent["sites"]}


def test_an_exec_is_a_second_program_with_the_same_pid(tmp_path, steps):
    record(tmp_path, steps, "take", 3, "exec", steps, "take", 5, "crash")
    first, second = report(tmp_path)
    assert first["pid"] == second["pid"]
    assert (first["state"], first["collections"]) == ("replaced", 3)
    assert (second["state"], second["collections"]) == ("stopped-short", 5)


def test_awkward_names_and_arguments_stay_text_in_every_format(tmp_path, steps):
    program = tmp_path / AWKWARD
    program.write_bytes(steps.read_bytes())
    program.chmod(0o755)
    journals = tmp_path / f"j{AWKWARD}"
    ran = record(journals, program, "thread", AWKWARD, "task", AWKWARD, "", "crash")
    (process,) = report(journals)
    assert process["command"][1:] == ["thread", AS_JSON, "task", AS_JSON, "", "crash"]
    assert [thread["name"] for thread in process["threads"]] == [AS_JSON] * 3

    trace = json.loads(gcstress("report", "-f", "trace", journals).stdout.encode())["traceEvents"]
    assert [event["args"]["name"] for event in trace if event["ph"] == "M"] == [AS_JSON] * 4
    for text in ran.stderr, gcstress("report", journals).stdout:
        assert text.replace("\n", "").isprintable()
        assert r'"\\x0a\x1b[2J\xffé\xe2\x80\xae' in text


def test_output_goes_to_a_file_and_a_failure_to_write_is_an_error(tmp_path, steps):
    journals, output = tmp_path / "journals", tmp_path / "out"
    record(journals, steps, "take", 3)
    (journal,) = journals.iterdir()
    assert gcstress("report", journals, "--format=JSON", f"-o{output}").stdout == ""
    assert json.loads(output.read_text())["processes"] == report(journals) == report(journal)
    assert is_one_line(gcstress("report", "-o", "/dev/full", journals), 2, "No space left")
    assert is_one_line(gcstress("report", "-o", tmp_path / "no/such", journals), 2, "no/such")
    assert is_one_line(gcstress("report", "-o", journal, journals), 2, "one of the journals")
    assert is_one_line(gcstress("report", "-f", "pprof", "-o", output, journals), 2, "heap")
    assert output.read_text().startswith('{"format": 1')


def test_format_1_is_read_for_ever():
    """Never record these two again: they stand for the journals that users have kept."""
    result = gcstress("report", "--format", "json", FIXTURES / "format-1")
    assert (result.returncode, result.stderr) == (0, "")
    exited, killed = json.loads(result.stdout)["processes"]

    def pick(entry, *names):
        return tuple(entry[name] for name in names)

    assert exited["command"] == "./steps take 90 thread worker task fiber at test.rb exit 4".split()
    assert pick(exited, "folder", "state", "exit_status") == ("/nonexistent/example", "exited", 4)
    assert pick(exited, "allocator", "collector", "factor") == ("glibc", "purge", 1000)
    assert pick(exited, "bytes", "allocations", "collections") == (107288, 108, 107)
    threads = [pick(thread, "name", "bytes") for thread in exited["threads"]]
    assert threads == [("steps", 91288), ("worker", 8000), ("fiber", 8000)]
    sites = [pick(site, "script", "module", "collections") for site in exited["sites"]]
    module = "/nonexistent/example/steps"
    assert sites == [(None, module, 106), ("test.rb:14", module, 1)]
    last = pick(exited["events"][-1], "number", "clock", "site")
    assert last == (107, 107288, exited["sites"][1]["id"])

    assert pick(killed, "state", "collector", "collections") == ("stopped-short", "callback", 7)
    assert pick(killed["events"][-1], "clock", "duration_ns") == (7000, None)


def test_a_folder_without_journals_is_an_error(tmp_path):
    assert is_one_line(gcstress("report", tmp_path), 2, "no journal", "--journal")
