"""CPython's verifier proves each kind of bug, names the function to fix, and spares correct code."""

import functools
import signal

import planted_cases
import pytest
from runtime_evidence import Call, diagnoses, survey
from support import TESTS, compile_to, need, need_runtime, run

DATA = TESTS / "runtimes" / "python"
DEBIAN = "/usr/bin/python3.11"
PLANTED = {
    "python/borrowed_across_alloc": ("dead-borrow", "first_with"),
    "python/extra_decref": ("extra-release", "call_and_drop"),
    "python/missing_incref": ("missing-reference", "first"),
    "python/missing_untrack": ("missing-untrack", "holder_dealloc"),
    "python/tracked_before_init": ("tracked-too-early", "make_bag"),
    "python/visited_twice": ("unowned-visit", "editor_traverse"),
}
# The item never dies, and other calls come before and after the one that is at fault.
AMONG_OTHERS = """import counts, os
def test():
    item = "item " * counts.innocent(0).count("n")
    holders = [item] * 9
    counts.innocent(item)
    {call}
    for _ in range(5):
        counts.innocent(item), set(), []
    print("ok", flush=True)
    os._exit(0)
test()
"""
CALLS = {
    "counts.stolen(item)": ("missing-reference", "stolen"),
    "counts.innocent(counts.identity(item))": ("missing-reference", "identity"),
    "counts.release_values({1: item})": ("missing-reference", "release_values"),
    "pair = counts.store(item); set(), []; set(), []; del pair": ("missing-reference", "store"),
    "pair = counts.borrow(item); set(), []; set(), []; del pair": ("unowned-visit", "pair_traverse"),
}


@pytest.fixture(scope="module", params=["3.11", "3.12", "3.13", "3.14", "3.15"])
def python(request):
    if request.param == "3.11":
        return need(DEBIAN)
    return need_runtime(f"python-{request.param}", "python3")


@pytest.fixture(scope="module")
def counts(python, tmp_path_factory):
    """Gives the path of the extension, as it is or fixed."""
    headers = planted_cases.includes(python, "-c", planted_cases.PYTHON_HEADERS)

    @functools.cache
    def build(*flags):
        library = tmp_path_factory.mktemp("counts") / "counts.so"
        return compile_to(library, "-O2", "-fPIC", "-shared", *flags, *headers, DATA / "counts.c")

    return build


def verify(python, library, code, folder, level="full"):
    command, env = [python, "-S", "-c", code], {"PYTHONPATH": library.parent}
    return diagnoses(command, folder, level, env, sites="1")


def verdict(found):
    return found["class"], found["suspects"][0]["function"]


@pytest.mark.parametrize("case", planted_cases.cases("python"))
def test_a_planted_bug_is_proved_and_laid_to_its_function(python, case, tmp_path):
    buggy = planted_cases.build(case, tmp_path / "buggy", interpreter=python)
    fixed = planted_cases.build(case, tmp_path / "fixed", fixed=True, interpreter=python)
    assert diagnoses(buggy.command, tmp_path, "on", buggy.env, kind="minor")[1]
    _, [found, *_] = diagnoses(buggy.command, tmp_path, env=buggy.env, kind="minor")
    assert verdict(found) == PLANTED[case]
    result, none = diagnoses(fixed.command, tmp_path, env=fixed.env, kind="minor")
    assert (result.stdout, none) == ("ok\n", [])


@pytest.mark.parametrize("call", CALLS, ids=[function for _, function in CALLS.values()])
def test_a_short_count_is_proved_while_its_object_lives(python, counts, call, tmp_path):
    code = AMONG_OTHERS.format(call=call)
    result, [found] = verify(python, counts(), code, tmp_path)
    assert (result.stdout, verdict(found)) == ("ok\n", CALLS[call])
    assert found["object"]["type"] == "str"
    assert verify(python, counts(), code, tmp_path, "on")[1]


def test_counts_that_are_right_prove_nothing(python, counts, tmp_path):
    call = "; ".join([*CALLS, "counts.hide(item); set(); kept = counts.give_back(item)"])
    result, none = verify(python, counts("-DFIXED"), AMONG_OTHERS.format(call=call), tmp_path)
    assert (result.stdout, none) == ("ok\n", [])


def test_an_immortal_object_has_no_count_to_lose(python, counts, tmp_path):
    if python == DEBIAN:
        pytest.skip("3.11 has no immortal objects")
    call = "kept = [counts.stolen(None) for _ in range(9)], counts.identity(7)"
    result, none = verify(python, counts(), AMONG_OTHERS.format(call=call), tmp_path)
    assert (result.stdout, none) == ("ok\n", [])


def test_the_release_of_a_dead_object_traps(python, counts, tmp_path):
    code = "import counts, sys\nkept = counts.stolen(bytes(len(sys.argv) * 50)); del kept"
    assert run([python, "-S", "-c", code], {"PYTHONPATH": counts().parent}).stdout == ""
    for level in "on", "full":
        _, [found, *_] = verify(python, counts(), code, tmp_path, level)
        assert (found["object"]["type"], *verdict(found)) == ("bytes", "missing-reference", "stolen")


def test_a_block_is_neither_written_nor_freed_once_it_is_dead(python, counts, tmp_path):
    _, [found] = verify(python, counts(), "import counts; counts.write_after_free()", tmp_path, "on")
    assert found["class"] == "use-after-free"
    result, found = verify(python, counts(), "import counts; counts.free_twice()", tmp_path, "on")
    assert (result.returncode, verdict(found[0])) == (-signal.SIGABRT, ("double-free", "free_twice"))


def test_the_standard_library_proves_nothing(python, tmp_path):
    focus = "_asyncio*,_ctypes*,_decimal*,_elementtree*,_json*,_pickle*,_sqlite3*"
    result, none = diagnoses([python, DATA / "everyday.py"], tmp_path, kind="minor", focus=focus)
    assert (result.stdout, none) == ("ok\n", [])


def test_a_site_knows_the_call_that_it_is_in_or_follows(python, counts, tmp_path):
    code = (
        "import counts\n"
        "def make(): return set(), set()\n"
        "def deep(n=30): return list(map(deep, [n - 1])) if n else (\n"
        "    set(), set())\n"
        "counts.tail_call(make); set()\n"
        "counts.call_back(deep); set()\n"
        "set(), set()\n"
    )
    found = survey([python, "-S", "-c", code], tmp_path, counts(), {"PYTHONPATH": counts().parent})
    assert found.calls >= {
        Call("tail_call", 2, False),
        Call("tail_call", 5, True),
        Call("call_back", 4, False),
        Call("call_back", 6, True),
    }
    assert 7 not in {call.line for call in found.calls}
    assert 1000 < found.live_objects < 20000
