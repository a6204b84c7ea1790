"""The collector for Node, on the system's version and conda-forge's."""

import re
import shutil
from pathlib import Path

import planted_cases
import pytest
import support
from planted_hunts import hunt_and_replay
from runtime_evidence import Call, check_diagnosis, diagnoses, survey
from support import compile_to, gcstress, need, need_runtime, report, run, stress, summary

SCRIPTS = Path(__file__).with_name("node")
PACKAGES = support.RUNTIMES / "npm" / "node_modules"
DIAGNOSES = {
    "node/finalized_during_work": ("unreferenced-object", "fetch_row"),
    "node/finalized_parent": ("unreferenced-object", "last_row"),
    "node/unreferenced_buffer": ("unreferenced-object", "set_key"),
    "node/unreferenced_work": ("unreferenced-object", "checksum"),
    "node/v8_weak_cache": ("unreferenced-object", "each_byte"),
    "node/weak_reference": ("dead-weak-reference", "configure"),
    "node/write_to_dead_buffer": ("unreferenced-object", "stop"),
}


@pytest.fixture(scope="module", params=["system", "nodejs-22", "nodejs-24", "nodejs-26"])
def node(request):
    return need("node") if request.param == "system" else need_runtime(request.param, "node")


def build_addon(node, folder, *flags, source="probe.c"):
    headers = planted_cases.includes(node, "-p", planted_cases.NODE_HEADERS)
    words = ["-fPIC", "-shared", *flags, *headers, SCRIPTS / source]
    return compile_to(folder / "probe.node", *words)


@pytest.fixture(scope="module")
def probe(node, tmp_path_factory):
    return build_addon(node, tmp_path_factory.mktemp("probe"))


def evaluate(node, addon, code, *flags, **options):
    program = f'const addon = require("{addon}"); {code}'
    result = stress([node, *flags, "-e", program], summary="always", **options)
    assert result.returncode == 0, result.stderr
    return result


@pytest.mark.parametrize("case", planted_cases.cases("node"))
def test_a_planted_bug_fails_with_its_suspect_and_its_fixed_twin_passes(case, node, tmp_path):
    buggy = planted_cases.build(case, tmp_path / "buggy", interpreter=node)
    fixed = planted_cases.build(case, tmp_path / "fixed", fixed=True, interpreter=node)
    assert stress(buggy.command).stdout == "ok\n"
    result, found = diagnoses(buggy.command, tmp_path, "on")
    assert result.returncode != 0 or found
    check_diagnosis(buggy, fixed, tmp_path, *DIAGNOSES[case])


def test_bufferutil_and_lightningcss_give_their_usual_results(node):
    if not all((PACKAGES / name).exists() for name in ("bufferutil", "lightningcss")):
        pytest.skip("bufferutil and lightningcss are not installed")
    command, env = [node, SCRIPTS / "packages.js"], {"NODE_PATH": PACKAGES}
    stressed = stress(command, env=env, factor=1, per_site=2, summary="always")
    assert (stressed.returncode, stressed.stdout) == (0, run(command, env).stdout), stressed.stderr
    assert summary(stressed).collections >= 100


def test_each_worker_collects_and_one_can_be_terminated(node, probe, tmp_path):
    result = stress([node, SCRIPTS / "workers.js", probe], factor=1, journal=tmp_path)
    assert (result.returncode, result.stdout) == (0, "12\n"), result.stderr
    [process] = report(tmp_path)
    assert sum(thread["collections"] >= 4 for thread in process["threads"]) == 3


def test_the_trace_of_v8_confirms_the_summary(node, probe):
    code = "for (let i = 0; i < 9; i++) addon.makeObject()"
    result = evaluate(node, probe, code, "--trace-gc", factor=1)
    # One more as the addon loads, and one when the script has returned.
    assert summary(result).collections == 11
    assert len(re.findall("Mark-(?:Compact|sweep).*memory pressure", result.stdout)) == 11


def test_a_call_that_may_allocate_adds_64_bytes(node, probe):
    assert evaluate(node, probe, "console.log(addon.bytesPerCall())").stdout == "64\n"


def test_an_exception_passes_through_a_collection(node, probe):
    code = "try { addon.wrapResult(() => { throw 7 }) } catch (thrown) { console.log(thrown) }"
    assert evaluate(node, probe, code, factor=1, per_site=2).stdout == "7\n"


def test_a_finalizer_may_queue_work_from_inside_a_collection(node, tmp_path):
    addon = build_addon(node, tmp_path, source="work_from_finalizer.c")
    # The script's own collection must be the one that finds the garbage.
    options = {"factor": 1, "sites": "0"}
    result = evaluate(node, addon, "setImmediate(gc)", "--expose-gc", **options)
    assert result.stdout == "executed\n"


def test_a_site_has_the_native_frame_and_the_line_wherever_it_runs(node, probe, tmp_path):
    def sites_in(folder):
        folder.mkdir()
        command = [node, shutil.copy(SCRIPTS / "places.js", folder), shutil.copy(probe, folder)]
        assert stress(command, cwd=folder, factor=1, journal=folder / "journals").returncode == 0
        [process] = report(folder / "journals")
        assert not any(site["loading"] for site in process["sites"])
        return [
            (site["id"], site["function"], site["script"].removeprefix(f"{folder}/"))
            for site in process["sites"]
        ]

    sites = sites_in(tmp_path / "one")
    assert sites == sites_in(tmp_path / "another")
    assert [(function, script) for _, function, script in sites[1:]] == [
        *4 * [("wrap_result", "places.js:2")],
        ("make_object", "places.js:3"),
        *2 * [("wrap_result", "places.js:4")],
        ("make_object", "places.js:5"),
        *2 * [("wrap_result", "places.js:4")],
        ("identity", "places.js:7"),
        ("make_object", "places.js:8"),
        ("make_object", "(after the script returned)"),
    ]


def test_an_es_module_is_known_by_its_path_and_not_its_url(node, probe, tmp_path):
    module = tmp_path / "100% café.mjs"
    shutil.copy(SCRIPTS / "module.mjs", module)
    assert stress([node, module, probe], factor=1, journal=tmp_path / "journals").returncode == 0
    [process] = report(tmp_path / "journals")
    assert f"{module}:2" in [site["script"] for site in process["sites"]]


def test_an_addon_that_looks_up_node_api_is_stressed(node, tmp_path):
    addon = build_addon(node, tmp_path, "-DLOOK_UP")
    assert summary(evaluate(node, addon, "addon.makeObject()", factor=1)).collections == 3


@pytest.fixture(scope="module")
def direct(node, tmp_path_factory):
    folder = tmp_path_factory.mktemp("direct")
    return build_addon(node, folder, "-std=c++20", "-O2", source="direct.cpp")


def test_an_addon_that_calls_v8_directly_collects_as_often_as_v8_says(node, direct):
    code = "for (let i = 0; i < 3; i++) addon.pair(i)"
    result = evaluate(node, direct, code, "--trace-gc", factor=1)
    traced = re.findall("Mark-(?:Compact|sweep).*memory pressure", result.stdout)
    assert len(traced) == summary(result).collections >= 9


def test_the_calls_of_such_an_addons_initializer_are_one_site(node, direct, tmp_path):
    evaluate(node, direct, "", factor=1, sites="1", journal=tmp_path)
    [process] = report(tmp_path)
    [site] = [site for site in process["sites"] if site["script"].startswith("node:internal")]
    assert site["visits"] == 9


def test_a_tail_call_into_v8_and_the_place_after_the_script_know_their_call(node, direct, tmp_path):
    code = f'const addon = require("{direct}");\naddon.makeNothing();'
    found = survey([node, "-e", code], tmp_path, direct)
    assert found.calls == {Call("make_nothing", 2, False), Call("make_nothing", 0, True)}
    assert found.live_objects > 20000


def test_work_on_the_thread_pool_waits_until_its_arguments_can_have_died(node, direct):
    code = "addon.firstByteLater(Buffer.alloc(256, 1))"
    assert evaluate(node, direct, code, factor=1).stdout == f"{0xD8}\n"
    assert evaluate(node, direct, code).stdout == "1\n"


def test_an_addon_with_no_call_at_which_to_collect_is_named(node, tmp_path):
    addon = compile_to(tmp_path / "idle.node", "-fPIC", "-shared", SCRIPTS / "idle.c")
    line = summary(evaluate(node, addon, "", factor=1))
    assert line.collections == 0
    assert "idle.node calls V8, but no function at which it can collect" in line.notes


def test_a_host_without_v8_is_reported_and_left_alone(tmp_path):
    host = compile_to(tmp_path / "host", "-rdynamic", SCRIPTS / "without_v8.c")
    result = stress([host], factor=1)
    assert result.returncode == 0
    assert "this version of Node does not export" in result.stderr


def test_a_script_with_no_addon_does_not_look_like_a_pass():
    result = gcstress("run", "--", need("node"), "-e", "Buffer.alloc(1 << 20)")
    assert result.returncode == 125
    assert "nothing was stressed" in result.stderr


@pytest.mark.parametrize("case", planted_cases.cases("node"))
def test_hunt_reduces_a_planted_bug_and_replay_tells_it_from_its_fix(case, tmp_path):
    assert all("ext.c" in site["native"] for site in hunt_and_replay(case, tmp_path)["sites"])
