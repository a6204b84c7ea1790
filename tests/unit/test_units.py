"""Runs the unit tests, the race test and the models."""

import re

import pytest
from support import BUILD, SOURCE, TESTS, compile_to, fixed_addresses, need, run


@pytest.mark.quick
@pytest.mark.parametrize("case", ["clock", "options", "platform"])
def test_the_unit_tests_pass(case):
    if not (BUILD / "unit-tests").exists():
        pytest.skip("Check was not installed when the build was configured")
    result = run([BUILD / "unit-tests"], {"CK_RUN_CASE": case})
    assert result.returncode == 0, result.stdout


def test_the_clock_and_the_swap_pass_under_threadsanitizer(tmp_path):
    parts = "core/clock core/callback platform/fence platform/lock platform/pages platform/process"
    sources = [SOURCE / "src" / f"{part}.c" for part in [*parts.split(), "platform/text"]]
    flags = ["-O1", "-fsanitize=thread", f"-I{TESTS}", TESTS / "unit" / "races.c"]
    races = compile_to(tmp_path / "races", *flags, *sources, compiler="clang")
    result = run([*fixed_addresses(), races])
    assert (result.returncode, result.stdout, result.stderr) == (0, "ok\n", "")


FAULTS = {
    "lease": ["SPLIT", "NO_FENCE", "NO_DOUBT", "HALF_FENCE", "NO_RELEASE", "NO_ACQUIRE"],
    "callback": ["ONE_LOOK", "NO_PUBLISHING", "RELAXED_DROP", "RELAXED_WAIT"],
}


def check_model(name, folder, *flags):
    generated = run([need("spin"), *flags, "-a", TESTS / "model" / f"{name}.pml"], cwd=folder)
    assert generated.returncode == 0, generated.stdout
    # A search for a fault ends in less time than optimising would take.
    level = "-O0" if flags else "-O1"
    verifier = compile_to(folder / "pan", level, "-w", "-DSAFETY", folder / "pan.c")
    return run([verifier, "-w22"], cwd=folder).stdout


@pytest.mark.parametrize("name", FAULTS)
def test_a_protocol_holds_in_its_model_of_weakly_ordered_memory(name, tmp_path):
    result = check_model(name, tmp_path)
    assert re.search(r"errors: 0\b", result) and "Search not completed" not in result, result
    assert "max search depth too small" not in result


@pytest.mark.parametrize("name, fault", [(name, fault) for name in FAULTS for fault in FAULTS[name]])
def test_the_model_fails_when_the_protocol_is_broken(name, fault, tmp_path):
    assert "assertion violated" in check_model(name, tmp_path, f"-D{fault}")
