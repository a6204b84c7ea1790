"""The interpreter in docs/example joins the clock, and its missing root shows only under stress."""

import json

import pytest
from support import SOURCE, compile_to, gcstress, run, stress, summary

EXAMPLE = SOURCE / "docs" / "example"
SCRIPT = EXAMPLE / "squares.lisp"
ANSWER = f"{sum(n * n for n in range(1, 101))}\n"
FAULTY_LINE = 1 + SCRIPT.read_text().splitlines().index("(define numbers (range 1 100))")


@pytest.fixture(scope="module")
def buggy(tmp_path_factory):
    return compile_to(tmp_path_factory.mktemp("buggy") / "tiny", "-O2", EXAMPLE / "tiny.c")


@pytest.fixture(scope="module")
def fixed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fixed")
    return compile_to(folder / "tiny", "-O2", "-DFIXED", EXAMPLE / "tiny.c")


@pytest.mark.quick
def test_it_runs_unchanged_without_the_shim_and_when_only_counted(buggy):
    for result in run([buggy, SCRIPT]), stress([buggy, SCRIPT]):
        assert (result.returncode, result.stdout, result.stderr) == (0, ANSWER, "")


@pytest.mark.quick
@pytest.mark.parametrize("factor", [1, 4096])
def test_the_missing_root_shows_under_stress(buggy, factor):
    result = stress([buggy, SCRIPT], factor=factor)
    assert result.returncode == 1
    assert "used a dead cell" in result.stderr


@pytest.mark.quick
def test_the_fixed_twin_survives_a_collection_before_every_cell(fixed):
    result = stress([fixed, SCRIPT], factor=1, summary="always")
    assert (result.returncode, result.stdout) == (0, ANSWER)
    # All but the few requests of stdio are cells.
    assert summary(result).collections >= summary(result).allocations - 8 > 1000


def test_its_own_collections_make_room_for_a_long_script(fixed, tmp_path):
    script = tmp_path / "long.lisp"
    script.write_text(SCRIPT.read_text() * 50)
    assert run([fixed, script]).stdout == ANSWER * 50


def test_hunt_reduces_the_missing_root_to_its_script_line(buggy, tmp_path):
    result = gcstress("hunt", "--out", tmp_path, "--", buggy, SCRIPT)
    assert result.returncode == 1, result.stderr
    [site] = json.loads((tmp_path / "plan.json").read_text())["sites"]
    assert site["script"].endswith(f"squares.lisp:{FAULTY_LINE}")
