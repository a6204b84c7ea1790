"""The collector for R, on Debian's version and conda-forge's."""

import re
import shutil
import sys
from pathlib import Path

import planted_cases
import pytest
from direct_binding import bind_directly
from planted_hunts import hunt_and_replay
from runtime_evidence import Call, check_diagnosis, diagnoses, survey
from support import CPU, compile_to, need, need_runtime, report, run, stress, summaries

SCRIPTS = Path(__file__).with_name("r")
AS_HUNT_RUNS = {"factor": 1, "per_site": 2, "loading": "off"}
DEAD_INTEGER = -656877352
HOOKED = {"Rf_allocVector3", "Rf_cons", "Rf_allocSExp", "Rf_NewEnvironment"}
HOOKED |= {"R_RunPendingFinalizers", "Rf_eval", "setup_Rmainloop"}
# The kind that finds each planted bug.
KINDS = {
    "r/finalized_parent": "major",
    "r/missing_protect": "minor",
    "r/missing_write_barrier": "minor",
    "r/protect_in_caller": "minor",
    "r/unpreserved_static": "major",
}
# Its class, and the function that its fix changes.
DIAGNOSES = {
    "r/finalized_parent": ("finalized-owner", "last_row"),
    "r/missing_protect": ("missing-protect", "make_bounds"),
    "r/missing_write_barrier": ("missing-barrier", "make_squares"),
    "r/protect_in_caller": ("missing-protect", "labels"),
    "r/unpreserved_static": ("unpreserved-static", "R_init_ext"),
}


@pytest.fixture(scope="module", params=["debian", "r-base-4.6"])
def rscript(request):
    return need("Rscript") if request.param == "debian" else need_runtime(request.param, "Rscript")


@pytest.fixture(scope="module")
def probe(rscript, tmp_path_factory):
    headers = planted_cases.includes(rscript, "-e", 'cat(R.home("include"))')
    library = tmp_path_factory.mktemp("probe") / "probe.so"
    return compile_to(library, "-fPIC", "-shared", *headers, SCRIPTS / "probe.c", compiler="clang")


def evaluate(rscript, *statements, **options):
    words = [word for statement in statements for word in ("-e", statement)]
    result = stress([rscript, "--vanilla", *words], summary="always", **options)
    assert result.returncode == 0, result.stderr
    return result


def summary_of_r(result):
    return max(
        (line for line in summaries(result) if line.collector == "r"), key=lambda line: line.bytes
    )


def sites_of_r(journals):
    return [site for process in report(journals) for site in process["sites"] if site["script"]]


def collections_by_gcinfo(result):
    """R's own count of all its collections, and the level of each that it announced."""
    found = re.findall(r"Garbage collection (\d+) = .* \(level (\d)\)", result.stderr)
    return int(found[-1][0]), [int(level) for _, level in found]


@pytest.mark.parametrize("case", planted_cases.cases("r"))
def test_a_planted_bug_fails_and_its_fixed_twin_passes(case, rscript, tmp_path):
    buggy = planted_cases.build(case, tmp_path / "buggy", interpreter=rscript)
    fixed = planted_cases.build(case, tmp_path / "fixed", fixed=True, interpreter=rscript)
    assert stress(buggy.command).stdout == "ok\n"
    assert stress(buggy.command, kind=KINDS[case], **AS_HUNT_RUNS).returncode != 0
    assert stress(fixed.command, kind=KINDS[case], **AS_HUNT_RUNS).stdout == "ok\n"


@pytest.mark.parametrize("case", planted_cases.cases("r"))
def test_a_planted_bug_is_proved_and_laid_to_its_function(case, rscript, tmp_path):
    buggy = planted_cases.build(case, tmp_path / "buggy", interpreter=rscript)
    fixed = planted_cases.build(case, tmp_path / "fixed", fixed=True, interpreter=rscript)
    check_diagnosis(buggy, fixed, tmp_path, *DIAGNOSES[case], kind=KINDS[case])


def diagnose(rscript, probe, call, folder, level):
    command = [rscript, "--vanilla", "-e", f'dyn.load("{probe}")', "-e", f".Call({call})"]
    return diagnoses(command, folder, level, kind="minor")[1]


def line_in_probe(text):
    lines = (SCRIPTS / "probe.c").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


@pytest.mark.parametrize("length", [3, 5000], ids=["small", "large"])
def test_a_lost_object_has_the_lines_that_made_collected_and_used_it(
    rscript, probe, length, tmp_path
):
    found = diagnose(rscript, probe, f'"join_dead_vector", {length}L', tmp_path, "full")[0]
    assert (found["class"], found["object"]["type"]) == ("missing-protect", "numeric vector")
    assert found["suspects"][0]["function"] == "join_dead_vector"
    assert [
        next(frame["line"] for frame in stack if frame["function"] == "join_dead_vector")
        for stack in (found["object"]["made"], found["lost"], found["used"])
    ] == [line_in_probe(text) for text in ("first = new_n", "second = new_n", "list2(first, s")]


@pytest.mark.parametrize("call", ['"use_dead_vector_late", 100000L', '"write_dead_vector"'])
def test_a_lost_object_is_kept_from_reuse_and_watched(rscript, probe, call, tmp_path):
    found = diagnose(rscript, probe, call, tmp_path, "on")[0]
    assert (found["class"], found["suspects"][0]["function"]) == ("missing-protect", call.split('"')[1])


def test_a_site_knows_the_call_that_it_is_in_or_follows(rscript, probe, tmp_path):
    script = tmp_path / "calls.R"
    script.write_text(
        f'dyn.load("{probe}")\n'
        "deep <- function(n) if (n > 0) deep(n - 1) else {\n"
        "    numeric(5)\n"
        "}\n"
        '{ .Call("tail_call", quote(deep(0)), globalenv()); numeric(5) }\n'
        '{ .Call("call_back", quote(deep(20))); numeric(5) }\n'
        "numeric(5)\n"
    )
    command = [rscript, "--vanilla", "-e", f"source('{script}', keep.source = TRUE)"]
    found = survey(command, tmp_path, probe, {"R_ENABLE_JIT": 0})
    assert found.calls >= {Call("tail_call", 3, False), Call("call_back", 3, False)}
    returns = {(call.function, call.line) for call in found.calls if call.has_returned}
    assert returns >= {("tail_call", 5), ("call_back", 6)} and 7 not in dict(returns).values()
    assert found.live_objects > 10000


def test_a_finalizer_runs_between_two_statements_of_a_function(rscript, tmp_path):
    library = planted_cases.build("r/finalized_parent", tmp_path, interpreter=rscript).command[-1]
    body = 'cursor <- .Call("last_row", .Call("open_table")); list(); .Call("read_row", cursor)'
    work = f'dyn.load("{library}")', f"local({{ {body} }})"
    result = evaluate(rscript, *work, journal=tmp_path / "journals", **AS_HUNT_RUNS)
    assert result.stdout == f"[1] {DEAD_INTEGER}\n"
    # last_row ends in a tail call, which returns to R itself.
    assert {site["module"] for site in sites_of_r(tmp_path / "journals")} == {None, str(library)}


@pytest.mark.parametrize(
    "kind, factor, least", [("minor", "8k", 1000), ("major", "1M", 10)], ids=["minor", "major"]
)
def test_models_joins_patterns_files_and_forks_give_their_usual_results(
    rscript, kind, factor, least
):
    command = [rscript, "--vanilla", SCRIPTS / "everyday.R"]
    stressed = stress(command, kind=kind, factor=factor, summary="always")
    assert (stressed.returncode, stressed.stdout) == (0, run(command).stdout), stressed.stderr
    assert summary_of_r(stressed).collections >= least


@pytest.mark.parametrize("kind, usual_level", [("minor", 0), ("major", 2)])
def test_the_counter_of_r_confirms_the_summary(rscript, kind, usual_level):
    work = "gcinfo(TRUE)", "x <- gc(verbose = TRUE)", "for (i in 1:12) x <- numeric(2^15)"
    env = {"R_ENABLE_JIT": 0}
    unforced, _ = collections_by_gcinfo(evaluate(rscript, *work, env=env))
    stressed = evaluate(rscript, *work, env=env, factor="256k", kind=kind)
    total, levels = collections_by_gcinfo(stressed)
    assert total - unforced == summary_of_r(stressed).collections >= 12
    assert levels.count(usual_level) >= 10


def test_each_byte_of_a_vector_counts_once(rscript, probe):
    # The most that fits in a page, the least that does not, and a vector the size of a page.
    lengths = [0, 1, 16, 17, 989, 5000]
    each = f'for (n in c{tuple(lengths)}) cat(.Call("bytes_per_vector", n), "")'
    result = evaluate(rscript, f'dyn.load("{probe}")', each)
    assert result.stdout.split() == [str(48 + 8 * length) for length in lengths]


@pytest.mark.parametrize("kind", ["minor", "major"])
def test_a_programs_own_gctorture_keeps_its_step_and_its_collections(rscript, kind):
    work = "gcinfo(TRUE)", "x <- lapply(1:3e4, list, 1)", "gctorture2(0)"
    env = {"R_GCTORTURE": 30011, "R_GCTORTURE_WAIT": 500000, "R_ENABLE_JIT": 0}
    plain = evaluate(rscript, *work, env=env)
    stressed = evaluate(rscript, *work, env=env, factor="2M", kind=kind)
    assert stressed.stdout == plain.stdout == "[1] FALSE\n[1] 30011\n"
    own = collections_by_gcinfo(stressed)[0] - summary_of_r(stressed).collections
    assert own == collections_by_gcinfo(plain)[0]


def test_gctorture_still_reads_as_off(rscript):
    result = evaluate(rscript, "print(gctorture(FALSE))", kind="minor", **AS_HUNT_RUNS)
    assert result.stdout == "[1] FALSE\n"
    assert summary_of_r(result).collections > 0


@pytest.mark.parametrize("kind", ["minor", "major"])
def test_code_at_the_edge_of_the_rules_is_left_intact(rscript, probe, kind):
    calls = 'length(.Call("nested_cells")), .Call("read_lazy_vector")'
    result = evaluate(
        rscript,
        f'dyn.load("{probe}")',
        f'cat({calls}, .Call("drop_finalized_object"), fill = TRUE)',
        'invisible(.Call("print_finalizer_counts"))',
        kind=kind,
        **AS_HUNT_RUNS,
    )
    finalized = 1 if kind == "major" else r"\d"
    assert re.fullmatch(f"3 42\n{finalized} finalized, 0 of them too early\n", result.stdout)


@pytest.mark.parametrize("kind", ["minor", "major"])
def test_dead_objects_are_poisoned_and_reused_last(rscript, probe, kind):
    work = f'dyn.load("{probe}")', 'cat(.Call("read_dead_vector"), .Call("read_dead_cell"))'
    assert evaluate(rscript, *work, kind=kind, **AS_HUNT_RUNS).stdout == f"{DEAD_INTEGER} 31"


def test_no_collection_is_claimed_while_r_has_its_collector_off(rscript, probe):
    work = f'dyn.load("{probe}")', "gcinfo(TRUE)", '.Call("read_lazy_vector")', "gc(TRUE)[0]"
    unforced, _ = collections_by_gcinfo(evaluate(rscript, *work))
    stressed = evaluate(rscript, *work, kind="minor", **AS_HUNT_RUNS)
    assert collections_by_gcinfo(stressed)[0] - unforced == summary_of_r(stressed).collections


def test_a_site_has_the_native_frame_and_the_r_call_wherever_it_runs(rscript, probe, tmp_path):
    def sites_in(folder):
        shutil.copytree(SCRIPTS, folder)
        library = shutil.copy(probe, folder)
        command = [rscript, "--vanilla", folder / "places.R", library, folder / "sourced.R"]
        options = AS_HUNT_RUNS | {"kind": "minor", "journal": folder / "journals"}
        assert stress(command, env={"R_ENABLE_JIT": 0}, cwd=folder, **options).returncode == 0
        return {(s["id"], s["function"], s["script"]) for s in sites_of_r(folder / "journals")}

    sites = sites_in(tmp_path / "one")
    assert sites == sites_in(tmp_path / "another")
    assert len(sites) < 30
    assert [function for _, function, _ in sites].count("add_label") == 3
    assert {(function, script) for _, function, script in sites} >= {
        ("R_init_probe", "dyn.load() at places.R:1"),
        ("nested_cells", ".Call() at places.R:4"),
        ("as_text", "without_source() at places.R:8"),
        ("as_text", "without_source()"),
        ("as_text", "with_source() at sourced.R:3"),
        (None, "places.R:10"),
        (None, "sourced.R:5"),
    }


def test_loading_a_package_is_loading_but_its_native_start_and_the_script_are_not(
    rscript, probe, tmp_path
):
    hook = f'setHook(packageEvent("splines", "onLoad"), function(...) dyn.load("{probe}"))'
    options = {"factor": 1, "loading": "off", "sites": "0", "journal": tmp_path}
    evaluate(rscript, hook, "library(splines)", "x <- bs(1:9)", **options)
    sites = sites_of_r(tmp_path)

    def loading(key, value):
        return {site["loading"] for site in sites if site[key] == value}

    assert loading("script", "loadNamespace()") == {True}
    assert loading("function", "R_init_probe") == {False}
    assert loading("script", "bs() at -e:3") == {False}


def test_an_unknown_version_still_collects_and_says_what_is_left_out(rscript, tmp_path):
    profile = tmp_path / "profile.R"
    profile.write_text('unlockBinding("R.version", baseenv())\nlocal(R.version$major <<- "9")\n')
    command = [rscript, "-e", "x <- lapply(1:4, function(i) numeric(2^17))"]
    options = {"factor": "1M", "kind": "minor", "summary": "always"}
    result = stress(command, env={"R_PROFILE_USER": profile}, **options)
    assert result.returncode == 0, result.stderr
    assert summary_of_r(result).collections >= 4
    assert re.search(r"internals of R 9\.\d are unknown.*ran major", summary_of_r(result).notes)


def test_r_cmd_is_stressed_through_its_wrappers(rscript, tmp_path):
    (tmp_path / "job.R").write_text("\nx <- runif(3)\n")
    command = [Path(rscript).with_name("R"), "CMD", "BATCH", "--vanilla", "job.R"]
    options = AS_HUNT_RUNS | {"kind": "minor", "journal": tmp_path / "journals"}
    assert stress(command, cwd=tmp_path, **options).returncode == 0
    sites = sites_of_r(tmp_path / "journals")
    assert "job.R:2" in [site["script"] for site in sites if site["collections"]]


@pytest.mark.skipif(CPU != "x86_64", reason="the test rewrites x86-64 code")
def test_r_is_stressed_alike_when_it_calls_itself_without_imports(tmp_path):
    home = Path(run([need("R"), "RHOME"]).stdout.strip())
    bind_directly(home / "lib" / "libR.so", tmp_path / "libR.so", HOOKED)
    *_, script, library = planted_cases.build("r/finalized_parent", tmp_path).command
    command = [home / "bin/exec/R", "--vanilla", "--no-echo", "-f", script, "--args", library]

    def outcome(folder):
        env = {"R_HOME": home, "LD_LIBRARY_PATH": folder}
        result = stress(command, env=env, summary="always", **AS_HUNT_RUNS)
        return result.returncode, summary_of_r(result).collections

    assert outcome(tmp_path) == outcome(home / "lib")
    assert outcome(tmp_path)[0] == 1


def test_r_is_stressed_when_a_host_loads_it_later():
    home = run([need("R"), "RHOME"]).stdout.strip()
    command = [sys.executable, SCRIPTS / "host.py", f"{home}/lib/libR.so"]
    result = stress(command, env={"R_HOME": home}, collector="r", factor="1M", summary="always")
    assert result.stdout == "4\n", result.stderr
    assert summary_of_r(result).collections >= 4


def test_an_rcpp_object_has_the_site_of_the_code_that_makes_it(tmp_path):
    folders = 'cat(R.home("include"), system.file("include", package = "Rcpp"), sep = "\\n")'
    headers = planted_cases.includes(need("Rscript"), "-e", folders)
    if headers[-1] == "-I" or len(headers) < 2:
        pytest.skip("Rcpp is not installed")
    words = ["-O1", "-fPIC", "-shared", *headers, SCRIPTS / "total.cpp"]
    library = compile_to(tmp_path / "total.so", *words)
    work = "library(Rcpp)", f'dyn.load("{library}")', '.Call("total", c(1, 2))'
    options = AS_HUNT_RUNS | {"kind": "minor", "journal": tmp_path / "journals"}
    assert evaluate("Rscript", *work, **options).stdout == "[1] 3\n"
    sites = [site for site in sites_of_r(tmp_path / "journals") if site["script"].endswith("-e:3")]
    assert {site["module"] for site in sites} == {None, str(library)}


def test_a_bug_shows_under_testthat_and_its_fixed_twin_passes(tmp_path):
    if run([need("Rscript"), "-e", "find.package('testthat')"]).returncode:
        pytest.skip("testthat is not installed")
    suite = shutil.copy(SCRIPTS / "test-bounds.R", tmp_path)

    def status(fixed):
        library = planted_cases.build("r/missing_protect", tmp_path / str(fixed), fixed).command[-1]
        command = ["Rscript", "-e", f'testthat::test_file("{suite}", stop_on_failure = TRUE)']
        options = AS_HUNT_RUNS | {"kind": "minor", "in_": "ext.so"}
        return stress(command, env={"EXTENSION": library}, **options).returncode

    assert status(fixed=False) != 0
    assert status(fixed=True) == 0


@pytest.mark.parametrize("case", planted_cases.cases("r"))
def test_hunt_reduces_a_planted_bug_and_replay_tells_it_from_its_fix(case, tmp_path):
    plan = hunt_and_replay(case, tmp_path)
    assert plan["kind"] == KINDS[case]
    # That case makes its call two functions deep, where Rscript keeps no line.
    where = "identical()" if case == "r/protect_in_caller" else "main.R:"
    assert all(where in site["script"] for site in plan["sites"])
