"""libgc collects on entry to its allocators, as often as the summary says, and unnoticed."""

import functools

import planted_cases
import pytest
from runtime_evidence import COUNTS_COLLECTIONS, Call, check_diagnosis, diagnoses, survey
from support import TESTS, compile_to, gcstress, need, need_package, report, run, stress, summary

DATA = TESTS / "runtimes" / "boehm"
KINDS = ["major", "minor", "promote", "compact", "step"]
POISON = 0xD8
EVERY_CASE = pytest.mark.parametrize("case", planted_cases.cases("boehm"))


def figures(result):
    assert result.returncode == 0, result.stdout + result.stderr
    return [int(word) for word in result.stdout.split()]


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    @functools.cache
    def build(case, fixed=False):
        return planted_cases.build(case, tmp_path_factory.mktemp("planted"), fixed)

    return build


@pytest.fixture(scope="module")
def uses(tmp_path_factory):
    """Each use ends by printing how far GC_get_gc_no has moved."""
    headers, libraries = need_package("bdw-gc")
    program = tmp_path_factory.mktemp("uses") / "uses"
    return compile_to(program, "-O2", *headers, DATA / "uses.c", *libraries)


@EVERY_CASE
def test_a_planted_bug_fails_every_time_and_only_under_stress(planted, case):
    built = planted(case)
    assert run(built.command).stdout == "ok\n"
    for _ in range(10):
        assert "is damaged" in stress(built.command, factor=1, in_=built.library).stderr


@EVERY_CASE
def test_its_fixed_twin_passes_under_every_kind(planted, case):
    built = planted(case, fixed=True)
    for kind in KINDS * 2:
        result = stress(built.command, factor=1, in_=built.library, kind=kind, summary="always")
        assert (result.returncode, result.stdout) == (0, "ok\n"), result.stderr
        assert summary(result).collector == "boehm" and summary(result).collections >= 100


@pytest.mark.parametrize(
    "case, suspect", [("boehm/hidden_pointer", "main"), ("boehm/unscanned_holder", "load_settings")]
)
def test_a_dead_object_is_trapped_at_its_first_use(planted, case, suspect, tmp_path):
    buggy, fixed = planted(case), planted(case, fixed=True)
    assert check_diagnosis(buggy, fixed, tmp_path, "unseen-pointer", suspect)["lost"]


def test_a_write_to_a_dead_object_is_a_proof(uses, tmp_path):
    result, [found] = diagnoses([uses, "written_byte"], tmp_path, "on")
    assert (result.returncode, found["class"]) == (0, "use-after-free")


@pytest.mark.parametrize("verify", ["on", "full"])
@pytest.mark.parametrize("use", ["threads", "forked", "notifier", "every_filling"])
def test_a_correct_program_gives_no_proof(uses, use, verify, tmp_path):
    result, none = diagnoses([uses, use], tmp_path, verify, per_site=100)
    assert (result.returncode, none) == (0, []), result.stderr


def test_a_hunt_learns_the_size_of_the_heap_and_who_reads_the_counters(planted, uses, tmp_path):
    found = survey(planted("boehm/hidden_pointer", fixed=True).command, tmp_path)
    assert 100 < found.live_objects < 2000 and found.traits == 0
    assert survey([uses, "plain"], tmp_path).traits == COUNTS_COLLECTIONS


@pytest.mark.parametrize(
    "use, factor, collections",
    [("plain", 1, 100), ("plain", 160, 10), ("listener", 1, 100), ("notifier", 1, 100)],
)
def test_its_own_counter_confirms_the_summary(uses, use, factor, collections):
    result = stress([uses, use], factor=factor, summary="always")
    assert figures(result) == [summary(result).collections]
    assert collections <= summary(result).collections <= collections + 1


@pytest.mark.parametrize("use", ["disabled", "manual", "unregistered", "refused"])
def test_a_collector_that_is_off_stays_off_and_its_points_are_no_collections(uses, use, tmp_path):
    assert figures(stress([uses, use], factor=1, journal=tmp_path)) == [0]
    [process] = report(tmp_path)
    assert process["collections"] == 0 and process["points"] >= 100


def test_each_caller_of_a_helper_is_a_site(uses, tmp_path):
    stress([uses, "through_a_helper"], factor=1, per_site=1, journal=tmp_path)
    [process] = report(tmp_path)
    sites = [site for site in process["sites"] if site["function"] == "helper"]
    assert [(site["visits"], site["collections"]) for site in sites] == [(100, 7), (1, 1)]


def test_a_forked_child_collects(uses):
    assert figures(stress([uses, "forked"], factor=1)) == [100, 100]


@pytest.mark.parametrize("factor", [0, 1])
def test_each_byte_counts_once(uses, factor):
    assert figures(stress([uses, "bytes"], factor=factor))


def test_dead_objects_of_any_size_are_poisoned(uses):
    assert figures(stress([uses, "dead_bytes"], factor=1))[:-1] == [POISON] * 6
    assert POISON not in figures(stress([uses, "dead_bytes"], factor=1, poison="off"))[:-1]


@pytest.mark.parametrize("journal", [False, True])
def test_stale_pointers_on_the_stack_keep_no_garbage_alive(uses, journal, tmp_path):
    assert figures(run([uses, "litter_and_collect"]))[0] > 20
    options = {"journal": tmp_path} if journal else {}
    alive, collections = figures(stress([uses, "litter_and_allocate"], factor=1, **options))
    assert alive <= 2 and collections == 1


def test_the_addresses_that_the_shim_keeps_are_no_roots(uses):
    alive, collections = figures(stress([uses, "start_mappings_and_allocate"], factor=1))
    assert alive <= 2 and collections == 1


@pytest.mark.parametrize("mode", [None, "GC_ENABLE_INCREMENTAL", "GC_FORCE_UNMAP_ON_GCOLLECT"])
def test_threads_finalizers_and_typed_objects_survive(uses, mode):
    env = {mode: 1} if mode else {}
    result = stress([uses, "threads"], env=env, factor=1, summary="always")
    assert figures(result)[0] >= summary(result).collections >= 500


def test_a_threaded_guile_program_gives_its_usual_result():
    command = [need("guile"), "--no-auto-compile", DATA / "threads.scm"]
    result = stress(command, factor=4096, summary="always")
    assert (result.returncode, result.stdout) == (0, run(command).stdout), result.stderr
    assert summary(result).collector == "boehm" and summary(result).collections >= 1000


def test_a_bug_in_an_extension_of_guile_shows_at_a_site_in_that_extension(tmp_path):
    compile_to(tmp_path / "ext.so", "-O2", "-shared", "-fPIC", DATA / "unscanned_list.c")
    command = [need("guile"), "-c", f'(load-extension "{tmp_path}/ext.so" "check_list")']
    assert run(command).returncode == 0
    stress(command, factor=1, per_site=1, in_="ext.so", journal=tmp_path / "journals")
    [process] = report(tmp_path / "journals")
    assert process["state"] != "exited"
    # Guile's finalizer thread may take the collection that either made due.
    assert {"remember", "check_list"} & {site["function"] for site in process["sites"]}


def test_the_first_place_after_an_extension_of_guile_knows_its_call(tmp_path):
    library = compile_to(tmp_path / "ext.so", "-O2", "-shared", "-fPIC", DATA / "unscanned_list.c")
    code = f'(load-extension "{library}" "check_list") (make-string 100)'
    found = survey([need("guile"), "-c", code], tmp_path, library)
    assert found.calls == {Call("check_list", 0, True)}


def test_w3m_dumps_a_page_as_usual(tmp_path):
    rows = "".join(f"<tr><td><a href='#{n}'>pier {n}</a><td><b>{n * n}</b> m" for n in range(100))
    page = tmp_path / "tides.html"
    page.write_text(f"<title>Tides</title><ul><li>high &amp; low</ul><table border>{rows}</table>")
    command, env = [need("w3m"), "-dump", page], {"HOME": tmp_path}
    result = stress(command, env=env, factor=512, summary="always")
    assert (result.returncode, result.stdout) == (0, run(command, env).stdout), result.stderr
    assert "9801" in result.stdout
    assert summary(result).collector == "boehm" and summary(result).collections >= 1000


def test_a_libgc_inside_the_executable_is_reported(tmp_path):
    static = ["-rdynamic", "-Wl,-Bstatic", *need_package("bdw-gc")[1], "-Wl,-Bdynamic"]
    source = planted_cases.PLANTED / "boehm" / "hidden_pointer" / "main.c"
    result = stress([compile_to(tmp_path / "main", source, *static)], factor=1)
    assert result.stdout == "ok\n"
    assert "libgc is linked into the executable" in result.stderr


@EVERY_CASE
def test_hunt_reduces_a_planted_bug(planted, case, tmp_path):
    result = gcstress("hunt", "--out", tmp_path, "--", *planted(case).command)
    assert result.returncode == 1, result.stdout + result.stderr
    assert "main.c:" in result.stdout
    assert gcstress("replay", tmp_path / "plan.json").returncode == 1
