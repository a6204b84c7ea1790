"""The cached unwinder, which gives the heap its stacks and every runtime its sites."""

import pytest
from support import CPU, SOURCE, TESTS, compile_to, run


@pytest.mark.quick
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_stacks_are_those_that_libgcc_finds(tmp_path, level):
    sources = [SOURCE / "src/platform/stack" / name for name in ("stack.c", "unwind_rule.c")]
    sources.append(SOURCE / "src/platform/arch" / CPU / "code.c")
    sources.append(SOURCE / "src/platform/elf/thunk.c")
    sources.append(TESTS / "heap/programs/capture.c")
    unwinder = compile_to(tmp_path / "unwinder.so", level, "-fPIC", "-shared", *sources)
    program = compile_to(tmp_path / "unwind", level, TESTS / "heap/programs/unwind.c", unwinder)
    assert run([program]).stdout == "ok\n"
