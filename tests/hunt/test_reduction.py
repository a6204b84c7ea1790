"""What hunt makes of failures whose cause is known exactly. fixtures/steps.c explains the rules."""

import random
import signal

import pytest
from hunting import CLEAN, FOUND, INCONCLUSIVE, STILL_FAILS, hunt, replay


@pytest.mark.quick
@pytest.mark.parametrize(
    "rules, lines",
    [
        (["1:17"], [17]),
        (["1:1"], [1]),
        (["1:40"], [40]),
        (["1:3,22,39"], [3, 22, 39]),
        (["1:31", "1:9", "1:20"], [9]),
        (["segv:40", "segv:11"], [11]),
        (["lines=1000", "1:77,901"], [77, 901]),
    ],
)
def test_a_failure_is_reduced_to_the_earliest_sites_that_cause_it(steps, tmp_path, rules, lines):
    found = hunt(tmp_path, [steps, *rules], expect=FOUND)
    assert found.lines == lines
    assert all(f"script:{line}\n" in found.verdict for line in lines)
    replay(found.path, expect=STILL_FAILS)


@pytest.mark.parametrize("jobs", [1, 3])
@pytest.mark.parametrize("seed", range(4))
def test_any_sites_that_are_needed_together_are_found_with_any_number_of_jobs(
    steps, tmp_path, seed, jobs
):
    lots = random.Random(seed)
    count = lots.randint(5, 300)
    lines = sorted(lots.sample(range(1, count + 1), seed + 2))
    command = [steps, f"lines={count}", "1:" + ",".join(map(str, lines))]
    assert hunt(tmp_path, command, "--jobs", jobs, expect=FOUND).lines == lines


def test_a_crash_in_its_last_collection_is_reduced_without_a_search(steps, tmp_path):
    def runs(line):
        command = ["sh", "-c", f'echo >>runs{line}; exec "$0" lines=1000 segv:{line}', steps]
        assert hunt(tmp_path, command, expect=FOUND).lines == [line]
        return len((tmp_path / f"runs{line}").read_text())

    assert runs(1000) + 10 < runs(999)


def test_a_collection_that_hides_the_bug_does_not_mislead_the_reduction(steps, tmp_path):
    # Line 30 fails alone, but line 5 hides that unless line 38 collects too.
    assert hunt(tmp_path, [steps, "1:30,!5", "1:30,38"], expect=FOUND).lines == [30]


def test_a_bug_that_full_stress_hides_is_found_by_a_random_schedule(steps, tmp_path):
    found = hunt(tmp_path, [steps, "1:12,!11"], expect=FOUND)
    assert (found.lines, found.plan["options"]["chance"]) == ([12], "1")


def test_a_bug_at_one_late_visit_is_found_in_a_small_program(steps, tmp_path):
    found = hunt(tmp_path, [steps, "lines=10", "visits=100", "1:4#37"], expect=FOUND)
    assert found.lines == [4]


def test_one_busy_site_is_preferred_to_many_that_do_the_same(steps, tmp_path):
    command = [steps, "visits=60", "1:2,9,17,25,33", "1:17x20"]
    assert hunt(tmp_path, command, expect=FOUND).lines == [17]


def test_a_run_that_ends_in_another_way_is_not_the_same_failure(steps, tmp_path):
    found = hunt(tmp_path, [steps, "segv:8,33", "7:2"], expect=FOUND)
    assert found.lines == [8, 33]
    assert (found.plan["failure"]["how"], found.plan["failure"]["code"]) == ("signal", signal.SIGSEGV)
    assert "\nFound: SIGSEGV in 10 of 10 runs" in found.verdict


def test_a_way_of_failing_that_needs_few_sites_is_preferred_to_one_that_needs_many(steps, tmp_path):
    found = hunt(tmp_path, [steps, "1:3,12,21,30,39", "segv:21"], expect=FOUND)
    assert (found.lines, found.plan["failure"]["how"]) == ([21], "signal")


def test_a_flaky_failure_is_reduced_and_reported_as_k_of_n(steps, tmp_path):
    found = hunt(tmp_path, [steps, "1:23,60%"], expect=FOUND)
    failure = found.plan["failure"]
    assert found.lines == [23]
    assert f"in {failure['failed']} of {failure['runs']} runs" in found.verdict
    assert 0 < failure["failed"] < failure["runs"]
    for _ in range(5):
        replay(found.path, cwd=tmp_path, expect=STILL_FAILS)


def test_a_rare_failure_that_needs_two_sites_is_reduced_to_both(steps, tmp_path):
    assert hunt(tmp_path, [steps, "1:14,30,25%"], expect=FOUND).lines == [14, 30]


def test_a_site_that_always_fails_is_preferred_to_an_earlier_one_that_may(steps, tmp_path):
    assert hunt(tmp_path, [steps, "1:4,70%", "1:33"], expect=FOUND).lines == [33]


def test_a_failure_at_sites_whose_ids_keep_changing_is_still_found(steps, tmp_path):
    command = ["sh", "-c", 'cp "$0" vm$$ && ./vm$$ 1:5', steps]
    found = hunt(tmp_path, command, expect=FOUND)
    assert (found.plan["sites"], found.plan["everywhere"]) == ([], True)
    replay(found.path, cwd=tmp_path, expect=STILL_FAILS)


def every_third_run(command):
    script = 'n=$(cat count 2>/dev/null); echo $((n + 1)) >count; [ $((n % 3)) != 1 ] && "$@"'
    return ["sh", "-c", script, "sh", *command]


def test_a_command_that_fails_one_time_in_three_is_not_reported_as_found(steps, tmp_path):
    verdict = hunt(tmp_path, every_third_run([steps]), expect=CLEAN).verdict
    assert "runs without stress" in verdict


def test_a_bug_is_found_in_a_command_that_also_fails_by_itself(steps, tmp_path):
    found = hunt(tmp_path, every_third_run([steps, "1:14"]), expect=FOUND)
    assert found.lines == [14]
    assert found.plan["failure"]["plain_failed"] > 0


def test_a_failure_that_never_comes_again_is_inconclusive(steps, tmp_path):
    once = ["sh", "-c", '"$0" 1:5 || ! mkdir once', steps]
    found = hunt(tmp_path, once, expect=INCONCLUSIVE)
    assert found.verdict.startswith("Inconclusive: a failure under stress came too seldom")
    assert found.plan["failure"]["failed"] == 1


def test_a_hang_is_found_and_reduced(steps, tmp_path):
    found = hunt(tmp_path, [steps, "lines=4", "hang:2"], "--jobs", 5, expect=FOUND)
    assert (found.lines, found.plan["failure"]["how"]) == ([2], "hang")
    replay(found.path, expect=STILL_FAILS)


def test_time_spent_in_collections_is_no_hang(steps, tmp_path):
    command = [steps, "lines=12", "cost=250", "segv:12"]
    found = hunt(tmp_path, command, "--timeout", "2s", expect=FOUND)
    assert found.plan["failure"]["how"] == "signal"


@pytest.mark.parametrize("ending, status", [("segv", FOUND), ("1", INCONCLUSIVE)])
def test_when_the_budget_ends_the_plan_is_kept_and_only_a_crash_is_a_finding(steps, tmp_path, ending, status):
    # Once the reduction has lost a site, every run that passes under stress lasts for ever.
    is_reducing = '[ -n "$STRESS_SITES" ] && [ -s "${STRESS_SITES#@}" ] && [ -z "$GCSTRESS_STALL" ]'
    command = ["sh", "-c", f'"$0" {ending}:35 || exit; ! {{ {is_reducing}; }} || sleep 1000', steps]
    found = hunt(tmp_path, command, "--budget", "8s", "--timeout", "1h", expect=status)
    assert 35 in found.lines
    assert "cut short" in found.verdict
    replay(found.path, expect=STILL_FAILS)
