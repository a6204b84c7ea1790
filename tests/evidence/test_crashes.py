"""A crash gets its native stack, and a signal that the program handles is no crash."""

import signal

import pytest
from support import gcstress, need, run

SURVIVORS = "write_barrier stack_overflow caught_abort asking reset_in_vfork_child".split()
DEATHS = {
    "unhandled": signal.SIGSEGV,
    "in_thread": signal.SIGSEGV,
    "reported_then_aborted": signal.SIGABRT,
    "reported_then_raised": signal.SIGSEGV,
    "reported_then_raised_at_once": signal.SIGSEGV,
}
RUNTIMES = {
    "ruby": ["ruby", "-rfiddle", "-e", "Fiddle::Pointer.new(24)[0]"],
    "faulthandler": ["/usr/bin/python3", "-Xfaulthandler", "-c", "import ctypes; ctypes.string_at(24)"],
}


@pytest.mark.parametrize("scene", SURVIVORS)
def test_a_program_that_handles_its_signals_is_not_disturbed(program, verified, scene):
    assert run([program("handlers.c"), scene]).stdout == "ok\n"
    for collector in "purge", "heap":
        seen = verified(program("handlers.c"), scene, collector=collector)
        assert (seen.result.returncode, seen.result.stdout, seen.diagnoses) == (0, "ok\n", [])


@pytest.mark.parametrize("scene", DEATHS)
def test_a_crash_has_the_stack_of_the_bad_access(program, verified, line_of, scene):
    seen = verified(program("handlers.c"), scene)
    assert seen.result.returncode == -DEATHS[scene]
    [crash] = seen.diagnoses
    assert (crash["evidence"], crash["signal"]) == ("crash", signal.SIGSEGV)
    assert [(frame["function"], frame["line"]) for frame in crash["used"][:2]] == [
        ("touch", line_of("handlers.c", "access")),
        ("unhandled", line_of("handlers.c", "call")),
    ]
    assert crash["suspects"][0]["function"] == "touch"


def test_a_call_through_a_null_pointer_names_its_caller(program, verified, line_of):
    [crash] = verified(program("handlers.c"), "null_call").diagnoses
    first = crash["suspects"][0]
    assert (first["function"], first["line"]) == ("null_call", line_of("handlers.c", "jump"))


def test_a_signal_from_another_process_kills_and_is_no_crash(program, verified):
    seen = verified(program("handlers.c"), "sent_by_another_process")
    assert (seen.result.returncode, seen.diagnoses) == (-signal.SIGSEGV, [])


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_a_runtime_s_own_report_of_a_crash_does_not_hide_the_stack(verified, runtime):
    need(RUNTIMES[runtime][0])
    seen = verified(*RUNTIMES[runtime])
    assert "Segmentation fault" in seen.result.stderr
    [crash] = seen.diagnoses
    assert crash["signal"] == signal.SIGSEGV
    assert any(name in crash["suspects"][0]["module"] for name in ("fiddle", "_ctypes"))


def test_a_trap_in_webassembly_is_no_crash(verified):
    module = "0061736d0100000001060160017f017f030201000503010001070501016600000a0901070020002802000b"
    script = f"""
        const module = new WebAssembly.Module(Buffer.from("{module}", "hex"))
        try {{ new WebAssembly.Instance(module).exports.f(1e8) }} catch (error) {{ console.log(error.name) }}
    """
    seen = verified(need("node"), "-e", script)
    assert (seen.result.returncode, seen.result.stdout, seen.diagnoses) == (0, "RuntimeError\n", [])


def test_run_under_the_heap_shows_the_stack_of_a_crash(program, line_of):
    result = gcstress("run", "--collector", "heap", "--", program("handlers.c"), "unhandled")
    assert result.returncode == -signal.SIGSEGV
    assert f"handlers.c:{line_of('handlers.c', 'access')}: crash in touch\n" in result.stderr
    assert "at address 0x18." in result.stderr and "from unhandled (handlers.c:" in result.stderr


def test_a_stripped_program_gets_offsets_and_a_way_to_more(program):
    result = gcstress("run", "--verify", "on", "--", program("handlers.c", "-s"), "unhandled")
    assert "\nhandlers+0x" in result.stderr and "build it with -g" in " ".join(result.stderr.split())
