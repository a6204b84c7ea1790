"""CPython under stress: its bugs show, correct programs pass, and its own counters agree."""

import json
import re
import signal
import struct
from pathlib import Path

import planted_cases
import pytest
from support import TESTS, compile_to, need, need_runtime, report, run, stress, summaries, summary

DATA = Path(__file__).with_name("python")
DEBIAN = "/usr/bin/python3.11"
VERSIONS = ["3.11", "3.12", "3.13", "3.14", "3.15"]
KINDS = ["major", "minor"]
QUIET = {"PYTHONDONTWRITEBYTECODE": 1}
# With no multiple in reach, the scripts choose where stress begins, and poison is still on.
NEVER = 1 << 60
# The other planted bugs are in reference counts, and only the verifier shows them.
NEED_COLLECTIONS = [
    "python/borrowed_across_alloc",
    "python/missing_untrack",
    "python/tracked_before_init",
]
DEAD, FRESH = "d8" * 8, "c8" * 8


def interpreter(version):
    return need(DEBIAN) if version == "3.11" else need_runtime(f"python-{version}", "python3")


@pytest.fixture(params=VERSIONS)
def python(request):
    return interpreter(request.param)


def passing(command, env=None, **options):
    result = stress(command, env=QUIET | (env or {}), summary="always", **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result


def script(python, name, *arguments, **options):
    return passing([python, "-S", DATA / name, *arguments], **({"factor": NEVER} | options))


@pytest.mark.parametrize("case", NEED_COLLECTIONS)
def test_a_planted_bug_shows_ten_times_of_ten_under_each_kind(python, case, tmp_path):
    built = planted_cases.build(case, tmp_path, interpreter=python)
    assert run(built.command, built.env).stdout == "ok\n"
    for kind in KINDS * 10:
        result = stress(built.command, env=built.env, factor=1, in_=built.library, kind=kind)
        assert result.returncode < 0, result.stderr


@pytest.mark.parametrize("case", NEED_COLLECTIONS)
def test_a_fixed_twin_passes_under_each_kind(python, case, tmp_path):
    built = planted_cases.build(case, tmp_path, fixed=True, interpreter=python)
    # Leaving the standard library out of each full collection makes them quick.
    (tmp_path / "sitecustomize.py").write_text("import gc\ngc.freeze()\n")
    for kind in KINDS:
        result = passing(built.command, built.env, factor=1, in_=built.library, kind=kind)
        assert result.stdout == "ok\n"
        assert summary(result).collections >= 200


@pytest.mark.parametrize("kind, factor", [("minor", 1), ("minor", 4096), ("major", 4096)])
def test_the_reentered_parser_of_3_11_2_shows(kind, factor):
    command = [need(DEBIAN), TESTS / "reported/python_ast_reentry.py"]
    if run([DEBIAN, "-V"]).stdout != "Python 3.11.2\n":
        pytest.skip("this Python may have the fix")
    assert run(command).stdout == "ok\n"
    result = stress(command, factor=factor, kind=kind)
    assert "AST constructor recursion depth mismatch" in result.stderr


def build_early(python, folder):
    headers = planted_cases.includes(python, "-c", planted_cases.PYTHON_HEADERS)
    compile_to(folder / "early.so", "-O1", "-fPIC", "-shared", *headers, DATA / "early.c")
    return {"PYTHONPATH": folder}


def test_collections_run_only_where_that_version_could_run_them(python, tmp_path):
    env = build_early(python, tmp_path)

    def status(function):
        code = f"import early; [], []; early.{function}(None)"
        return stress([python, "-S", "-c", code], env=env, factor=1, in_="early.so").returncode

    in_requests = python == DEBIAN
    assert status("with_text") == 0
    assert status("with_list") == (-signal.SIGSEGV if in_requests else 0)
    assert status("with_repr") == (0 if in_requests else -signal.SIGSEGV)


@pytest.mark.parametrize("version", [*VERSIONS, "3.14t"])
@pytest.mark.parametrize("kind", KINDS)
def test_pythons_own_counters_confirm_the_summary(version, kind):
    result = script(interpreter(version), "counted.py", 1024, kind=kind)
    seen = json.loads(result.stdout)
    young, middle, old = seen["stats"]
    assert young + middle + old == seen["starts"] == summary(result).collections > 250
    if kind == "major" or version == "3.14t":
        assert young == middle == 0
    else:
        assert young > 5 * middle > 0 and 20 * old < young


def test_a_visit_that_does_not_collect_leaves_no_trace_in_python(python):
    result = script(python, "counted.py", 1, sites="1")
    assert json.loads(result.stdout) == {"stats": [0, 0, 0], "starts": 0}
    assert summary(result).collections == 0


def test_gc_imported_under_stress_has_the_real_callbacks(python):
    code = (
        "import sys\nfor _ in range(3):\n"
        "    sys.modules.pop('gc', None); import gc; print(len(gc.callbacks))\n"
        "    gc.callbacks.append(lambda phase, info: None)"
    )
    assert passing([python, "-S", "-c", code], factor=1, kind="minor").stdout == "0\n1\n2\n"


def test_pythons_own_collections_go_on_while_visits_are_turned_down(python):
    code = "import gc, ctypes; kept = [[] for _ in range(50000)]"
    command = [python, "-S", "-c", f"{code}; print(gc.get_stats()[0]['collections'])"]
    plain = int(run(command).stdout)
    assert plain * 0.8 <= int(passing(command, factor=1, sites="1").stdout) <= plain * 1.2


def test_an_exception_on_its_way_outlasts_a_collection_that_is_due(python, tmp_path):
    code = "import early\ntry: early.with_error()\nexcept KeyError: print('ok')"
    env = build_early(python, tmp_path)
    assert passing([python, "-S", "-c", code], env, factor=1, in_="early.so").stdout == "ok\n"


def test_a_program_that_makes_no_container_still_collects(python):
    code = "for _ in range(100): bytes(1 << 20)"
    assert summary(passing([python, "-S", "-c", code], factor="1M")).collections >= 99


@pytest.mark.parametrize("kind", KINDS)
def test_a_finalizer_is_held_back_for_ten_collections_at_most(python, kind):
    waits = [int(wait) for wait in script(python, "held_back.py", kind=kind).stdout.split()]
    assert len(set(waits)) > 3 and max(waits) <= 10


def test_minor_collections_leave_old_garbage_its_turn(python):
    script(python, "old_garbage.py", factor=4096, kind="minor")


@pytest.mark.parametrize("version", [*VERSIONS, "3.14t"])
@pytest.mark.parametrize("poison", ["on", "off"])
def test_each_byte_counts_once(version, poison):
    result = script(interpreter(version), "bytes_once.py", poison=poison)
    assert result.stdout.split() == ["1.0"] * 18


def test_a_collector_that_the_program_turned_off_stays_off(python):
    disabled, enabled, without_threshold, with_threshold = map(
        int, script(python, "switched_off.py").stdout.split()
    )
    assert disabled == without_threshold == 0
    assert min(enabled, with_threshold) >= 200


@pytest.mark.parametrize("kind", KINDS)
def test_every_thread_and_a_forked_child_collect(python, kind):
    threads, in_child = script(python, "threads_and_fork.py", kind=kind).stdout.split()
    assert int(threads) == 4 and int(in_child) >= 200


def test_the_thread_that_forks_gets_the_childs_pending_calls_on_3_11():
    code = (
        "import os, threading\ndef fork():\n    if os.fork() == 0:\n"
        "        for _ in range(20): bytes(1 << 20)\n        os._exit(0)\n    os.wait()\n"
        "threading.Thread(target=fork).start()"
    )
    child, _ = summaries(passing([need(DEBIAN), "-S", "-c", code], factor="1M"))
    assert child.collections >= 15


@pytest.mark.parametrize("version", [*VERSIONS, "3.14t"])
def test_every_finalizer_runs_once_among_threads(version):
    result = script(interpreter(version), "busy_threads.py", factor="16K")
    assert result.stdout == "8000\n"
    assert summary(result).collections > 20
    assert ("free-threaded" in summary(result).notes) == (version == "3.14t")


@pytest.mark.parametrize("version", [*VERSIONS, "3.14t"])
def test_subinterpreters_run_and_the_summary_says_they_are_left_out(version):
    result = script(interpreter(version), "subinterpreters.py", factor="16K", kind="minor")
    assert result.stdout == "ok\n" * 3
    assert "subinterpreters are counted but not collected" in summary(result).notes


def test_fresh_and_dead_objects_hold_poison(python):
    assert script(python, "dead_memory.py").stdout.split() == [FRESH] + [DEAD] * 4
    assert DEAD not in script(python, "dead_memory.py", poison="off").stdout


@pytest.mark.parametrize("allocator", ["jemalloc", "tcmalloc", "mimalloc"])
def test_objects_hold_poison_over_any_backing_allocator(allocator):
    result = script(need(DEBIAN), "dead_memory.py", allocator=allocator)
    assert result.stdout.split() == [FRESH] + [DEAD] * 4
    assert summary(result).allocator == allocator


@pytest.mark.parametrize(
    "flags, env",
    [
        (["-X", "dev"], {}),
        (["-X", "tracemalloc"], {}),
        (["-I"], {}),
        ([], {"PYTHONMALLOC": "malloc"}),
        ([], {"PYTHONMALLOC": "pymalloc_debug"}),
    ],
    ids=str,
)
def test_any_choice_of_allocator_is_stressed(python, flags, env):
    command = [python, "-S", *flags, "-c", "for _ in range(2000): set()"]
    result = passing(command, env, factor=1, kind="minor")
    assert summary(result).collections >= 2000 and "Python" not in summary(result).notes


def test_a_visit_at_the_recursion_limit_does_no_harm(python):
    code = "def down(): set(); down()\ntry: down()\nexcept RecursionError: print('ok')"
    result = passing([python, "-S", "-c", code], factor=1, kind="minor")
    assert result.stdout == "ok\n" and len(result.stderr.splitlines()) == 1


def test_deeply_nested_containers_still_die_without_recursion(python):
    code = "import ctypes\nx = None\nfor _ in range(100000): x = [({0: x},)]\ndel x"
    passing([python, "-S", "-c", code], factor=NEVER)


def sites(command, folder, env=None, **options):
    passing(command, env, factor=1, kind="minor", per_site=2, journal=folder, **options)
    return report(folder)[0]["sites"]


@pytest.mark.parametrize("version", [*VERSIONS, "3.14t"])
def test_sites_are_the_users_lines_and_loading_is_left_alone(version, tmp_path):
    command = [interpreter(version), "-S", DATA / "sited.py"]
    found = sites(command, tmp_path / "first", loading="off")
    collected = {Path(site["script"]).name for site in found if site["collections"]}
    assert {"sited.py:9", "sited_helper.py:1", "sited_helper.py:6"} <= collected
    assert all(name.startswith("sited") for name in collected)
    loading = [site for site in found if site["loading"]]
    assert loading and not any(site["collections"] for site in loading)
    again = sites(command, tmp_path / "second", loading="off")
    # Which of an extension's calls allocate depends on the free lists, and so on the hash seed.
    first, second = ({(s["script"], s["address"]): s["id"] for s in run} for run in (found, again))
    assert all(second[place] == id for place, id in first.items() if place[0] or place in second)


def test_a_native_call_is_visited_at_a_site_that_has_long_turned_visits_down(tmp_path):
    env = build_early(need(DEBIAN), tmp_path)
    code = "import early\nfor make in [set] * 20000 + [early.with_list]: make(())"
    result = stress([DEBIAN, "-S", "-c", code], env=env, factor=1, per_site=2, kind="minor")
    assert result.returncode == -signal.SIGSEGV


def test_a_busy_site_is_visited_less_and_less_until_the_next_test(python, tmp_path):
    code = (
        "import ctypes; shim = ctypes.CDLL(None); names = [b'one', b'two']\n"
        "for name in names:\n"
        "    shim.gcstress_test_begin(name)\n"
        "    for _ in range(100000 if name == b'one' else 200): set()\n"
        "    shim.gcstress_test_end(1)"
    )

    def visits(folder, program):
        found = sites([python, "-S", "-c", program], tmp_path / folder, loading="off")
        return sum(site["visits"] for site in found if site["script"] == "<string>:4")

    first = visits("first", code.replace(", b'two'", ""))
    assert 256 < first < 3000
    assert visits("both", code) - first >= 200


def test_a_script_whose_name_is_not_utf_8_has_sites(python, tmp_path):
    path = tmp_path / "caf\udce9.py"
    path.write_text("\n\nfor _ in range(9): set()\n")
    found = sites([python, "-S", path], tmp_path / "journal", loading="off")
    assert any(site["script"].endswith(".py:3") for site in found if site["collections"])


def test_an_installed_file_has_sites_only_if_it_is_a_test(tmp_path):
    folder = tmp_path / "site-packages"
    folder.mkdir()
    for name in "plain", "test_some", "some_test":
        (folder / f"{name}.py").write_text("def run():\n    set()\n")
    code = "for name in 'plain', 'test_some', 'some_test': __import__(name).run()"
    command = [need(DEBIAN), "-S", "-c", code]
    found = sites(command, tmp_path / "journal", {"PYTHONPATH": folder}, loading="off")
    lines = {Path(site["script"] or "").name for site in found}
    assert {"test_some.py:2", "some_test.py:2"} <= lines and "plain.py:2" not in lines


def test_pytests_own_code_is_a_few_sites(tmp_path):
    (tmp_path / "test_one.py").write_text("def test_one():\n    assert [set()] == [set()]\n")
    command = [need(DEBIAN), "-m", "pytest", "-q", tmp_path / "test_one.py"]
    found = sites(command, tmp_path / "journal", loading="off", cwd=tmp_path)
    collected = [site for site in found if site["collections"]]
    assert any(site["script"].endswith("test_one.py:2") for site in collected)
    assert len(collected) < 30


def test_an_extensions_initialization_is_not_loading(python, tmp_path):
    env = build_early(python, tmp_path)
    found = sites([python, "-S", "-c", "import early"], tmp_path / "journal", env, loading="off")
    assert any(site["function"] == "PyInit_early" and site["collections"] for site in found)


@pytest.mark.parametrize("late", [False, True], ids=["linked", "loaded"])
@pytest.mark.parametrize("version", ["3.11", "3.13"])
def test_an_embedded_python_is_stressed_in_each_of_its_lives(version, late, tmp_path):
    home = Path(interpreter(version)).parents[1]
    library = next(home.glob(f"lib/**/libpython{version}.so.1.0"), None)
    if library is None:
        pytest.skip(f"libpython{version} is not installed")
    link = ["-DLATE"] if late else [library, f"-Wl,-rpath,{library.parent}"]
    program = compile_to(tmp_path / "embed", DATA / "embed.c", *link)
    code = (
        "import gc; count = lambda: sum(stats['collections'] for stats in gc.get_stats())\n"
        "before = count()\nfor _ in range(500): set()\nprint(count() - before)"
    )
    result = passing([program, code, library], {"PYTHONHOME": home}, factor=1, kind="minor")
    assert [int(count) >= 500 for count in result.stdout.split()] == [True] * 3
    assert summary(result).collector == "python" and "Python" not in summary(result).notes


def test_an_unknown_version_gets_only_public_functions(tmp_path):
    original = Path(need(DEBIAN)).read_bytes()
    symbols = run([need("objdump"), "-T", DEBIAN]).stdout
    address = int(re.search(r"^(\w+) .* Py_Version$", symbols, re.MULTILINE)[1], 16)
    span = [f"--start-address={address}", f"--stop-address={address + 8}"]
    offset = int(re.search(r"offset: (\w+)", run(["objdump", "-sF", *span, DEBIAN]).stdout)[1], 16)
    future = tmp_path / "python3"
    future.write_bytes(original[:offset] + struct.pack("Q", 0x036300F0) + original[offset + 8 :])
    future.chmod(0o755)

    result = script(future, "counted.py", 1024, kind="minor")
    assert json.loads(result.stdout)["stats"] == [0, 0, summary(result).collections]
    assert summary(result).collections > 250
    assert "Python 3.99 is an unknown version" in summary(result).notes


@pytest.mark.parametrize(
    "module, kind, factor",
    [
        ("test_json", "minor", "16K"),
        ("test_weakset", "minor", 1),
        ("test_deque", "minor", "4K"),
        ("test_generators", "minor", 1),
        ("test_struct", "minor", "4K"),
        ("test_csv", "minor", "4K"),
        ("test_contextlib", "minor", 1),
        ("test_functools", "minor", "1K"),
        ("test_heapq", "minor", "4K"),
        ("test_bisect", "major", "8K"),
    ],
)
def test_cpythons_own_tests_pass(module, kind, factor, tmp_path):
    if run([need(DEBIAN), "-c", "import test.test_heapq"]).returncode:
        pytest.skip("libpython3.11-testsuite is not installed")
    # Some of them check that a child writes nothing to stderr, so there is no summary.
    command = [DEBIAN, "-m", "unittest", f"test.{module}"]
    result = stress(command, env=QUIET, cwd=tmp_path, factor=factor, kind=kind, journal=tmp_path)
    assert result.returncode == 0, result.stderr
    assert report(tmp_path)[0]["collections"] >= 1000
