"""The runs that follow up a failure start the test runner without the wrapper around it."""

import os
import re
import shlex
import signal
import subprocess

import pytest
from hunting import CLEAN, FAILS_ANYWAY, FOUND, STILL_FAILS, is_alive, replay, verdict_of, wait_until
from support import COMMAND, need


def wrapped(suite, script):
    """A shell script in which `suite` is the test runner, and which logs its own starts and ends."""
    runner = f'suite={shlex.quote(str(suite))}; top="$PWD"'
    return ["sh", "-c", f'{runner}; echo >>starts; {script}; status=$?; echo >>"$top/ends"; exit $status']


def starts_in(folder):
    starts = len((folder / "starts").read_text())
    assert len((folder / "ends").read_text()) == starts
    return starts


def passes_of(verdict):
    return int(re.search(r"in (\d+) pass", verdict["text"])[1])


def starts_for_failures(folder, verdict):
    """Those beyond the run without stress, the survey and the passes."""
    return starts_in(folder) - 2 - passes_of(verdict)


def found_in(verdict):
    return [finding["test"] for finding in verdict["findings"]]


def test_the_failures_of_a_pass_cost_one_more_start_of_the_wrapper(suite, tmp_path):
    script = '"$suite" a b=crash c=twin d=wrong e'
    verdict = verdict_of(tmp_path, wrapped(suite, script), expect=FOUND)
    assert found_in(verdict) == ["b", "d"]
    assert all(finding["runs"] == 7 for finding in verdict["findings"])
    assert starts_for_failures(tmp_path, verdict) == 1
    for finding in verdict["findings"]:
        replay(tmp_path / finding["plan"], expect=STILL_FAILS)


@pytest.mark.parametrize("wrapper", [["timeout", "600"], ["env"], ["sh", "-c", '"$@"; exit', "sh"]])
def test_a_crash_that_was_reduced_without_its_wrapper_replays_with_it(suite, tmp_path, wrapper):
    verdict_of(tmp_path, [*wrapper, suite, "a", "b=killed"], expect=FOUND)
    replay(tmp_path / "gcstress-hunt/plan.json", expect=STILL_FAILS)


def test_the_runner_has_the_files_folder_variables_and_limits_that_its_wrapper_gave_it(suite, tmp_path):
    script = 'mkdir work; cd work; touch it; trap "rm -r ../work" EXIT; ulimit -Sn 200; '
    script += 'STOCK=it STRESS_LOADING=on "$suite" a=stocked b'
    verdict = verdict_of(tmp_path, wrapped(suite, script), expect=FOUND)
    assert found_in(verdict) == ["a"]
    assert starts_for_failures(tmp_path, verdict) == 1
    assert not (tmp_path / "work").exists()


def test_a_test_that_needs_its_wrapper_to_tidy_up_is_followed_up_under_it(suite, tmp_path):
    verdict = verdict_of(tmp_path, wrapped(suite, 'rm -rf left; "$suite" a=untidy b'), expect=FOUND)
    assert (found_in(verdict), verdict["set_aside"]) == (["a"], [])


def test_a_test_that_trips_over_what_a_crash_has_left_gets_its_pass_under_the_wrapper(suite, tmp_path):
    verdict = verdict_of(tmp_path, wrapped(suite, 'rm -rf left; "$suite" a=litters b=tidy'), expect=FOUND)
    assert (found_in(verdict), verdict["set_aside"]) == (["a"], [])
    assert starts_for_failures(tmp_path, verdict) == 2


def test_a_clean_verdict_rests_on_no_pass_that_went_without_its_wrapper(suite, tmp_path):
    (tmp_path / "known").write_text("native:^work_and_crash$\n")
    command = wrapped(suite, '"$suite" a=crash b && echo >>"$top/after"')
    verdict = verdict_of(tmp_path, command, "--suppressions", "known", expect=CLEAN)
    assert len((tmp_path / "after").read_text()) == 2 + passes_of(verdict)


def test_a_flaky_test_is_set_aside_without_its_wrapper(suite, tmp_path):
    verdict = verdict_of(tmp_path, wrapped(suite, '"$suite" a=flaky b'), expect=FAILS_ANYWAY)
    assert verdict["set_aside"] == [{"test": "a", "why": "fails-anyway"}]
    assert starts_for_failures(tmp_path, verdict) == 1


def test_a_wrapper_with_a_second_runner_behind_a_red_test_is_run_whole(suite, tmp_path):
    verdict = verdict_of(tmp_path, wrapped(suite, '"$suite" a=red b=crash && "$suite" c=wrong'), expect=FOUND)
    assert found_in(verdict) == ["b", "c"] and starts_in(tmp_path) == verdict["runs"]


def test_a_runner_that_its_wrapper_feeds_is_run_under_it(suite, tmp_path):
    verdict = verdict_of(tmp_path, wrapped(suite, 'echo a b=wrong | "$suite"'), expect=FOUND)
    assert found_in(verdict) == ["b"] and starts_in(tmp_path) == verdict["runs"] + 1


@pytest.mark.parametrize("confined", ["umask 0070;", "setpriv --no-new-privs", "nice"])
def test_a_confined_runner_is_never_started_outside_its_confinement(suite, tmp_path, confined):
    verdict = verdict_of(tmp_path, wrapped(suite, f'({confined} "$suite" a b=wrong)'), expect=FOUND)
    assert found_in(verdict) == ["b"] and starts_in(tmp_path) == verdict["runs"] + 1


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_signal_to_hunt_ends_a_wrapper_that_is_held(suite, tmp_path, number):
    script = 'echo $$ >wrapper; "$suite" a=stuck'
    command = [need(COMMAND), "hunt", "--", *wrapped(suite, script)]
    with subprocess.Popen(command, cwd=tmp_path, env=os.environ | {"TMPDIR": str(tmp_path)}) as hunting:
        wait_until((tmp_path / "stuck").exists)
        wrapper = int((tmp_path / "wrapper").read_text())
        was_held = is_alive(wrapper) and len((tmp_path / "starts").read_text()) == 4
        hunting.send_signal(number)
    assert was_held and hunting.returncode == -number
    wait_until(lambda: not is_alive(wrapper))
