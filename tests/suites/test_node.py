"""node:test and mocha."""

import pytest
from suites import MEASURES_MEMORY, MOCHA, MOCHA_12, SHOPS, Run, check_out, interpreter
from support import need, run


@pytest.fixture
def folder(tmp_path):
    return check_out("node", tmp_path / "suite")


@pytest.mark.parametrize(
    "version, runner, flags",
    [
        (None, None, ["--test"]),
        ("nodejs-26", None, ["--test", "--test-isolation=none"]),
        (None, MOCHA, ["--parallel", "--jobs=2", "--timeout=0"]),
        (None, MOCHA_12, ["--retries=1", "--timeout=0"]),
    ],
)
def test_edges(folder, version, runner, flags):
    def name(*titles):
        return "edges.js: " + (" " if runner else " > ").join(titles)

    command = [interpreter("node", version), *([need(runner)] if runner else []), *flags, "edges.js"]
    whole = Run(folder, command)
    assert whole.failed.pop(name("Edges", "throws")).endswith("edges.js:10: raw \xdb".encode())
    assert b"torn" in whole.failed.pop(name("Torn", "teardown"))
    assert b"no database" in whole.failed.pop(name("Unready", "query"))
    assert b"no broom" in whole.failed.pop(name("Untidy", "sweep"))
    assert not whole.failed and whole.passed >= {name("Edges", "skip"), name("Edges", "twin (2)")}
    assert whole.traits == {name("Edges", "memory"): MEASURES_MEMORY} and not whole.outside_traits

    (folder / "set-up").unlink()
    part = Run(folder, command, only=whole.named(name("Edges", "twin (2)")))
    assert (part.status, part.names) == (0, [name("Edges", "twin (2)")]), part.output
    assert (folder / "set-up").read_text() == "ran\n"


def test_tests_that_run_at_once_keep_their_own_results(folder):
    name = "concurrent.mjs: At once > {}".format
    seen = Run(folder, [interpreter("node"), "concurrent.mjs"])
    assert seen.passed == {name("second")} and len(seen.names) == 3
    assert b"early" in seen.failed[name("first")] and b"deep" in seen.failed[name("third")]


def test_a_script_with_no_runner_has_traits_and_sees_no_difference(folder):
    script = """
        console.log(Object.keys(globalThis), process.execArgv, process.env.NODE_OPTIONS);
        console.log(Object.keys(process.memoryUsage()), process.memoryUsage.name);
        throw new Error("with its stack");
    """
    (folder / "main.js").write_text(script)
    command = [interpreter("node"), "main.js"]
    seen, plain = Run(folder, command), run(command, cwd=folder)
    assert seen.outside_traits == {MEASURES_MEMORY} and seen.output == plain.stdout + plain.stderr


def test_tests_are_reported_under_npm_test(tmp_path):
    folder = check_out("node", tmp_path / "suite", interpreter("node"))
    seen = Run(folder, [need("npm"), "test", "--no-update-notifier"], env={"RED": 0})
    assert (seen.status, seen.passed) == (0, SHOPS["node:test"].tests), seen.output
    assert not seen.outside_traits
