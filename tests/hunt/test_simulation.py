"""The search's statistics, over 16,000 seeded hunts of simulated programs. See simulation.c."""

import json

import pytest
from hunting import CLEAN, FOUND
from support import BUILD, need, run

pytestmark = pytest.mark.quick


def simulate(hunts, scenario, seed=1):
    result = run([need(BUILD / "simulate-hunts"), seed, hunts, *scenario.split()])
    assert result.returncode == 0, result.stderr
    totals = json.loads(result.stdout)
    assert totals["unrepeatable"] == 0, "a hunt made other runs when only its times differed"
    return totals


@pytest.mark.parametrize("scenario", ["flaky=5-60", "flaky=5-60 budget", "flaky=5-60 halts"])
def test_a_flaky_command_is_called_a_bug_less_than_once_in_1000_hunts(scenario):
    assert simulate(3000, scenario)["statuses"][FOUND] < 3


@pytest.mark.parametrize("sites", [1, 2, 3])
def test_a_bug_that_always_shows_is_always_reduced_to_exactly_its_sites(sites):
    assert simulate(500, f"sites={sites} rate=100")["exact"] == 500


@pytest.mark.parametrize("sites", [1, 2, 3])
def test_a_bug_that_shows_in_some_runs_is_found_19_times_in_20(sites):
    totals = simulate(1000, f"sites={sites} rate=20-100")
    assert totals["found"] >= 950 and totals["false"] == 0


def test_a_steady_bug_in_a_flaky_command_is_never_called_clean():
    totals = simulate(1000, "sites=2 rate=100 flaky=5-40")
    assert totals["statuses"][CLEAN] == 0 and totals["found"] >= 950 and totals["false"] == 0


def test_a_finding_that_a_budget_cut_short_still_holds_its_cause():
    totals = simulate(1000, "sites=2 rate=20-100 budget")
    assert totals["found"] > totals["exact"] > 0 and totals["false"] == 0


def test_one_hunt_of_a_suite_finds_both_its_bugs_and_sets_the_right_tests_aside():
    totals = simulate(500, "sites=2 rate=100 tests=12")
    assert (totals["exact"], totals["false"], totals["wrongly_set_aside"]) == (1000, 0, 0)
