"""Lua and LuaJIT collect at their own checks, as often as the summary says, and unnoticed."""

import functools
from pathlib import Path

import planted_cases
import pytest
from runtime_evidence import MEASURES_MEMORY, Call, check_diagnosis, diagnoses, survey
from support import (
    LIBRARY,
    TESTS,
    compile_to,
    gcstress,
    need,
    need_package,
    report,
    run,
    stress,
    summary,
)

DATA = TESTS / "runtimes" / "lua"
LUAS = ["lua5.1", "lua5.3", "lua5.4", "lua5.5", "luajit"]
LIBRARIES = {name: f"lib{name}.so.0" for name in LUAS} | {"luajit": "libluajit-5.1.so.2"}
KINDS = ["major", "minor", "promote", "compact", "step", "emergency"]
POISON = 0xD8
EVERY_LUA = pytest.mark.parametrize("lua", LUAS)
ON_MALLOC = pytest.mark.parametrize("lua", [lua for lua in LUAS if lua != "luajit"])
FROM_5_3 = ["lua5.3", "lua5.4", "lua5.5"]
EMERGENCY_CASE = "lua/emergency_collection"
EVERY_CASE = pytest.mark.parametrize(
    "case, lua",
    [
        (case, lua)
        for case in planted_cases.cases("lua")
        for lua in (FROM_5_3 if case == EMERGENCY_CASE else LUAS)
    ],
)
DIAGNOSES = {
    EMERGENCY_CASE: ("unanchored-object", "codes"),
    "lua/finalized_parent": ("finalized-owner", "cursor"),
    "lua/unanchored_string": ("unanchored-object", "pieces"),
    "lua/unanchored_userdata": ("unanchored-object", "reset"),
}


def kind_for(case):
    return "emergency" if case == EMERGENCY_CASE else "major"


def script(lua, name, *arguments, runner=stress, **options):
    command = [planted_cases.find_lua(lua)[0], DATA / name, *arguments]
    return runner(command, env={"LUA_PATH": f"{DATA}/?.lua"}, **options)


def figures(result):
    assert result.returncode == 0, result.stdout + result.stderr
    return [int(word) for word in result.stdout.split()]


def sites_in(journals):
    [process] = report(journals)
    return process["sites"]


def line_of(site, name):
    file, _, line = (site["script"] or "").rpartition(":")
    return int(line) if Path(file).name == name else None


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    @functools.cache
    def build(case, lua, fixed=False):
        return planted_cases.build(case, tmp_path_factory.mktemp("planted"), fixed, lua)

    return build


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    """The command of host.c, with Lua linked, inside the executable, or loaded later."""

    @functools.cache
    def build(lua, how="linked"):
        out = tmp_path_factory.mktemp("host")
        _, headers, libraries = planted_cases.find_lua(lua)
        source = [*headers, DATA / "host.c"]
        if how == "loaded":
            library = compile_to(out / "host.so", "-shared", "-fPIC", *source, *libraries)
            return [compile_to(out / "loader", DATA / "loader.c"), library]
        if how != "linked":
            if lua == "lua5.5":
                pytest.skip("conda-forge has no static library of Lua")
            fixed = ["-no-pie"] if how == "static at a fixed address" else []
            libraries = [*fixed, "-rdynamic", "-Wl,-Bstatic", *libraries, "-Wl,-Bdynamic", "-lm"]
        return [compile_to(out / "host", *source, *libraries)]

    return build


@EVERY_CASE
def test_a_planted_bug_fails_every_time_and_only_under_stress(planted, case, lua):
    built = planted(case, lua)
    assert run(built.command, built.env).stdout == "ok\n"
    options = {"factor": 1, "in_": built.library, "kind": kind_for(case)}
    for _ in range(10):
        assert stress(built.command, env=built.env, **options).returncode != 0


@EVERY_CASE
def test_its_fixed_twin_passes_under_every_kind(planted, case, lua):
    built = planted(case, lua, fixed=True)
    for kind in KINDS * 2:
        options = {"factor": 1, "in_": built.library, "kind": kind, "summary": "always"}
        result = stress(built.command, env=built.env, **options)
        assert (result.returncode, result.stdout) == (0, "ok\n"), result.stderr
        assert summary(result).collector == "lua" and summary(result).collections > 100


@EVERY_CASE
def test_the_function_that_kept_the_pointer_is_the_first_suspect(planted, case, lua, tmp_path):
    buggy, fixed = planted(case, lua), planted(case, lua, fixed=True)
    found = check_diagnosis(buggy, fixed, tmp_path, *DIAGNOSES[case], kind=kind_for(case))
    assert found["lost"]
    if case == "lua/unanchored_userdata":
        assert (found["object"]["type"], found["holder"]["field"]) == ("userdata", "total")


@EVERY_LUA
@pytest.mark.parametrize("verify", ["on", "full"])
def test_a_write_to_a_dead_object_is_a_proof_and_a_correct_program_gives_none(
    host, lua, verify, tmp_path
):
    _, [found] = diagnoses([*host(lua), "written_byte"], tmp_path, verify)
    assert found["class"] == ("use-after-free" if verify == "on" else "unanchored-object")
    correct = [planted_cases.find_lua(lua)[0], DATA / "correct.lua"]
    for command in correct, [*host(lua), "states"]:
        result, none = diagnoses(command, tmp_path, verify, {"LUA_PATH": f"{DATA}/?.lua"})
        assert (result.returncode, none) == (0, []), result.stderr


@EVERY_LUA
def test_a_site_knows_the_call_of_an_extension_that_it_lies_in_or_follows(lua, tmp_path):
    program, headers, _ = planted_cases.find_lua(lua)
    flags, env = ["-O2", "-shared", "-fPIC", *headers], {"LUA_CPATH": f"{tmp_path}/?.so"}
    library = compile_to(tmp_path / "calls.so", *flags, DATA / "calls.c")
    found = survey([program, DATA / "calls.lua"], tmp_path, library, env)
    assert {call for call in found.calls if call.line > 1} >= {
        Call("call_back", 4, False),
        Call("call_back", 6, True),
        Call("fail", 8, False),
        Call("peek", 12, True),
    }
    assert not {call.line for call in found.calls} & {7, 13}


@EVERY_LUA
def test_a_hunt_learns_the_size_of_the_heap_and_who_measures_it(lua, tmp_path):
    def survey_of(code):
        return survey([planted_cases.find_lua(lua)[0], "-e", code], tmp_path)

    large = survey_of("local all = {} for i = 1, 20000 do all[i] = {} end collectgarbage()")
    assert 15000 < large.live_objects < 40000 and large.traits == 0
    small = survey_of("collectgarbage 'count'")
    assert small.live_objects < 2000 and small.traits == MEASURES_MEMORY


@EVERY_LUA
def test_slices_find_a_bug_that_full_collections_hide(lua):
    assert script(lua, "between_slices.lua", runner=run).stdout == "ok\n"
    assert script(lua, "between_slices.lua", factor=1).stdout == "ok\n"
    assert "closed while in use" in script(lua, "between_slices.lua", factor=1, kind="step").stderr


def release_of(lua):
    words = run([planted_cases.find_lua(lua)[0], "-v"]).stdout.split()
    return tuple(int(number) for number in words[1].split("."))


@pytest.mark.parametrize("lua", FROM_5_3)
def test_four_seeds_take_a_line_that_runs_once_through_every_phase(lua):
    options = {"factor": 1, "per_site": 2, "loading": "off"}
    assert script(lua, "missing_barrier.lua", **options).stdout == "ok\n"
    results = [
        script(lua, "missing_barrier.lua", kind="step", seed=seed, **options)
        for seed in range(1, 5)
    ]
    has_bug = release_of(lua) <= (5, 4, 8)
    assert sum(result.returncode != 0 for result in results) == has_bug


@pytest.mark.parametrize("lua", ["lua5.4", "lua5.5"])
def test_an_emergency_collection_runs_while_a_script_grows_a_table(lua):
    assert script(lua, "weak_handler.lua", factor=1).stdout == "ok\n"
    result = script(lua, "weak_handler.lua", factor=1, kind="emergency")
    assert (result.returncode != 0) == (release_of(lua) <= (5, 4, 7))


@pytest.mark.parametrize("lua", FROM_5_3)
@pytest.mark.parametrize("kind", ["major", "step", "emergency"])
def test_buffers_stacks_and_varargs_grow_unharmed(lua, kind):
    result = script(lua, "growth.lua", factor=1, per_site=50, kind=kind)
    assert (result.returncode, result.stdout) == (0, "ok\n"), result.stderr


def test_a_large_object_does_not_make_the_next_slice_large():
    result = script("lua5.4", "between_slices.lua", "x" * 4000, factor=1, kind="step")
    assert "closed while in use" in result.stderr


@pytest.mark.parametrize("lua", FROM_5_3)
def test_small_slices_keep_up_with_large_garbage(lua):
    assert figures(script(lua, "large_garbage.lua", factor=1, kind="step"))[0] < 40


@EVERY_LUA
@pytest.mark.parametrize("kind", ["major", "step", "emergency"])
@pytest.mark.parametrize("sites", [False, True])
def test_coroutines_finalizers_and_weak_tables_give_their_usual_results(lua, kind, sites, tmp_path):
    plain = script(lua, "correct.lua", runner=run)
    options = {"journal": tmp_path} if sites else {}
    result = script(lua, "correct.lua", factor=1, kind=kind, summary="always", **options)
    assert (result.returncode, result.stdout) == (0, plain.stdout), result.stderr
    assert summary(result).collections >= 1000


@EVERY_LUA
@pytest.mark.parametrize("place", ["main", "coroutine", "library"])
@pytest.mark.parametrize("sites", [False, True])
def test_a_finalizer_confirms_the_summary(lua, place, sites, tmp_path):
    assert figures(script(lua, "cycles.lua", place, runner=run)) == [0]
    options = {"factor": 4096, "from": "5M", "summary": "always"}
    options |= {"journal": tmp_path} if sites else {}

    def count(name):
        result = script(lua, "cycles.lua", name, **options)
        return figures(result)[0], summary(result).collections

    cycles, claimed = count(place)
    # What the script does before it starts to count.
    _, earlier = count("nowhere")
    assert cycles > 100
    assert abs(claimed - earlier - cycles) <= 2


@EVERY_LUA
@pytest.mark.parametrize("kind", ["major", "step"])
def test_a_stopped_collector_stays_stopped_and_its_points_are_no_collections(lua, kind, tmp_path):
    result = script(lua, "cycles.lua", "stopped", factor=1, kind=kind, journal=tmp_path)
    assert figures(result) == [0]
    [process] = report(tmp_path)
    assert process["points"] - process["collections"] >= 20000


@EVERY_LUA
@pytest.mark.parametrize("kind", ["major", "step"])
def test_a_program_keeps_its_hooks_and_its_settings(lua, kind, tmp_path):
    plain = script(lua, "controls.lua", runner=run)
    result = script(lua, "controls.lua", factor=1, kind=kind, journal=tmp_path, summary="always")
    assert (result.returncode, result.stdout) == (0, plain.stdout), result.stderr
    assert summary(result).collections > 1200


@EVERY_LUA
def test_each_line_is_a_site_whichever_others_collect(lua, tmp_path):
    lines = (DATA / "lines.lua").read_text().splitlines()
    marked = {number for number, line in enumerate(lines, 1) if line.endswith("-- site")}
    visited = []
    for name, options in ("all", {}), ("none", {"sites": "1"}):
        script(lua, "lines.lua", factor=1, journal=tmp_path / name, **options)
        sites = sites_in(tmp_path / name)
        visited.append({site["id"] for site in sites if line_of(site, "lines.lua") in marked})
        assert {line_of(site, "lines.lua") for site in sites} >= marked
        assert not {line_of(site, "lines.lua") for site in sites} & {2, 3, 6, 7, 8}
    assert visited[0] == visited[1]


@EVERY_LUA
def test_a_site_in_an_extension_has_its_function_and_the_calling_line(planted, lua, tmp_path):
    built = planted("lua/unanchored_string", lua, fixed=True)
    stress(built.command, env=built.env, factor=1, per_site=1, journal=tmp_path)
    inside = [site for site in sites_in(tmp_path) if site["function"] == "pieces"]
    source = (planted_cases.PLANTED / "lua/unanchored_string/ext.c").read_text().splitlines()
    calls = "".join(source[site["line"] - 1] for site in inside)
    assert all(name in calls for name in ("lua_concat", "lua_newtable", "lua_pushlstring"))
    assert {line_of(site, "main.lua") for site in inside} == {8}


@EVERY_LUA
def test_loading_off_skips_boot_and_modules_but_not_an_extension_that_opens(planted, lua, tmp_path):
    built = planted("lua/unanchored_string", lua, fixed=True)
    command = [built.command[0], "-e", 'require "lines" require "ext"']
    env = built.env | {"LUA_PATH": f"{DATA}/?.lua"}
    stress(command, env=env, factor=1, loading="off", journal=tmp_path)
    collected = [site for site in sites_in(tmp_path) if site["collections"]]
    assert all(site["script"] for site in collected)
    assert "luaopen_ext" in {site["function"] for site in collected}
    assert not {line_of(site, "lines.lua") for site in collected} & {4, 5, 10, 13}


@EVERY_LUA
@pytest.mark.parametrize("how", ["linked", "loaded", "static", "static at a fixed address"])
def test_every_embedded_state_collects(host, lua, how):
    assert max(figures(run([*host(lua, how), "states"]))) == 0
    result = stress([*host(lua, how), "states"], factor=1, summary="always")
    cycles = figures(result)
    assert len(cycles) == (4 if how == "loaded" else 2)
    assert min(cycles) >= 199 and summary(result).collections >= sum(cycles)
    assert "Lua" not in summary(result).notes


@EVERY_LUA
def test_a_library_known_only_through_dlsym_collects(lua, tmp_path):
    prefix = Path(planted_cases.find_lua(lua)[0]).parents[1]
    library = prefix / "lib" / "liblua.so" if lua == "lua5.5" else LIBRARIES[lua]
    program = compile_to(tmp_path / "by_dlsym", DATA / "by_dlsym.c")
    command = [program, library, "for i = 1, 300 do KEPT = {} end"]
    result = stress(command, factor=1, summary="always")
    assert result.returncode == 0
    assert summary(result).collector == "lua" and summary(result).collections >= 299


@EVERY_LUA
def test_states_on_several_threads_collect(host, lua):
    cycles = figures(stress([*host(lua), "threads"], factor=1))
    # Any thread may take the collection that another made due.
    assert len(cycles) == 6 and min(cycles) >= 100


@EVERY_LUA
@pytest.mark.parametrize("use", ["forked", "replaced_allocator"])
def test_a_state_goes_on_collecting_after_a_change(host, lua, use):
    assert min(figures(stress([*host(lua), use], factor=1))) >= 199


@EVERY_LUA
def test_closed_states_leave_nothing_behind(host, lua):
    pages, cycles = figures(stress([*host(lua), "many_states"], factor=1))
    assert pages < 500 and cycles >= 199


@EVERY_LUA
@pytest.mark.parametrize("factor", [0, 1])
def test_each_byte_counts_once(host, lua, factor):
    counted, requested = figures(stress([*host(lua), "bytes"], factor=factor))
    assert counted == requested > 2**20


def test_luajit_frees_a_buffer_that_only_a_pointer_of_its_ffi_refers_to():
    assert figures(script("luajit", "unanchored_buffer.lua", runner=run)) == [1]
    assert figures(script("luajit", "unanchored_buffer.lua", factor=1)) != [1]


def test_the_arena_of_luajit_is_on_the_clock():
    result = script("luajit", "cycles.lua", "nowhere", summary="always")
    assert summary(result).bytes > 2**22


@EVERY_LUA
def test_dead_objects_are_poisoned_under_any_allocator(host, lua):
    assert figures(stress([*host(lua), "dead_byte"], factor=1)) == [POISON]
    assert figures(stress([*host(lua), "dead_byte"], factor=1, poison="off")) == [1]


@ON_MALLOC
def test_an_expected_value_does_not_take_the_block_of_the_dead_one(host, lua):
    assert figures(stress([*host(lua), "byte_before_its_equal"], factor="1G")) == [POISON]


@ON_MALLOC
def test_a_write_to_a_dead_object_does_not_outlast_the_next_collection(host, lua):
    assert figures(stress([*host(lua), "written_byte"], factor=1)) == [POISON]


@EVERY_LUA
def test_a_new_site_gets_a_whole_collection_after_a_busy_one(host, lua):
    command = [*host(lua), "dead_byte_late"]
    assert figures(stress(command, factor=1, per_site=1, loading="off")) == [POISON]


@EVERY_LUA
def test_a_string_dies_before_the_call_that_copies_it(host, lua):
    assert figures(run([*host(lua), "copied_byte"])) == [1]
    assert figures(stress([*host(lua), "copied_byte"], factor=1)) == [POISON]


@EVERY_LUA
def test_a_coroutine_resumed_from_c_has_its_lines(host, lua, tmp_path):
    assert stress([*host(lua), "resumed"], factor=1, journal=tmp_path).returncode == 0
    assert 3 in {line_of(site, "resumed.lua") for site in sites_in(tmp_path)}


def test_a_second_version_in_the_process_runs_unharmed_and_is_reported(host):
    loader, library = host("lua5.3", "loaded")
    env = {"LD_PRELOAD": f"{LIBRARY} {LIBRARIES['lua5.4']}"}
    need_package("lua5.4")
    result = stress([loader, library, "states"], env=env, factor=1, summary="always")
    assert figures(result) == [0] * 4
    assert "several copies of Lua" in summary(result).notes


def test_an_unknown_version_is_left_alone_and_reported():
    result = stress([need("lua5.2"), "cycles.lua", "main"], cwd=DATA, factor=1)
    assert figures(result) == [0]
    assert "this version of Lua is unknown" in result.stderr


@EVERY_CASE
def test_hunt_reduces_a_planted_bug(planted, case, lua, tmp_path):
    built = planted(case, lua)
    result = gcstress("hunt", "--out", tmp_path, "--", *built.command, env=built.env)
    assert result.returncode == 1, result.stdout + result.stderr
    assert "main.lua:" in result.stdout
    assert gcstress("replay", tmp_path / "plan.json", env=built.env).returncode == 1
