"""replay, on plans that hunt wrote, that people edited, and that outlived their code."""

import json
import os
import shutil

import pytest
from hunting import ERROR, FIXED, FIXTURES, FOUND, STILL_FAILS, UNCLEAR, hunt, replay
from support import SOURCE, compile_to, need, run

EXAMPLE = SOURCE / "docs" / "example"
SCRIPT = (EXAMPLE / "squares.lisp").read_text()
FAULTY = "(define numbers (range 1 100))"


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    flags = {"buggy": ["-O2"], "rebuilt": ["-O0"], "fixed": ["-O2", "-DFIXED"]}
    return {name: compile_to(folder / name, *flags[name], EXAMPLE / "tiny.c") for name in flags}


def checkout(folder, program, script=SCRIPT):
    folder.mkdir()
    shutil.copy(program, folder / "tiny")
    (folder / "squares.lisp").write_text(script)
    return folder


@pytest.fixture(scope="module")
def tiny_plan(tiny, tmp_path_factory):
    """Its command names the files of its checkout by their absolute paths."""
    here = checkout(tmp_path_factory.mktemp("first") / "checkout", tiny["buggy"]).resolve()
    return hunt(here, [here / "tiny", here / "squares.lisp"], expect=FOUND).path


@pytest.fixture(scope="module")
def plan(steps, tmp_path_factory):
    return hunt(tmp_path_factory.mktemp("plan"), [steps, "7:12"], expect=FOUND).plan


def saved(folder, plan):
    (folder / "plan.json").write_text(json.dumps(plan))
    return folder / "plan.json"


@pytest.mark.parametrize(
    "build, script, status",
    [
        ("buggy", SCRIPT, STILL_FAILS),
        ("rebuilt", SCRIPT, STILL_FAILS),
        ("buggy", "(define one 1)\n" * 3 + SCRIPT, STILL_FAILS),
        ("fixed", SCRIPT, FIXED),
        ("fixed", "\n\n" + SCRIPT, FIXED),
        ("buggy", SCRIPT.partition(FAULTY)[0], UNCLEAR),
    ],
    ids=["same", "rebuilt", "moved", "fixed", "fixed and moved", "never reached"],
)
def test_another_checkout_tells_fixed_from_never_reached(tiny, tiny_plan, tmp_path, build, script, status):
    result = replay(tiny_plan, cwd=checkout(tmp_path / "other", tiny[build], script), expect=status)
    assert ("never reached" in result.stdout and FAULTY in result.stdout) == (status == UNCLEAR)


def test_a_plan_with_absolute_paths_replays_from_an_unrelated_folder(tiny_plan, tmp_path):
    replay(tiny_plan.parent, cwd=tmp_path, expect=STILL_FAILS)


@pytest.mark.parametrize("build, status", [("buggy", STILL_FAILS), ("fixed", FIXED)])
def test_a_format_1_plan_is_read_by_every_later_version(tiny, tmp_path, build, status):
    replay(FIXTURES / "format_1.json", cwd=checkout(tmp_path / "here", tiny[build]), expect=status)


@pytest.mark.parametrize(
    "rules, status, words",
    [
        (["7:12"], STILL_FAILS, "Fails as the plan did: exit status 7"),
        (["7:13"], FIXED, "ok\nFixed"),
        (["segv:12"], UNCLEAR, "SIGSEGV, where the plan has exit status 7"),
        (["7:"], UNCLEAR, "also without stress"),
        (["lines=11", "7:"], UNCLEAR, "before any site"),
        (["lines=11"], UNCLEAR, "never reached 1 of"),
    ],
)
def test_a_plan_runs_on_another_command(steps, plan, tmp_path, rules, status, words):
    assert words in replay(saved(tmp_path, plan), "--", steps, *rules, expect=status).stdout


def test_a_plan_with_no_site_does_not_pass_a_run_that_was_not_stressed(plan, tmp_path):
    path = saved(tmp_path, plan | {"sites": []})
    assert "nothing was stressed" in replay(path, "--", "true", expect=UNCLEAR).stdout


def test_the_folder_is_kept_relative_to_the_hunts(steps, tmp_path):
    for name in "first", "second":
        (tmp_path / name / "sub").mkdir(parents=True)
        shutil.copy(steps, tmp_path / name / "sub")
    found = hunt(tmp_path / "first", ["./steps", "1:2"], "-C", "sub", "-o", tmp_path, expect=FOUND)
    shutil.rmtree(tmp_path / "first")
    assert "replay " + str(tmp_path / "plan.json") in found.verdict
    replay(tmp_path / "plan.json", cwd=tmp_path / "second", expect=STILL_FAILS)


def test_words_come_back_byte_for_byte_and_never_meet_a_shell(steps, tmp_path):
    words = ["a b", "$(touch made)", "; touch made", "*", "", "é\n", os.fsdecode(b"\xff\xfe")]
    command = ["sh", "-c", 'printf "<%s>" "$@"; "$0" 1:1', steps, *words]
    result = replay(hunt(tmp_path, command, expect=FOUND).path, cwd=tmp_path, expect=STILL_FAILS)
    assert result.stdout.startswith("".join(f"<{word}>" for word in words))
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_plan_may_be_typed_by_hand_and_saved_in_any_editor(plan, tmp_path, encoding):
    least = {
        "comment": "née",
        "format": 1,
        "command": plan["command"],
        "kind": " Major",
        "sites": [{"id": "0x" + plan["sites"][0]["id"].upper()}],
        "options": {"factor": 1, "chance": 1.0, "loading": False},
    }
    text = json.dumps(least, indent="\t", ensure_ascii=False).replace("\n", "\r\n") + "\r\n\r\n"
    (tmp_path / "plan.json").write_bytes(text.encode(encoding))
    replay(tmp_path / "plan.json", expect=STILL_FAILS)


@pytest.mark.parametrize(
    "change, cause",
    [
        ({"format": 2}, '"format" is 2'),
        ({"format": None}, "not a plan"),
        ({"command": "ruby test.rb"}, '"command" must be a list of words'),
        ({"command": []}, '"command" must be a list of words'),
        ({"command": ["ruby", 3]}, '"command" must be a list of words'),
        ({"command": ["true; true"]}, "cannot run 'true; true'"),
        ({"kind": "huge"}, "huge"),
        ({"kind": None}, '"kind" must be'),
        ({"sites": {}}, '"sites" must be a list'),
        ({"sites": [{"id": "xyz"}]}, "site 1 of"),
        ({"sites": [{"id": "1", "script": 3}]}, '"script" must be a string'),
        ({"sites": [{"id": "1", "script": "a:1"}] * 201}, "the limit is 200"),
        ({"options": {"factor": "4x"}}, "4x"),
        ({"options": {"per-site": 3}}, 'did you mean "per_site"'),
        ({"options": {"journal": "."}}, '"journal" cannot be'),
        ({"seeds": {"LD_PRELOAD": "x"}}, "cannot set a variable"),
        ({"failure": {"how": "badly"}}, '"how" must be'),
        ({"failure": {"how": "status", "code": 300}}, '"code" must be'),
        ({"time_limit": -1}, '"time_limit"'),
        ({"folder": "missing"}, "cannot run in the folder"),
        ({"input": "missing"}, '"input"'),
    ],
)
def test_a_bad_plan_gets_a_message_with_the_cause(plan, tmp_path, change, cause):
    assert cause in replay(saved(tmp_path, plan | change), expect=ERROR).stderr


@pytest.mark.parametrize(
    "contents, cause",
    [
        (b"", "empty"),
        (b"[1]", "not a plan"),
        (b'{\n"format": 1,\n}', "line 3"),
        (b'{"format": 1, "format": 1}', "duplicate"),
        (b'{"comment": "n\xe9e"}', "UTF-8"),
        (b"[" * 100_000, "depth"),
        (b" " * (16 << 20) + b"{}", "limit of 16 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_no_plan_gets_a_message_with_the_cause(tmp_path, contents, cause):
    (tmp_path / "plan.json").write_bytes(contents)
    assert cause in replay(tmp_path / "plan.json", expect=ERROR).stderr


@pytest.mark.parametrize("wrapper", [[], ["sh", "-c", 'cat /dev/null; env true; "$@"; exit', "sh"]])
def test_gdb_stops_at_the_first_collection_of_the_plan(steps, plan, tmp_path, wrapper):
    need("gdb")
    words = ["--gdb", saved(tmp_path, plan), "--", *wrapper, steps, "7:12", "a b"]
    result = replay(*words, stdin="backtrace\nprint 'steps.c'::line\nquit\n", expect=0)
    if "ptrace: Operation not permitted" in result.stderr:
        pytest.skip("this system allows no debugger")
    assert "gcstress_breakpoint" in result.stdout and "$1 = 12\n" in result.stdout


@pytest.mark.parametrize("script, shown", [("kill -SEGV $$", "SIGSEGV"), ("kill -ABRT $$", "SIGABRT")])
def test_gdb_stops_at_a_crash_that_comes_before_any_collection(plan, tmp_path, script, shown):
    need("gdb")
    words = ["--gdb", saved(tmp_path, plan), "--", "sh", "-c", f"sh -c '{script}'; exit"]
    assert f"received signal {shown}" in replay(*words, stdin="quit\n", expect=0).stdout


def test_gdb_with_nothing_to_stop_at_is_no_pass(plan, tmp_path):
    result = replay("--gdb", saved(tmp_path, plan), "--", "true", expect=UNCLEAR)
    assert "no collection and no crash" in result.stderr


def test_gdb_that_is_missing_is_an_error(plan, tmp_path):
    result = replay("--gdb", saved(tmp_path, plan), env={"PATH": tmp_path}, expect=ERROR)
    assert "cannot run gdb" in result.stderr


@pytest.fixture(scope="module")
def label_hunt(tmp_path_factory):
    """The manual's Ruby extension, which dies with a long crash report, after a hunt."""
    folder = tmp_path_factory.mktemp("label") / "label"
    shutil.copytree(EXAMPLE / "ruby", folder, copy_function=shutil.copyfile)
    assert run(["sh", "-c", f"{need('ruby')} extconf.rb && make"], cwd=folder).returncode == 0
    return folder, hunt(folder, ["ruby", "label_test.rb"], expect=FOUND).path


def test_a_replay_tells_as_much_as_the_hunt_did(label_hunt):
    folder, path = label_hunt
    shown = replay(path, cwd=folder, expect=STILL_FAILS).stdout
    assert "made   label_make (label.c:25), at label_test.rb:6" in shown
    assert "Call rb_gc_mark on it there." in shown


@pytest.mark.parametrize("flags, is_whole", [([], False), (["--whole-output"], True)])
def test_a_crash_report_is_cut_to_its_first_line_unless_it_is_asked_for(label_hunt, flags, is_whole):
    folder, path = label_hunt
    shown = replay(*flags, path, cwd=folder, expect=STILL_FAILS).stderr
    assert "[BUG]" in shown
    assert ("Control frame information" in shown) == is_whole
