"""One hunt of a whole suite finds both of its bugs, and blames none of its other tests."""

import json
import os

import pytest
from suites import SHOPS, build_check_shop, check_out, interpreter
from support import gcstress, need

CLEAN, FOUND, FAILS_ANYWAY = 0, 1, 3

COSTLY = pytest.mark.skipif(
    not os.environ.get("GCSTRESS_ALL_HUNTS"),
    reason="all the hunts take about 12 CPU minutes; set GCSTRESS_ALL_HUNTS=1 to run them",
)


def runners(*always):
    return [name if name in always else pytest.param(name, marks=COSTLY) for name in SHOPS]


def hunt(folder, command, expect, env=None):
    words = ["hunt", "--json", "verdict.json", "--", *command]
    result = gcstress(*words, cwd=folder, env=env, timeout=1800)
    assert result.returncode == expect, result.stderr + result.stdout
    verdict = json.loads((folder / "verdict.json").read_text())
    findings = {finding["test"]: finding for finding in verdict["findings"]}
    assert len(findings) == len(verdict["findings"])
    return findings, {entry["test"]: entry["why"] for entry in verdict["set_aside"]}


@pytest.mark.parametrize("runner", runners("minitest", "rspec", "unittest", "node:test"))
def test_one_hunt_gives_exactly_the_two_findings(tmp_path, runner):
    shop = SHOPS[runner]
    program = interpreter(shop.runtime)
    folder = check_out(shop.runtime, tmp_path / "suite", program, fixed=False)
    findings, set_aside = hunt(folder, shop.command(program), FOUND)

    assert set(findings) == {shop.test(word) for word in shop.guilty}
    for word, functions in shop.guilty.items():
        suspects = [frame["function"] for frame in findings[shop.test(word)]["suspects"]]
        assert suspects[0] == functions[0] and set(suspects) <= set(functions), word
    assert set_aside.pop(shop.test("red")) == "fails-anyway"
    assert set(set_aside) <= {shop.test("deadline"), shop.test("counts_collections")}


@pytest.mark.parametrize("runner", runners("minitest", "unittest"))
@pytest.mark.parametrize("red, status", [("1", FAILS_ANYWAY), ("0", CLEAN)])
def test_the_fixed_twin_has_no_finding(tmp_path, runner, red, status):
    shop = SHOPS[runner]
    program = interpreter(shop.runtime)
    folder = check_out(shop.runtime, tmp_path / "suite", program)
    findings, _ = hunt(folder, shop.command(program), status, env={"RED": red})
    assert not findings


def test_the_findings_of_a_hunt_under_tox_are_followed_up_without_it_and_replay_there(tmp_path):
    shop = SHOPS["pytest"]
    folder = check_out("python", tmp_path / "suite", interpreter("python"), fixed=False)
    with (folder / "tox.ini").open("a") as settings:
        settings.write("commands_pre = python -c \"open('starts', 'a').write('.')\"\n")
    findings, _ = hunt(folder, [need("tox"), "-e", "py"], FOUND)

    assert set(findings) == {shop.test(word) for word in shop.guilty}
    assert len((folder / "starts").read_text()) < json.loads((folder / "verdict.json").read_text())["runs"]
    for finding in findings.values():
        assert gcstress("replay", finding["plan"], cwd=folder).returncode == 1


@pytest.mark.parametrize("forks", ["yes", "no"])
def test_a_c_suite_is_hunted_test_by_test(tmp_path, forks):
    env = {"CK_FORK": forks}
    findings, set_aside = hunt(tmp_path, [build_check_shop(tmp_path, fixed=False)], FOUND, env)
    assert set(findings) == {"test_labels", "test_rows"} and set_aside == {"test_red": "fails-anyway"}
    hunt(tmp_path, [build_check_shop(tmp_path, fixed=True)], FAILS_ANYWAY, env)
