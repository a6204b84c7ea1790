"""pytest and unittest."""

import pytest
from suites import (
    COUNTS_COLLECTIONS,
    MEASURES_MEMORY,
    PYTEST,
    SHOPS,
    UNITTEST,
    Run,
    check_out,
    interpreter,
)
from support import need, run

SHOP = SHOPS["pytest"]


@pytest.mark.parametrize(
    "version, arguments, name",
    [
        (None, [*UNITTEST, "edges"], "edges.{}.test_{}"),
        ("python-3.15", [*UNITTEST, "edges"], "edges.{}.test_{}"),
        ("pytest-9", [*PYTEST, "edges.py"], "edges.py::{}::test_{}"),
    ],
)
def test_edges(tmp_path, version, arguments, name):
    def edge(word):
        return name.format("Edges", word)

    folder = check_out("python", tmp_path / "suite")
    command = [interpreter("python", version), *arguments]
    whole = Run(folder, command)
    assert b"edges.py:28: RuntimeError: raw \xdb\xdb" in whole.failed.pop(edge("bytes")), whole.output
    assert b"torn" in whole.failed.pop(edge("teardown"))
    assert b"no database" in whole.failed.pop(name.format("Unready", "query"))
    assert b"no broom" in whole.failed.pop(name.format("Untidy", "sweep"))
    assert set(whole.failed) == {edge("unexpected"), edge("sub_tests")}
    assert len(set(whole.names)) == 14 and {edge("skip"), edge("expected")} <= whole.passed
    assert whole.traits == {
        edge("memory"): MEASURES_MEMORY,
        edge("counts"): COUNTS_COLLECTIONS,
        edge("callbacks"): COUNTS_COLLECTIONS,
    }

    (folder / "set-up").unlink()
    part = Run(folder, command, only=whole.named(edge("inner_suite"), edge("child_suite")))
    assert part.status == 0 and len(part.names) == 2, part.output
    assert len((folder / "set-up").read_text().splitlines()) == 3


@pytest.mark.parametrize(
    "version, more",
    [
        (None, ["-n", "2"]),
        ("pytest-9", ["--forked", "-W", "ignore"]),
        ("pytest-9", ["--cov=checks", "--cov-fail-under=90"]),
    ],
)
def test_pytest_with_its_own_plug_ins(tmp_path, version, more):
    program = interpreter("python", version)
    folder, command = check_out("python", tmp_path / "a", program), SHOP.command(program) + more
    whole = Run(folder, command)
    assert whole.passed == SHOP.tests - {SHOP.test("red")}, whole.output
    assert list(whole.failed) == [SHOP.test("red")]

    some = [] if "-n" in more else [r for r in whole.records if "plain" in r.name]
    part = Run(folder, command, only=some)
    assert (part.status, part.names) == (0, [record.name for record in some]), part.output


def test_a_seed_that_the_user_gives_is_kept(tmp_path):
    folder, program = check_out("python", tmp_path / "a"), interpreter("python", "pytest-9")
    own = Run(folder, [program, *PYTEST, "-v", "--co", "--randomly-seed=77", "edges.py"])
    assert "--randomly-seed=77" in own.output


def test_a_file_that_cannot_be_collected_is_a_failed_test(tmp_path):
    folder = check_out("python", tmp_path / "a")
    seen = Run(folder, SHOP.command(interpreter("python")))
    assert b"No module named 'ext'" in seen.failed["pytest_shop.py"]


def test_a_run_that_is_left_with_no_test_passes(tmp_path):
    command = [interpreter("python", "python-3.13"), *UNITTEST, "edges"]
    assert Run(check_out("python", tmp_path / "a"), command, only=[]).status == 0


def test_a_script_with_no_runner_has_traits_and_sees_no_difference(tmp_path):
    script = """if True:
        import gc, sys
        print([-sys.getallocatedblocks() + sys.getallocatedblocks() for _ in range(3)][-1])
        print(sorted(sys.modules), len(sys.meta_path), gc.collect, sorted(dir(gc)))
        import no_such_module
    """
    folder, command = check_out("python", tmp_path / "a"), [interpreter("python"), "-c", script]
    seen, plain = Run(folder, command), run(command)
    assert seen.outside_traits == {MEASURES_MEMORY} and seen.output == plain.stdout + plain.stderr


def test_tests_are_reported_and_left_out_under_tox(tmp_path):
    program = interpreter("python")
    folder, command = check_out("python", tmp_path / "a", program), [need("tox"), "-e", "py"]
    whole = Run(folder, command)
    assert whole.passed == SHOP.tests - {SHOP.test("red")}, whole.output
    part = Run(folder, command, only=whole.named(SHOP.test("bags")))
    assert (part.status, part.names) == (0, [SHOP.test("bags")]), part.output
