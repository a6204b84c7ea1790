"""The checked heap with whatever size of page the emulator is told to give. It keeps no journal."""

import signal

import pytest
from support import TESTS, compile_to, stress


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    source = TESTS / "aarch64/programs/freed_write.c"
    return compile_to(tmp_path_factory.mktemp("pages") / "freed_write", "-w", "-fno-builtin", source)


# A larger block is checked through mincore, which qemu-user answers in the host's pages.
@pytest.mark.parametrize("size", [100, 100_000])
def test_a_write_into_the_middle_of_a_freed_block_is_found(program, size):
    options = {"collector": "heap", "factor": 4096, "check": "full"}
    correct = stress([program, size], **options)
    assert (correct.returncode, correct.stdout) == (0, "ok\n"), correct.stderr

    faulty = stress([program, size, "write"], **options)
    assert faulty.returncode == -signal.SIGABRT
    assert f"offset {size // 2} " in faulty.stderr
