"""What every plug-in promises, on the same suite under each runner."""

import pytest
from suites import COUNTS_COLLECTIONS, SHOPS, Run, build_check_shop, check_out, interpreter

RUBIES = ["ruby-3.2", "ruby-3.3", "ruby-3.4", "ruby-4.0"]
NODES = ["nodejs-22", "nodejs-24", "nodejs-26"]
PYTHONS = ["python-3.12", "python-3.13", "python-3.14", "python-3.14t", "python-3.15"]
VERSIONS = {"minitest": RUBIES, "test-unit": RUBIES, "pytest": ["pytest-9"], "unittest": PYTHONS}
VERSIONS |= {"testthat": ["testthat-3.3"], "node:test": NODES, "mocha": NODES[-1:]}


@pytest.mark.parametrize(
    "runner, version", [(name, v) for name in SHOPS for v in [None, *VERSIONS.get(name, [])]]
)
def test_tests_are_reported_and_can_be_left_out(tmp_path, runner, version):
    shop = SHOPS[runner]
    program = interpreter(shop.runtime, version)
    folder, command = check_out(shop.runtime, tmp_path / "a", program), shop.command(program)
    red = shop.test("red")

    whole = Run(folder, command)
    assert sorted(whole.names) == sorted(shop.tests), whole.output
    assert whole.status == 1 and whole.passed == shop.tests - {red}
    assert b"shop." in whole.failed[red]
    assert whole.traits == {shop.test("counts_collections"): COUNTS_COLLECTIONS}
    assert not whole.outside_traits and "plug-in" not in whole.notes
    assert "warning" not in whole.output.lower()

    # In another checkout, the others come in the same order.
    others = [record for record in whole.records if record.name != red]
    part = Run(folder.rename(tmp_path / "b"), command, only=others)
    assert part.status == 0, part.output
    assert part.names == [record.name for record in others]

    if not version:
        none = Run(tmp_path / "b", command, only=[])
        assert (none.status, none.names) == (0, []), none.output


@pytest.mark.parametrize("forks", ["yes", "no"])
def test_a_c_suite_reports_its_own_tests(tmp_path, forks):
    folder = tmp_path / "a"
    command, env = [build_check_shop(folder, fixed=True)], {"CK_FORK": forks}
    whole = Run(folder, command, env=env)
    assert whole.passed == {"test_labels", "test_rows"} and b"shop.c:" in whole.failed["test_red"]
    part = Run(folder, command, env=env, only=whole.named("test_rows"))
    assert (part.status, part.names) == (0, ["test_rows"])
