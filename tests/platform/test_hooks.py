"""Hooks on direct calls, and the thunks behind them."""

import pytest
from support import CPU, SOURCE, TESTS, compile_to, run

PARTS = "elf/direct_calls elf/dynamic elf/hook elf/module elf/symbol elf/thunk pages process text"
PROGRAM = TESTS / "platform/programs/direct_calls.c"


@pytest.fixture(scope="module")
def preload(tmp_path_factory):
    sources = [SOURCE / f"src/platform/{part}.c" for part in [*PARTS.split(), f"arch/{CPU}/code"]]
    output = tmp_path_factory.mktemp("hooks") / "hooks.so"
    return compile_to(output, "-fPIC", "-shared", PROGRAM, *sources)


@pytest.mark.parametrize("position", ["-pie", "-no-pie"])
def test_an_executables_own_calls_reach_hooks_with_every_argument(preload, position, tmp_path):
    program = compile_to(tmp_path / "program", "-DPROGRAM", "-rdynamic", position, PROGRAM)
    assert run([program]).stdout == "1 511.25\n"
    assert run([program], {"LD_PRELOAD": preload}).stdout.splitlines() == [
        "0 imports, 2 calls, bound: 0 1 1",
        "ran out: 0, then 1",
        "2 1511.25",
    ]
