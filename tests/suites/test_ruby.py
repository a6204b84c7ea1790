"""minitest, test-unit and RSpec."""

import pytest
from suites import (
    COUNTS_COLLECTIONS,
    ENDS_STRESS,
    MEASURES_MEMORY,
    SHOPS,
    Run,
    check_out,
    interpreter,
)
from support import need, report, run


@pytest.fixture
def folder(tmp_path):
    return check_out("ruby", tmp_path / "suite")


@pytest.fixture
def shop(tmp_path):
    return check_out("ruby", tmp_path / "suite", interpreter("ruby"))


def assert_edges(folder, command, name):
    """Checks what the three files of edge cases have in common, and returns their run."""
    whole = Run(folder, command)
    assert b"raw \xdb\xdb" in whole.failed.pop(name("bytes")), whole.output
    assert b"_edges.rb:" in whole.failed[name("teardown")]
    assert b"torn" in whole.failed.pop(name("teardown"))
    assert name("skip") in whole.passed

    (folder / "set-up").unlink()
    assert Run(folder, command, only=whole.named(name("skip"))).status == 0
    assert len((folder / "set-up").read_text().splitlines()) == 1
    return whole


def test_minitest_edges(folder):
    command = [interpreter("ruby"), "-w", folder / "minitest_edges.rb"]
    whole = assert_edges(folder, command, "Edges#test_{}".format)
    assert not whole.failed
    assert whole.traits == {"Edges#test_memory": MEASURES_MEMORY}
    assert sorted(name for name in whole.names if not name.startswith("Edges")) == [
        "Twin (2)#test_0001_is",
        "Twin (2)#test_0002_names #<Object:0x...> in minitest_edges.rb",
        "Twin#test_0001_is",
    ]

    suites = ["Edges#test_inner_suite", "Edges#test_child_suite"]
    part = Run(folder, command, only=whole.named(*suites))
    assert (part.status, part.passed) == (0, set(suites)), part.output


@pytest.mark.parametrize("version", [None, "ruby-4.0"])
def test_test_unit_edges(folder, version):
    command = [interpreter("ruby", version), "-w", "test_unit_edges.rb"]
    whole = assert_edges(folder, command, "Edges#test_{}".format)
    assert list(whole.failed) == ["Edges::unready#test_query"]
    assert b"no database" in whole.failed["Edges::unready#test_query"]
    assert {"Edges#test_pending", "Edges#test_data[one]", "Edges#test_data[two]"} <= whole.passed


def test_rspec_edges(folder):
    whole = assert_edges(folder, [need("rspec"), "rspec_edges.rb"], "Edges {}".format)
    assert b"no database" in whole.failed.pop("Edges unready query")
    assert b"no broom" in whole.failed.pop("Edges untidy sweep")
    assert not whole.failed
    assert whole.passed >= {
        "Edges pending",
        "Edges twin",
        "Edges twin (2)",
        "Edges names #<Object:0x...> in rspec_edges.rb",
        "Edges (rspec_edges.rb:12)",
    }


def test_the_files_of_a_minitest_task_come_in_one_order_under_rake_and_bundler(folder):
    if run([need("bundle"), "install", "--local"], cwd=folder).returncode != 0:
        pytest.skip("rake or minitest is not installed")
    for n in range(12):
        (folder / f"part_{n}.rb").write_text(f"class Part{n} < Minitest::Test; def test_it; end; end")
    command, env = ["bundle", "exec", "rake", "test"], {"FILES": "part_*.rb"}
    first, second = Run(folder, command, env=env), Run(folder, command, env=env)
    assert len(first.names) == 12 and first.names == second.names, first.output


@pytest.mark.parametrize("runner", ["minitest", "rspec"])
def test_a_seed_that_the_user_gives_is_kept(shop, runner):
    command = SHOPS[runner].command(interpreter("ruby"))
    pinned, own = Run(shop, command), Run(shop, [*command, "--seed", "77"])
    assert "seed 77" in own.output and own.names != pinned.names


@pytest.mark.parametrize(
    "runner, version, more, env",
    [
        ("minitest", None, [], {"PARALLEL": 1, "MT_CPU": 3}),
        ("test-unit", "ruby-4.0", ["--parallel=thread"], {}),
    ],
)
def test_tests_on_threads_are_told_apart(tmp_path, runner, version, more, env):
    suite, program = SHOPS[runner], interpreter("ruby", version)
    whole = Run(check_out("ruby", tmp_path / "a", program), suite.command(program) + more, env=env)
    assert whole.passed == suite.tests - {"Shop#test_red"} and list(whole.failed) == ["Shop#test_red"]


@pytest.mark.parametrize("version", [None, "ruby-3.4", "ruby-4.0"])
def test_one_run_shows_every_test_that_starts_a_ractor(folder, version):
    script = """
        require "test/unit"
        class Many < Test::Unit::TestCase
          def test_a = Ractor.new {}
          def test_b = assert(true)
          def test_c = Ractor.new(1, name: "outer") { |n| Ractor.new(n) { _1 } }.then { assert_equal "outer", _1.name }
          def test_d = Class.new(Ractor).then { |kind| assert_instance_of kind, kind.new {} }
        end
    """
    seen = Run(folder, [interpreter("ruby", version), "-e", script], factor=1, per_site=1, sites="1")
    assert seen.status == 0 and "terminated with exception" not in seen.output, seen.output
    assert seen.traits == {f"Many#test_{name}": ENDS_STRESS for name in "acd"}


def test_a_filter_that_is_left_with_no_test_does_not_fail_the_run(folder):
    command = [interpreter("ruby", "ruby-3.4"), "minitest_edges.rb", "-n", "test_skip"]
    assert Run(folder, command, only=[]).status == 0


def test_the_plug_in_makes_no_site_and_works_with_any_collector(shop):
    command = SHOPS["minitest"].command(interpreter("ruby"))
    stressed = Run(shop, command, factor=1, per_site=1, kind="minor", loading="off")
    scripts = {str(site["script"]) for p in report(stressed.journals) for site in p["sites"]}
    assert any("checks.rb" in script for script in scripts)
    assert not any("gcstress/" in script for script in scripts)
    assert Run(shop, command, collector="none").names == stressed.names


def test_a_script_with_no_runner_has_traits_and_sees_no_difference(folder):
    script = """
        count = -> { GC.stat(:total_allocated_objects) }
        p Array.new(2) { -count.call + count.call }.last
        p Object.constants.size, $LOADED_FEATURES.size, GC.singleton_class.ancestors
    """
    command = [interpreter("ruby"), "-w", "-e", script]
    seen = Run(folder, command)
    assert seen.outside_traits == {COUNTS_COLLECTIONS} and seen.output == run(command).stdout


def test_an_unknown_version_of_a_runner_is_noted_and_runs_unchanged(folder):
    seen = Run(folder, [interpreter("ruby"), "-e", "module Minitest; class Runnable; end; end; p $!"])
    assert (seen.status, seen.output) == (0, "nil\n")
    assert "the plug-in for minitest does not work with this version" in seen.notes
