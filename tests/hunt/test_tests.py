"""How a hunt treats a suite: its findings, its shards, its suppressions and its files."""

import json
import re
from xml.etree import ElementTree

import pytest
from hunting import CLEAN, ERROR, FAILS_ANYWAY, FIXED, FOUND, INCONCLUSIVE, STILL_FAILS, UNCLEAR, UNSTRESSED, hunt, replay, verdict_of

TWO_BUGS = ["a", "b=crash", "c=red", "d=wrong", "e"]


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def test_each_finding_has_its_own_plan_and_junit_case_and_the_red_test_is_set_aside(suite, tmp_path):
    verdict = verdict_of(tmp_path, [suite, *TWO_BUGS], "--junit", "hunt.xml", expect=FOUND)
    assert [(found["test"], found["evidence"], found["plan"]) for found in verdict["findings"]] == [
        ("b", "crash", "gcstress-hunt/plan.json"),
        ("d", "result", "gcstress-hunt/2/plan.json"),
    ]
    assert verdict["set_aside"] == [{"test": "c", "why": "fails-anyway"}]
    assert "  | expected one thing, got another\n" in verdict["text"]
    cases = ElementTree.parse(tmp_path / "hunt.xml").iter("testcase")
    assert [case.get("name") for case in cases if case.find("failure") is not None] == ["b", "d"]

    plan = tmp_path / "gcstress-hunt/2/plan.json"
    replay(plan, expect=STILL_FAILS)
    replay(plan, "--", suite, "b=crash", "c=red", "d=after:nothing", expect=FIXED)
    replay(plan, "--", suite, "a", "e", expect=UNCLEAR)


def test_a_red_test_gives_status_3_and_the_others_are_hunted(suite, tmp_path):
    verdict = verdict_of(tmp_path, [suite, "a", "b=red", "c"], expect=FAILS_ANYWAY)
    assert verdict["tests"] == 2 and verdict["focus"][0]["collections"] > 0


def test_a_plan_keeps_only_the_earlier_tests_that_its_failure_needs(suite, tmp_path):
    found = hunt(tmp_path, [suite, "one", "two", "three", "four=after:two", "five"], expect=FOUND)
    assert found.plan["tests"] == ["four", "two"]
    replay(found.path, expect=STILL_FAILS)


def test_a_failure_that_needs_dozens_of_dear_tests_is_reduced_only_for_a_while(suite, tmp_path):
    verdict = verdict_of(tmp_path, [suite, *(f"t{n}=heavy" for n in range(50)), "z=late"], expect=FOUND)
    assert "the reduction was cut short" in verdict["text"] and verdict["runs"] < 100
    replay(tmp_path / "gcstress-hunt/plan.json", expect=STILL_FAILS)


def test_failures_with_one_suspect_are_one_finding(suite, tmp_path):
    [finding] = verdict_of(tmp_path, [suite, "a=crash", "b", "c=twin"], expect=FOUND)["findings"]
    assert (finding["test"], finding["other_tests"]) == ("a", ["c"])


def test_a_bug_that_fails_many_tests_at_many_places_is_followed_up_in_only_a_few(suite, tmp_path):
    verdict = verdict_of(tmp_path, [suite, *(f"t{n}=place:{n}" for n in range(8))], expect=FOUND)
    [finding] = verdict["findings"]
    assert finding["other_tests"] == ["t1", "t2", "t3", "t4"] and "3 more tests" in verdict["text"]


def test_a_failure_like_one_that_was_dear_to_reduce_gets_no_runs_but_another_does(suite, tmp_path):
    verdict = verdict_of(tmp_path, [suite, "a=dear", "b=dear", "c=place:0"], expect=FOUND)
    assert [(found["test"], found["other_tests"]) for found in verdict["findings"]] == [("a", []), ("c", [])]
    assert "1 more test would likely meet this bug" in verdict["text"]


def test_a_proof_that_is_noticed_late_leaves_out_the_test_at_fault(suite, tmp_path):
    verdict = verdict_of(tmp_path, [suite, "a", "b=stale", "c"], "--poison", "on", expect=FOUND)
    [finding] = verdict["findings"]
    assert (finding["suspects"][0]["function"], finding["other_tests"]) == ("write_stale", ["b"])
    assert verdict["tests"] == 2


def test_a_proof_is_kept_although_its_test_fails_in_another_way_when_alone(suite, tmp_path):
    verdict = verdict_of(tmp_path, [suite, "one", "two", "three=needs:one"], "--poison", "on", expect=FOUND)
    assert [(found["test"], found["evidence"]) for found in verdict["findings"]] == [("three", "proof")]
    assert verdict["set_aside"] == []
    replay(tmp_path / "gcstress-hunt/plan.json", expect=STILL_FAILS)


def test_a_proof_in_a_dear_suite_gets_only_its_diagnosis_and_the_last_passes_pay_for_that(suite, tmp_path):
    tests = [f"t{n}=heavy" for n in range(160)]
    clean = verdict_of(tmp_path, [suite, *tests, "z"], "--poison", "on", expect=CLEAN)
    found = verdict_of(tmp_path, [suite, *tests, "z=stale"], "--poison", "on", expect=FOUND)
    assert found["findings"][0]["suspects"][0]["function"] == "write_stale"
    assert found["runs"] <= clean["runs"] and "in 3 passes" in clean["text"] and "in 2 passes" in found["text"]
    replay(tmp_path / "gcstress-hunt/plan.json", expect=STILL_FAILS)


def test_a_dear_failure_is_diagnosed_first_and_a_proof_saves_its_confirmation(suite, tmp_path):
    proved = verdict_of(tmp_path, [suite, "a", "b=dangling"], expect=FOUND)
    unproved = verdict_of(tmp_path, [suite, "a", "b=dear"], expect=FOUND)
    assert [verdict["findings"][0]["evidence"] for verdict in (proved, unproved)] == ["proof", "result"]
    assert unproved["findings"][0]["runs"] == 7 and 2 * proved["runs"] < unproved["runs"]


def test_a_proof_in_a_dear_command_with_no_tests_is_not_run_again_and_again(suite, tmp_path):
    clean = verdict_of(tmp_path, [suite, *["=heavy"] * 160], "--poison", "on", expect=CLEAN)
    found = verdict_of(tmp_path, [suite, *["=heavy"] * 160, "=stale"], "--poison", "on", expect=FOUND)
    assert found["findings"][0]["suspects"][0]["function"] == "write_stale"
    assert found["runs"] <= clean["runs"]


def test_a_dear_failure_that_never_comes_again_gets_only_the_runs_of_one_allowance(suite, tmp_path):
    verdict_of(tmp_path, [suite, "a", "b=once"], expect=INCONCLUSIVE)
    runs_of_a_clean_hunt, runs_in_12_seconds = 7, 6
    assert len((tmp_path / "runs").read_text()) <= runs_of_a_clean_hunt + runs_in_12_seconds


def test_two_bugs_behind_one_allocator_of_a_vm_are_two_findings(suite, tmp_path):
    findings = verdict_of(tmp_path, [suite, "a=wrong", "b=other"], expect=FOUND)["findings"]
    assert [finding["test"] for finding in findings] == ["a", "b"]


def test_a_hunt_stops_at_max_findings_and_says_so(suite, tmp_path):
    verdict = verdict_of(tmp_path, [suite, *TWO_BUGS], "--max-findings", 1, expect=FOUND)
    assert len(verdict["findings"]) == 1 and "--max-findings" in verdict["text"]


def test_the_lines_that_findings_print_accept_them_however_the_file_is_saved(suite, tmp_path):
    command = [suite, "a", "Shop#b <&*$=crash", "d=wrong"]
    lines = re.findall(r"with the line: (.*)", verdict_of(tmp_path, command, expect=FOUND)["text"])
    text = "\r\n".join(["# accepted", "", *lines, "  TEST: gone  ", ""])
    (tmp_path / "accepted").write_bytes(text.encode("utf-8-sig"))
    verdict = verdict_of(tmp_path, command, "--suppressions", "accepted", expect=CLEAN)
    assert [aside["why"] for aside in verdict["set_aside"]] == ["suppressed"] * 2
    assert re.findall(r"matched nothing: .*gone", verdict["text"]) and verdict["text"].count("matched nothing") == 1


def test_a_native_suppression_hides_only_its_own_bug(suite, tmp_path):
    (tmp_path / "accepted").write_text("native:work_and_crash\n")
    verdict = verdict_of(tmp_path, [suite, *TWO_BUGS], "--suppressions", "accepted", expect=FOUND)
    assert [finding["test"] for finding in verdict["findings"]] == ["d"]


def test_a_command_with_no_tests_is_hunted_past_a_suppressed_failure(steps, tmp_path):
    (tmp_path / "accepted").write_text("native:^main$\n")
    verdict = verdict_of(tmp_path, [steps, "1:7"], "--suppressions", "accepted", expect=CLEAN)
    assert verdict["set_aside"] == [{"test": None, "why": "suppressed"}] and "at 39 sites" in verdict["text"]


def test_the_shards_together_make_each_finding_once(suite, tmp_path):
    found = []
    for shard in "1/3", "2/3", " 3 / 3":
        hunt(tmp_path, [suite, "a", "b=crash", "c", "d=wrong", "e"], "--shard", shard, "--json", "v", expect=None)
        found += [finding["test"] for finding in json.loads((tmp_path / "v").read_text())["findings"]]
    assert sorted(found) == ["b", "d"]


def test_a_shard_with_no_work_is_no_pass(suite, tmp_path):
    assert "this shard has none" in hunt(tmp_path, [suite, "a"], "--shard", "2/2", expect=UNSTRESSED).verdict


@pytest.mark.parametrize("shard", ["0/2", "3/2", "2", "a/b", "1/0"])
def test_a_bad_shard_is_an_error_that_json_records(suite, tmp_path, shard):
    assert verdict_of(tmp_path, [suite], "--shard", shard, expect=ERROR)["runs"] == 0


def test_a_new_finding_leaves_nothing_stale_and_touches_no_file_of_the_users(suite, tmp_path):
    out = tmp_path / "gcstress-hunt"
    hunt(tmp_path, ["sh", "-c", 'cat; exec "$@"', "sh", suite, *TWO_BUGS], stdin="secret", expect=FOUND)
    assert files_in(out) == ["2/input", "2/output.txt", "2/plan.json", "input", "output.txt", "plan.json"]
    (out / "output.txt").write_text("my notes")

    assert hunt(tmp_path, [suite, "d=wrong"], expect=FOUND).plan["output"] == "output-2.txt"
    assert files_in(out) == ["output-2.txt", "output.txt", "plan.json"] and not (out / "2").exists()
    assert (out / "output.txt").read_text() == "my notes"


def test_a_plan_json_that_no_hunt_wrote_is_left_alone(suite, tmp_path):
    (tmp_path / "plan.json").write_text("{}")
    for _ in range(2):
        [finding] = verdict_of(tmp_path, [suite, "d=wrong"], "--out", ".", expect=FOUND)["findings"]
        assert finding["plan"] == "./plan-2.json" and (tmp_path / "plan.json").read_text() == "{}"


@pytest.mark.parametrize(
    "shown", [r"\xD8" * 4, r"\330" * 4, "<d8>" * 4, "216, " * 4, "ØØØØ", "0xd8d8d8d8d8d8d8d8", "-656877352"]
)
def test_poison_is_evidence_however_it_is_escaped_and_the_excerpt_shows_it(steps, tmp_path, shown):
    script = '"$0" 1:3 || { printf "%s\\n" "$1"; seq 20; echo 1 failures; exit 1; }'
    verdict = verdict_of(tmp_path, ["sh", "-c", script, steps, f"got {shown}"], expect=FOUND)
    assert verdict["findings"][0]["evidence"] == "poison" and f"  | got {shown.strip()}" in verdict["text"]


def test_the_excerpt_shows_the_failed_assertion_and_not_the_footer(steps, tmp_path):
    script = '"$0" 1:3 || { echo "AssertionError: 1 != 2"; seq 20; echo 1 failures, 0 errors; exit 1; }'
    verdict = hunt(tmp_path, ["sh", "-c", script, steps], expect=FOUND).verdict
    assert "  | AssertionError: 1 != 2\n" in verdict and "0 errors" not in verdict
