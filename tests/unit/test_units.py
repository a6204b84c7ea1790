"""Runs the unit tests, the race test and the model."""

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


def check_model(folder, *flags):
    generated = run([need("spin"), *flags, "-a", TESTS / "model" / "lease.pml"], cwd=folder)
    assert generated.returncode == 0, generated.stdout
    verifier = compile_to(folder / "pan", "-O1", "-w", "-DSAFETY", folder / "pan.c")
    return run([verifier, "-w22"], cwd=folder).stdout


def test_the_model_of_the_leases_holds(tmp_path):
    result = check_model(tmp_path)
    assert re.search(r"errors: 0\b", result) and "Search not completed" not in result, result


@pytest.mark.parametrize("fault", ["SPLIT", "NO_FENCE", "NO_DOUBT"])
def test_the_model_fails_when_the_protocol_is_broken(fault, tmp_path):
    assert "assertion violated" in check_model(tmp_path, f"-D{fault}")
