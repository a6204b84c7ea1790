"""The user's callback: set, swapped, deferred, or named by STRESS_CALLBACK."""

import pytest
from scenarios import passes, program
from support import LIBRARY, run, stress, summary


def test_swaps_never_mix_callbacks_and_stop_each_once():
    passes("callback", "swaps", 100_000)


def test_a_swap_waits_for_running_calls_and_arms_the_new_callback_first():
    passes("callback", "waits")


def test_a_swap_inside_a_callback_or_a_stop_does_not_wait():
    passes("callback", "from_inside")


def test_a_forked_child_forgets_the_calls_of_other_threads():
    passes("callback", "forked")


@pytest.mark.quick
def test_a_callback_counts_nothing_keeps_errno_and_is_not_stopped_at_exit():
    passes("callback", "invisible")


@pytest.mark.quick
def test_a_deferred_callback_runs_in_the_next_account_with_the_multiples_summed():
    passes("callback", "deferred")


def test_a_linked_program_needs_no_preload():
    assert run([program("callback"), "deferred"]).stdout == "ok\n"


def test_multiples_from_before_any_constructor_join_the_first_event():
    early = program("early", "-rdynamic")
    assert stress([early], factor=1000, callback="on_point").stdout == "10 0\n"
    assert stress([early, "own"], factor=1000).stdout == "0 8\n"


def test_a_callback_that_is_set_comes_before_the_named_one_until_it_is_cleared():
    early = program("early", "-rdynamic")
    assert stress([early, "own"], factor=1000, callback="on_point").stdout == "2 8\n"


def test_a_callback_is_loaded_from_a_library():
    library = program("early", "-shared", "-fPIC", "-DLIBRARY")
    options = {"factor": 1000, "callback": f" {library} : on_point\r", "summary": "always"}
    result = stress([program("early", "-O0")], **options)
    assert result.stdout == "10 0\n"
    assert (summary(result).collector, summary(result).bytes) == ("callback", 10000)


def test_a_bare_symbol_that_a_process_lacks_shows_only_in_its_summary():
    early = program("early", "-O0")
    quiet = stress([early], factor=1000, callback="on_point")
    assert (quiet.returncode, quiet.stdout, quiet.stderr) == (0, "", "")
    assert "-rdynamic" in summary(stress([early], callback="on_point", summary="always")).notes


@pytest.mark.parametrize("value", ["/no/such/library.so:on_point", f"{LIBRARY}:absent", "libm.so.6:"])
def test_a_callback_that_cannot_be_loaded_is_refused(value):
    result = stress(["echo", "ran"], callback=value)
    assert (result.returncode, result.stdout) == (125, "")
    assert result.stderr.count("\n") == 1 and "STRESS_CALLBACK='" in result.stderr
