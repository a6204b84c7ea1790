"""Ruby 3.1 to 4.0: stock interpreters, with extensions that are built for each."""

import ctypes.util
import functools
import json
import re
import shutil
import struct
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from direct_binding import bind_directly
from planted_cases import RUBY_HEADERS, build, includes
from runtime_evidence import Call, diagnoses, survey
from support import CPU, TESTS, compile_to, gcstress, need, need_runtime, report, run, stress, summaries, summary

DATA = Path(__file__).parent / "ruby"
VERSIONS = ["3.1", "3.2", "3.3", "3.4", "4.0"]
KINDS = ["major", "minor", "promote", "compact"]
FINDS = {
    "missing_guard": "major",
    "missing_mark": "major",
    "missing_write_barrier": "minor",
    "moved_reference": "compact",
}
# The kind that shows each planted bug, its class, and the function that its fix changes.
DIAGNOSES = {
    "incremental_barrier": ("minor", "missing-write-barrier", "slot_swap"),
    "missing_guard": ("major", "missing-guard", "slices"),
    "missing_mark": ("major", "missing-mark", "label_make"),
    "missing_write_barrier": ("minor", "missing-write-barrier", "cell_fill"),
    "moved_during_call": ("compact", "missing-guard", "bracket_first"),
    "moved_reference": ("compact", "moved-reference", "note_make"),
    "tail_call": ("minor", "missing-mark", "box_make"),
    "unlisted_allocation": ("major", "missing-guard", "is_filled"),
}
ALLOCATORS = [
    "rb_wb_protected_newobj_of",
    "rb_ec_wb_protected_newobj_of",
    "rb_wb_unprotected_newobj_of",
    "rb_newobj_of",
    "rb_data_typed_object_zalloc",
]
FAULTS = [
    "short_string",
    "last_call",
    "spare_register",
    "register_at_allocator",
    "append",
    "own_buffer",
    "across_a_block",
    "unregistered_static",
    "only_a_literal_between",
    "moved_class",
]
# Without RubyGems there is half as much to mark.
LEAN = {"RUBYOPT": "--disable-gems"}
ENDS_STRESS = 4  # from src/journal/format.h
HUNTING = {"factor": 1, "per_site": 2, "loading": "off"}

oldest_and_newest = pytest.mark.parametrize("ruby", ["3.1", "4.0"], indirect=True)
debians = pytest.mark.parametrize("ruby", ["3.1"], indirect=True)
with_tasks = pytest.mark.parametrize("ruby", ["3.3", "3.4", "4.0"], indirect=True)


class Ruby:
    def __init__(self, version, folder):
        debian = version == "3.1"
        self.program = need("ruby3.1") if debian else need_runtime(f"ruby-{version}", "ruby")
        self.folder = folder
        self.headers = includes(self.program, "-rrbconfig", "-e", RUBY_HEADERS)
        self.extension("probe", folder)

    def extension(self, name, folder, *flags):
        words = ["-O2", "-fPIC", "-shared", *flags, *self.headers, DATA / f"{name}.c"]
        return compile_to(folder / f"{name}.so", *words).parent

    def ask(self, expression):
        return run([self.program, "-rrbconfig", "-e", f"print {expression}"]).stdout

    def library(self):
        return Path(self.ask('File.read("/proc/self/maps")[%r{/.*libruby.*}]'))

    def offset_of(self, symbol):
        table = run([need("nm"), "-D", "--defined-only", self.library()]).stdout
        return next(line.split()[0] for line in table.splitlines() if line.split()[-1] == symbol)

    def need_gems(self, *names):
        if run([self.program, *(f"-r{name}" for name in names), "-e", ""]).returncode:
            pytest.skip(f"the gems {' and '.join(names)} are not installed")

    def command(self, *words):
        paths = [DATA / word if str(word).endswith(".rb") else word for word in words]
        return [self.program, "-I", self.folder, *paths]

    def stress(self, *words, env=None, **options):
        """At factor 1 from the moment that the probe is loaded, unless told otherwise."""
        options = {"factor": 1, "in_": "probe.so", "summary": "always"} | options
        return stress(self.command(*words), env=LEAN | (env or {}), **options)

    @functools.cached_property
    def faults(self):
        buggy = self.extension("faults", self.folder / "buggy", "-g")
        return buggy, self.extension("faults", self.folder / "fixed", "-DFIXED")

    @functools.cached_property
    def holders(self):
        buggy = self.extension("holders", self.folder / "buggy", "-g")
        return buggy, self.extension("holders", self.folder / "fixed", "-DFIXED")

    def diagnose(self, folder, *words, library, **options):
        return diagnoses(self.command(*words), folder, env=LEAN, in_=library, **options)

    def assert_only_the_fault_bites(self, *words, **options):
        buggy, fixed = self.faults
        options |= HUNTING | {"in_": "faults.so"}
        assert_bitten(self.stress("-I", buggy, *words, **options))
        assert_stressed_and_ok(self.stress("-I", fixed, *words, **options))

    def host(self):
        flags = [*self.headers, DATA / "host.c", self.library()]
        return compile_to(self.folder / "host", *flags, f"-Wl,-rpath,{self.library().parent}")


@pytest.fixture(scope="module")
def rubies():
    return {}


@pytest.fixture(params=VERSIONS)
def ruby(request, rubies, tmp_path_factory):
    if request.param not in rubies:
        rubies[request.param] = Ruby(request.param, tmp_path_factory.mktemp("ruby"))
    return rubies[request.param]


def assert_ok(result):
    assert (result.returncode, result.stdout) == (0, "ok\n"), result.stderr[:2000]


def assert_stressed_and_ok(result):
    assert_ok(result)
    assert summary(result).collector == "ruby" and summary(result).collections > 0


def assert_bitten(result):
    assert result.returncode != 0 and "ok" not in result.stdout.split()
    assert "LoadError" not in result.stderr


def sites_of(journals):
    return [site for process in report(journals) for site in process["sites"]]


def line_of(site):
    return Path(site["script"] or "").name


@pytest.mark.parametrize("case", FINDS)
def test_a_planted_bug_bites_and_its_twin_passes_under_every_kind(ruby, case, tmp_path):
    options = {"env": LEAN, "factor": 1, "in_": "ext.so", "per_site": 2, "summary": "always"}
    buggy = build(f"ruby/{case}", tmp_path / "buggy", interpreter=ruby.program)
    fixed = build(f"ruby/{case}", tmp_path / "fixed", True, ruby.program)

    assert_ok(run(buggy.command, LEAN))
    assert_bitten(stress(buggy.command, kind=FINDS[case], **options))
    for kind in KINDS:
        assert_stressed_and_ok(stress(fixed.command, kind=kind, **options))


@debians
@pytest.mark.parametrize("case", FINDS)
def test_a_planted_bug_bites_ten_times_of_ten(ruby, case, tmp_path):
    buggy = build(f"ruby/{case}", tmp_path, interpreter=ruby.program)
    options = {"kind": "compact", "per_site": 2} if FINDS[case] == "compact" else {"kind": "minor"}

    for _ in range(10):
        assert_bitten(stress(buggy.command, env=LEAN, factor=1, in_="ext.so", **options))


@pytest.mark.parametrize("fault", FAULTS)
def test_other_faults_of_those_kinds_bite_too(ruby, fault):
    ruby.assert_only_the_fault_bites(
        "faults.rb", fault, kind="compact" if fault == "moved_class" else "major"
    )


def hunt_tests_of_faults(ruby, folder, *bodies, kind="minor", findings=2):
    """The JSON verdict on a minitest suite with one test for each body."""
    ruby.need_gems("minitest")
    tests = "".join(f"def test_{number}\n{body}\nend\n" for number, body in enumerate(bodies))
    head = 'Cached = Class.new\nrequire "faults"\nrequire "minitest/autorun"\n'
    (folder / "suite").write_text(f"{head}class Suite < Minitest::Test\ndef self.test_order = :sorted\ndef self.run_order = :sorted\n{tests}end\n")
    command = ruby.command("-I", ruby.faults[0], "suite")
    gcstress("hunt", "--kind", kind, "--max-findings", findings, "--json", "verdict.json", "--", *command, cwd=folder)
    return json.loads((folder / "verdict.json").read_text())


# Before 3.4, a compaction that follows so many others may not move the object.
@pytest.mark.parametrize("ruby", ["4.0"], indirect=True)
def test_a_large_suite_is_compacted_where_a_field_first_holds_an_object(ruby, tmp_path):
    stores = '@held = +"abab"\nFaults.remember(@held)\nassert_equal 4, Faults.recall.size'
    # These make the same calls, and are more than a hunt can afford to compact in.
    others = ["Faults.remember(nil)\nFaults.recall"] * 600
    verdict = hunt_tests_of_faults(ruby, tmp_path, *others, stores, kind="compact", findings=1)
    assert [finding["test"] for finding in verdict["findings"]] == ["Suite#test_600"]


@debians
def test_a_failure_from_rubys_own_collection_is_diagnosed_with_forced_ones(ruby, tmp_path):
    # The collection stands for one that falls there only under the library, and only in company.
    arms = '$collects = ENV["STRESS_FACTOR"] == "1"'
    fails = "Faults.remember_string\nGC.start if $collects\n9.times { +'filler' }\n"
    fails += 'assert_equal "abab", Faults.recall'
    verdict = hunt_tests_of_faults(ruby, tmp_path, arms, fails, findings=1)
    [finding] = verdict["findings"]
    assert (finding["evidence"], finding["class"]) == ("proof", "unregistered-global")
    assert json.loads((tmp_path / finding["plan"]).read_text())["tests"] == ["Suite#test_1"]


def test_only_the_busy_lines_of_a_long_test_are_sampled(ruby, tmp_path):
    code = (
        'Cached = Class.new; require "faults"\n'
        "5000.times { Faults.remember_string }\n"
        "100_000.times { Faults.remember_string }\n"
        "50.times { Faults.remember_string }\n"
        "200_000.times { [] }\n"
    )

    def visits(per_site):
        journal = tmp_path / str(per_site)
        options = HUNTING | {"per_site": per_site, "sites": "1", "in_": "faults.so", "verify": "on"}
        assert ruby.stress("-I", ruby.faults[1], "-e", code, journal=journal, **options).returncode == 0
        lines = [[site["visits"] for site in sites_of(journal) if line_of(site) == f"-e:{n}"] for n in (2, 3, 4, 5)]
        return [max(counts) for counts in lines]

    all_turns, sampled = visits(0), visits(2)
    assert (sampled[0], sampled[2]) == (all_turns[0], pytest.approx(all_turns[2], abs=2))
    assert 3200 < sampled[1] < all_turns[1] / 5 and 64 < sampled[3] < all_turns[3] / 20


@debians
def test_a_bug_behind_a_long_loop_is_laid_to_its_own_method(ruby, tmp_path):
    loop = "50_000.times { Faults.remember(nil) }\n"
    [finding] = hunt_tests_of_faults(ruby, tmp_path, loop + loses("remember_string"))["findings"]
    assert (finding["evidence"], finding["suspects"][0]["function"]) == ("proof", "remember_string")


def loses(method):
    return f'Faults.{method}\n9.times {{ "filler #{{_1}}" }}\nassert_equal 4, Faults.recall.size'


@debians
def test_functions_that_store_to_one_unregistered_variable_are_one_finding(ruby, tmp_path):
    verdict = hunt_tests_of_faults(ruby, tmp_path, loses("remember_string"), loses("remember_formatted"))
    [finding] = verdict["findings"]
    assert finding["holder"]["field"] == "remembered" and len(finding["other_tests"]) == 1


@debians
def test_a_proof_is_reduced_in_as_few_runs_however_many_sites_its_test_has(ruby, tmp_path):
    few, many = (
        hunt_tests_of_faults(ruby, tmp_path, "Faults.remember(nil)\n" * lines + loses("remember_string"))
        for lines in (4, 200)
    )
    assert [finding["evidence"] for finding in many["findings"]] == ["proof"]
    assert many["runs"] <= few["runs"]


@pytest.mark.parametrize(
    "lost", ["string", "formatted", "array", "hash", "argument", "100", "900", "5000"]
)
def test_one_lost_object_bites_and_its_expected_value_does_not_take_its_place(ruby, lost):
    ruby.assert_only_the_fault_bites("one_object.rb", lost)


@pytest.mark.parametrize("poison, least, most", [("auto", 15, 20), ("off", 0, 0)])
def test_poison_fills_a_dead_string_that_lies_in_its_slot(ruby, poison, least, most):
    result = ruby.stress("-rprobe", "-e", "p Probe.poisoned_of(20)", factor="1G", poison=poison)

    assert least <= int(result.stdout) <= most


@oldest_and_newest
def test_poison_fills_a_fresh_block_so_that_marking_an_unset_field_fails(ruby):
    assert ruby.stress("-rprobe", "-e", "print Probe.fresh_byte", factor="1G").stdout == str(0xC8)


@pytest.mark.parametrize("kind", KINDS)
def test_rubys_own_counters_confirm_the_summary(ruby, kind):
    result = ruby.stress("counted.rb", kind=kind)
    minors, majors, compactions = map(int, result.stdout.split())
    young = minors + majors
    ran = {"major": majors, "minor": young, "promote": young / 3, "compact": compactions}[kind]

    # A collection or two may follow the script's last look.
    assert 20 <= summary(result).collections - 2 <= ran <= summary(result).collections
    assert minors == 0 if kind in ("major", "compact") else majors <= 2


@pytest.mark.parametrize("ruby", ["3.4", "4.0"], indirect=True)
@pytest.mark.parametrize("kind, counter", [("major", "major_gc"), ("compact", "compact")])
def test_a_full_collection_is_full_though_the_program_forbids_them(ruby, kind, counter):
    script = f"""GC.config(rgengc_allow_full_mark: false); require "probe"
        n = GC.stat(:{counter}_count); Probe.make_arrays(5); p GC.stat(:{counter}_count) - n >= 5
        p GC.config[:rgengc_allow_full_mark], GC.config(rgengc_allow_full_mark: true).values[0]"""

    assert ruby.stress("-e", script, kind=kind).stdout.split() == ["true", "false", "true"]


def test_a_wrapped_method_behaves_as_it_did(ruby):
    script = """p Probe.last_of_nine(*1..9), Probe::Thing.knows_allocator
        p Probe.method(:kept) == Probe.method(:also_kept), Probe.method(:last_of_nine).arity"""

    assert ruby.stress("-rprobe", "-e", script, kind="minor").stdout == "9\ntrue\ntrue\n9\n"


@debians
def test_methods_past_the_last_thunk_still_work_and_the_summary_says_so(ruby):
    script = "GC.disable; Probe.define_many; GC.enable; p Probe.late"
    result = ruby.stress("-rprobe", "-e", script, kind="minor")

    assert result.stdout == "3\n" and "too many functions to hook" in summary(result).notes


@oldest_and_newest
def test_a_ractor_is_recorded_as_the_end_of_stress(ruby, tmp_path):
    with_and_without = [[ruby.program, "-e", script] for script in ("Ractor.new {}", "1")]

    assert [survey(words, tmp_path, env=LEAN).traits for words in with_and_without] == [ENDS_STRESS, 0]


def test_a_kind_that_ruby_lacks_runs_its_nearest(ruby):
    assert "step" in summary(ruby.stress("-rprobe", "-e", "[]", kind="step")).notes


@pytest.mark.parametrize("factor", [0, 1])
def test_each_byte_counts_once(ruby, factor):
    result = ruby.stress("bytes_once.rb", factor=factor, sites="1")

    assert result.stdout.split() == ["40000", "40000", "100000"], result.stderr


def test_each_object_and_request_of_an_extension_is_a_legal_place(ruby):
    script = "p Probe.make_arrays(25); n = GC.count; 25.times { Probe.malloc(9) }; p GC.count - n"
    inside, between = map(int, ruby.stress("-rprobe", "-e", script, kind="minor").stdout.split())

    # Each call is followed by the job, and then by the place after the call.
    assert inside == 25 and 25 <= between <= 2 * 25 + 5


def test_a_variable_may_be_assigned_before_it_is_registered(ruby):
    assert ruby.stress("-rprobe", "-e", "print Probe.kept").stdout == "kept"


@pytest.mark.parametrize("kind", KINDS)
def test_gc_disable_is_honoured_and_left_as_it_was(ruby, kind):
    assert_stressed_and_ok(ruby.stress("switched_off.rb", kind=kind))


@pytest.mark.parametrize("kind", ["minor", "compact"])
def test_threads_fibers_and_forked_children_collect(ruby, kind):
    result = ruby.stress("concurrent.rb", kind=kind, env={"RUBY_MN_THREADS": 1})

    assert_ok(result)
    assert [line.collections > 0 for line in summaries(result)] == [True, True]


@with_tasks
def test_a_thread_may_lose_its_turn_inside_a_compaction(ruby):
    env = {"RUBY_MN_THREADS": 1, "RUBY_THREAD_TIMESLICE": 1}

    # Several at once, so that the system's scheduler interrupts them too.
    with ThreadPoolExecutor(4) as pool:
        runs = [pool.submit(ruby.stress, "migrating.rb", kind="compact", env=env) for _ in range(4)]
    for finished in runs:
        assert_stressed_and_ok(finished.result())


def test_an_object_moves_between_two_calls_in_a_row_beside_an_idle_thread(ruby):
    ruby.assert_only_the_fault_bites("idle_thread.rb", kind="compact")


@pytest.mark.parametrize("company", ["alone", "beside a thread"])
def test_a_compaction_loses_no_exception_from_a_trap(ruby, company):
    assert_stressed_and_ok(ruby.stress("trapped.rb", company, kind="compact"))


def test_a_compaction_loses_no_exception_from_another_thread(ruby):
    result = ruby.stress("interrupted.rb", kind="compact", env={"RUBY_MN_THREADS": 1})

    assert_stressed_and_ok(result)


@pytest.mark.parametrize("kind", ["minor", "compact"])
def test_the_program_gets_on_however_often_it_is_interrupted(ruby, kind):
    assert_stressed_and_ok(ruby.stress("progress.rb", kind=kind, timeout=120))


@pytest.mark.parametrize("ruby", ["3.1", "3.4"], indirect=True)
def test_a_program_survives_an_overflow_of_its_stack(ruby):
    assert_stressed_and_ok(ruby.stress("overflow.rb", kind="minor", per_site=1, timeout=120))


def test_ractors_run_and_the_summary_says_what_is_left_out(ruby):
    result = ruby.stress("ractors.rb", kind="minor")

    assert_stressed_and_ok(result)
    assert "once a Ractor starts" in summary(result).notes


@with_tasks
@pytest.mark.parametrize("many_to_many", [0, 1])
def test_each_thread_is_a_task_with_its_name_and_its_bytes(ruby, many_to_many, tmp_path):
    env = {"RUBY_MN_THREADS": many_to_many}
    result = ruby.stress("named_threads.rb", factor=0, journal=tmp_path, env=env)
    tenths = {task["name"]: task["bytes"] // 100_000 for task in report(tmp_path)[0]["threads"]}

    assert result.returncode == 0, result.stderr
    assert tenths["a name of more than fifteen bytes"] == 100
    assert tenths["named from outside"] == 200
    assert tenths["named before it starts"] == 300
    assert tenths["main"] > 0


@with_tasks
def test_a_thread_that_is_older_than_the_hook_is_a_task_too(ruby, tmp_path):
    script = "$go = true; Thread.new {}.join; $older.join"
    command = [ruby.host(), script, ruby.offset_of("ruby_init")]
    result = stress(command, factor="1M", journal=tmp_path, timeout=60, env={"RUBY_MN_THREADS": 1})
    process = report(tmp_path)[0]

    assert result.returncode == 0 and process["collections"] > 0, result.stderr
    assert {task["name"]: task["bytes"] // 10**6 for task in process["threads"]}["older"] == 30


@oldest_and_newest
def test_an_embedded_ruby_is_stressed(ruby):
    script = 'i = 0; $last = "filler #{i += 1}" while i < 20; puts "ok"'
    result = stress([ruby.host(), script], factor=1, summary="always")

    assert_ok(result)
    assert summary(result).collections >= 20


@debians
def test_an_embedded_ruby_that_cannot_compact_says_so(ruby):
    result = stress([ruby.host(), 'puts "ok"'], factor=1, kind="compact", summary="always")

    assert_ok(result)
    assert summary(result).collections == 0 and "could not compact" in summary(result).notes


@debians
def test_an_older_version_is_left_alone_and_named(ruby, tmp_path):
    library = bytearray(ruby.library().read_bytes())
    offset = int(ruby.offset_of("ruby_api_version"), 16)
    assert struct.unpack_from("2i", library, offset) == (3, 1)
    struct.pack_into("2i", library, offset, 2, 7)
    (tmp_path / ctypes.util.find_library("ruby-3.1")).write_bytes(library)

    result = stress([ruby.program, "--version"], env={"LD_LIBRARY_PATH": tmp_path}, factor=1)

    assert result.stdout.startswith("ruby 3.1") and summary(result).collections == 0
    assert "ruby 2.7 is too old" in summary(result).notes


def remove_export(image, library, name):
    """Makes dlsym and gcstress miss a function, by giving its symbol no value."""
    table = run([need("readelf"), "-SW", "--dyn-syms", library]).stdout
    start = int(re.search(r"\.dynsym +DYNSYM +\w+ (\w+)", table)[1], 16)
    index = int(re.search(rf"(\d+):.* {name}$", table, re.M)[1])
    struct.pack_into("Q", image, start + 24 * index + 8, 0)


@pytest.mark.parametrize("ruby", ["4.0"], indirect=True)
@pytest.mark.parametrize("case", ["missing_guard", "moved_reference"])
def test_a_later_version_gets_what_its_public_functions_allow(ruby, case, tmp_path):
    image = bytearray(ruby.library().read_bytes())
    struct.pack_into("2i", image, int(ruby.offset_of("ruby_api_version"), 16), 4, 1)
    # Ruby's built-in scripts are compiled, and each begins with the version that it is for.
    image = image.replace(b"YARB" + struct.pack("2i", 4, 0), b"YARB" + struct.pack("2i", 4, 1))
    remove_export(image, ruby.library(), "rb_postponed_job_register_one")  # as 4.1 does
    # The interpreter finds its library, and that its standard library, relative to itself.
    (tmp_path / "lib").mkdir()
    (tmp_path / "bin").mkdir()
    for file in ruby.library().parent.iterdir():
        if not file.name.startswith("libruby"):
            (tmp_path / "lib" / file.name).symlink_to(file)
    (tmp_path / "lib/libruby.so.4.0").write_bytes(image)
    later = shutil.copy(ruby.program, tmp_path / "bin")
    options = HUNTING | {"kind": FINDS[case], "in_": "ext.so", "verify": "on", "summary": "always"}
    buggy, fixed = (build(f"ruby/{case}", tmp_path / str(n), n, ruby.program) for n in (0, 1))

    assert run([later, *buggy.command[1:]], LEAN).stdout == "ok\n"
    assert_bitten(stress([later, *buggy.command[1:]], env=LEAN, **options))
    result = stress([later, *fixed.command[1:]], env=LEAN, **options)
    assert_stressed_and_ok(result)
    assert "ruby 4.1 is newer than this gcstress" in summary(result).notes


@pytest.fixture(scope="module")
def directly_bound(tmp_path_factory):
    """The environment in which Debian's ruby calls its own allocator as a static one does."""
    if CPU != "x86_64":
        pytest.skip("the test rewrites x86-64 code")
    folder = tmp_path_factory.mktemp("libruby")
    library = Ruby("3.1", folder).library()
    bind_directly(library, folder / ctypes.util.find_library("ruby-3.1"), ALLOCATORS)
    return LEAN | {"LD_LIBRARY_PATH": folder}


@pytest.mark.parametrize("case", DIAGNOSES)
def test_a_ruby_that_calls_itself_directly_shows_every_planted_bug(directly_bound, case, tmp_path):
    kind, class_, _ = DIAGNOSES[case]
    buggy = build(f"ruby/{case}", tmp_path)
    _, found = diagnoses(buggy.command, tmp_path, env=directly_bound, kind=kind, in_="ext.so")

    assert found[0]["class"] == class_


@debians
def test_a_ruby_that_calls_itself_directly_has_the_place_before_a_literal(ruby, directly_bound):
    ruby.assert_only_the_fault_bites("faults.rb", "only_a_literal_between", env=directly_bound)


@pytest.mark.parametrize("ruby", ["3.1", "3.3", "4.0"], indirect=True)
@pytest.mark.parametrize("case", ["missing_guard", "missing_mark"])
def test_a_planted_bug_is_diagnosed_under_yjit(ruby, case, tmp_path):
    if ruby.ask("RubyVM.const_defined?(:YJIT)") != "true":
        pytest.skip("this Ruby has no YJIT")
    env = {"RUBYOPT": "--disable-gems --yjit --yjit-call-threshold=1"}
    check_planted_diagnosis(ruby, case, tmp_path, env)


@pytest.mark.parametrize("ruby", ["3.4"], indirect=True)
def test_under_yjit_the_place_after_a_call_stands_in_for_the_one_before_a_literal(ruby):
    words = ["--yjit", "--yjit-call-threshold=1", "faults.rb", "only_a_literal_between"]
    ruby.assert_only_the_fault_bites(*words)


def check_planted_diagnosis(ruby, case, folder, env):
    kind, class_, suspect = DIAGNOSES[case]
    buggy, fixed = (build(f"ruby/{case}", folder / str(n), n, ruby.program) for n in (0, 1))
    options = {"env": env, "kind": kind, "in_": "ext.so", "per_site": 1}
    found = diagnoses(buggy.command, folder, **options)[1][0]
    result, none = diagnoses(fixed.command, folder, **options)

    assert (found["class"], found["suspects"][0]["function"]) == (class_, suspect)
    assert found["object"]["type"] in ("String", "Hash")
    assert (result.stdout, none) == ("ok\n", [])


@oldest_and_newest
@pytest.mark.parametrize("case", DIAGNOSES)
def test_a_planted_bug_is_laid_to_the_function_that_its_fix_changes(ruby, case, tmp_path):
    check_planted_diagnosis(ruby, case, tmp_path, LEAN)


def test_a_missing_barrier_is_proved_in_a_run_that_passes(ruby, tmp_path):
    buggy = build("ruby/missing_write_barrier", tmp_path, interpreter=ruby.program)
    result, found = diagnoses(buggy.command, tmp_path, "on", LEAN, kind="major", per_site=1)

    assert result.stdout == "ok\n"
    assert (found[0]["holder"]["type"], found[0]["suspects"][0]["function"]) == ("Cell", "cell_fill")


@pytest.mark.parametrize(
    "ruby, case, kind, class_, suspect, field",
    [
        ("3.1", "skipped_field", "major", "missing-mark", "mark_first", "second"),
        ("3.3", "embedded_struct", "major", "missing-mark", "mark_first", "second"),
        ("4.0", "embedded_struct", "compact", "missing-mark", "mark_first", "second"),
        ("3.2", "field_not_updated", "compact", "moved-reference", "update_first", "second"),
        ("3.4", "kept_by_library", "compact", "moved-reference", "mark_first", "context"),
        ("3.4", "struct_on_stack", "major", "missing-mark", "mark_handle", "context"),
        ("3.1", "kept_bytes", "major", "missing-mark", "first_byte", None),
    ],
    indirect=["ruby"],
)
def test_a_stale_word_names_its_field(ruby, case, kind, class_, suspect, field, tmp_path):
    options = {"library": "holders.so", "kind": kind, "per_site": 1}
    buggy, fixed = (["-I", folder, "holders.rb", case] for folder in ruby.holders)
    found = ruby.diagnose(tmp_path, *buggy, **options)[1][0]
    result, none = ruby.diagnose(tmp_path, *fixed, **options)

    assert (found["class"], found["suspects"][0]["function"]) == (class_, suspect)
    assert (found["holder"] or {}).get("field") == field
    assert not field or found["holder"]["type"] == "Thing"
    assert (result.stdout, none) == ("ok\n", [])


@debians
@pytest.mark.parametrize(
    "script, library, class_, kind",
    [("aged_test.rb", "holders", "missing-mark", "major"), ("unguarded_test.rb", "faults", "missing-guard", "minor")],
)
def test_a_test_that_rubys_own_collection_fails_is_proved_with_forced_ones(
    ruby, script, library, class_, kind, tmp_path
):
    ruby.need_gems("minitest")
    command = ruby.command("-I", getattr(ruby, library)[0], script)
    result = gcstress("hunt", "--focus", f"{library}.so", "--json", "verdict.json", "--", *command, cwd=tmp_path)

    [found] = json.loads((tmp_path / "verdict.json").read_text())["findings"]
    assert (result.returncode, found["class"], found["kind"]) == (1, class_, kind)


@debians
def test_two_passes_of_a_long_suite_run_only_their_own_tests_and_blame_none_for_that(ruby, tmp_path):
    ruby.need_gems("minitest")
    command = ruby.command("-I", ruby.holders[1], "long_test.rb")
    result = gcstress("hunt", "--focus", "holders.so", "--", *command, cwd=tmp_path)
    counts = [int(line) for line in (tmp_path / "ran").read_text().split()]

    assert result.returncode == 0 and "Set aside" not in result.stdout, result.stdout
    assert "1 test failed" in result.stderr
    # The plain run, the survey, the first pass of minors and the compactions.
    assert counts.count(1500) == 4 and any(0 < count < 750 for count in counts)


@oldest_and_newest
def test_a_method_is_not_blamed_for_what_a_sampled_loop_has_stored(ruby, tmp_path):
    words = ["-I", ruby.holders[0], "holders.rb", "stored_in_long_loop"]
    _, [found] = ruby.diagnose(tmp_path, *words, library="holders.so", kind="minor", verify="on")

    assert found["class"] == "missing-write-barrier"
    assert "second" not in [suspect["function"] for suspect in found["suspects"]]


@oldest_and_newest
@pytest.mark.parametrize("kind", ["minor", "compact"])
@pytest.mark.parametrize("verify", ["on", "full"])
def test_the_verifier_is_silent_on_correct_holders_that_a_sampled_loop_has_made(ruby, kind, verify, tmp_path):
    words = ["-I", ruby.holders[1], "holders.rb", "made_in_long_loop"]
    result, found = ruby.diagnose(tmp_path, *words, library="holders.so", kind=kind, verify=verify, last_visit=2)

    assert (result.stdout, found) == ("ok\n", [])


@oldest_and_newest
@pytest.mark.parametrize("case", ["stale_but_unused", "no_barrier_needed", "moved_to_new_pages"])
def test_the_verifier_is_silent_where_no_harm_can_come(ruby, case, tmp_path):
    words = ["-I", ruby.holders[0], "holders.rb", case]
    result, found = ruby.diagnose(tmp_path, *words, library="holders.so", kind="major", per_site=1)

    assert (result.stdout, found) == ("ok\n", [])


@pytest.mark.parametrize(
    "ruby, fault, kind, class_, suspect, variable",
    [
        ("3.1", "unregistered_static", "major", "unregistered-global", "Init_faults", "greeting"),
        ("3.4", "moved_class", "compact", "unregistered-global", "Init_faults", "cached_class"),
        ("3.2", "short_string", "major", "missing-guard", "short_string", None),
    ],
    indirect=["ruby"],
)
def test_globals_and_short_strings_are_diagnosed(ruby, fault, kind, class_, suspect, variable, tmp_path):
    words = ["-I", ruby.faults[0], "faults.rb", fault]
    found = ruby.diagnose(tmp_path, *words, library="faults.so", kind=kind)[1][0]

    assert found["class"] == class_ and suspect in [frame["function"] for frame in found["suspects"]]
    assert (found["holder"] or {}).get("field") == variable


@pytest.mark.parametrize("ruby", ["3.4"], indirect=True)
@pytest.mark.parametrize(
    "name, kind, class_, holder",
    [
        ("json", "minor", "missing-write-barrier", "JSON::Ext::Generator::State"),
        ("stringio", "minor", "missing-write-barrier", "StringIO"),
        ("psych", "compact", "moved-reference", "Psych::Emitter"),
        ("zlib", "compact", "moved-reference", "Zlib::Inflate"),
        ("bigdecimal", "compact", "moved-reference", "BigDecimal"),
    ],
)
def test_the_known_bugs_of_bundled_extensions_are_named(ruby, name, kind, class_, holder, tmp_path):
    if ruby.ask("RUBY_VERSION") != "3.4.8":
        pytest.skip("a later Ruby may have the fix")
    command = ruby.command(f"bundled/{name}.rb")
    library = {"json": "generator"}.get(name, name)
    found = diagnoses(command, tmp_path, kind=kind, per_site=1, focus=f"{library}.so")[1][0]

    assert (found["class"], found["holder"]["type"]) == (class_, holder)


@oldest_and_newest
def test_a_survey_lays_tail_calls_callbacks_and_returns_to_their_methods(ruby, tmp_path):
    found = survey(ruby.command("calls.rb"), tmp_path, ruby.folder / "probe.so", LEAN)
    inside = {Call("jump_to_bignum", 2, False), Call("jump_to_block", 4, False)}
    after = [("jump_to_block", 3), ("kept", 6), ("allocate_thing", 7), ("raise_error", 8), ("kept", 10)]

    assert found.calls >= inside | {Call(function, line, True) for function, line in after}
    assert not [call for call in found.calls if call.line == 9]
    assert 5_000 < found.live_objects < 100_000


@oldest_and_newest
def test_objects_move_inside_rubys_own_methods_while_no_extension_is_under_test(ruby):
    script = 'n = GC.stat(:compact_count); "abcd".chars; p GC.stat(:compact_count) - n'
    alone, beside_probe = (
        int(ruby.stress(*words, "-e", script, kind="compact", in_="", loading="off").stdout)
        for words in ([], ["-rprobe"])
    )

    assert alone >= beside_probe + 4


@pytest.mark.parametrize(
    "kind, rounds, least", [("minor", "12", 1000), ("major", "9", 1000), ("compact", "1", 20)]
)
def test_the_standard_library_raises_no_false_alarm(ruby, kind, rounds, least):
    result = ruby.stress("everyday.rb", rounds, kind=kind)

    assert result.stdout == run(ruby.command("everyday.rb", rounds), LEAN).stdout != ""
    assert summary(result).collections >= least


@debians
@pytest.mark.parametrize("kind", KINDS)
def test_oj_and_sqlite3_raise_no_false_alarm(ruby, kind):
    ruby.need_gems("oj", "sqlite3")
    options = HUNTING | {"per_site": 2 if kind == "compact" else "off", "summary": "always"}
    command = [ruby.program, TESTS / "workloads/orders.rb"]
    result = stress(command, env={"ROUNDS": 4}, kind=kind, **options)

    assert_ok(result)
    assert summary(result).collections >= (50 if kind == "compact" else 1000)


def test_sites_are_the_users_lines_and_the_same_in_every_run(ruby, tmp_path):
    for folder, filters in ("all", {}), ("none", {"sites": "1"}):
        options = HUNTING | filters | {"in_": "", "kind": "minor"}
        ruby.stress("sited.rb", journal=tmp_path / folder, **options)
    sites = [site for site in sites_of(tmp_path / "all") if not site["loading"]]
    unstressed = [site for site in sites_of(tmp_path / "none") if not site["loading"]]
    in_probe = [site for site in sites if Path(site["module"] or "").name == "probe.so"]
    in_calls = {(line_of(site), site["function"]) for site in in_probe}

    assert {site["id"] for site in sites} == {site["id"] for site in unstressed}
    assert {line_of(site) for site in sites} <= {f"sited.rb:{line}" for line in range(1, 7)}
    assert {line_of(site) for site in sites} >= {f"sited.rb:{line}" for line in range(2, 7)}
    assert in_calls == {("sited.rb:2", "Init_probe"), ("sited.rb:4", "make_arrays")}
    # Visits 1, 2, 4, 8, 16, 32 and 64.
    assert {site["collections"] for site in sites if 64 <= site["visits"] < 128} == {7}
    assert sum(site["visits"] for site in sites_of(tmp_path / "all") if site["loading"]) > 100


@oldest_and_newest
def test_a_gems_file_has_sites_once_it_has_called_an_extension(ruby, tmp_path):
    gem = tmp_path / "gems/some-1.0"
    gem.mkdir(parents=True)
    (gem / "plain.rb").write_text('def plain\n  "a" * 2\nend')
    (gem / "wrapper.rb").write_text('def wrapper\n  Probe.make_arrays(1)\n  "a" * 2\nend')
    words = ["-I", gem, "-rprobe", "-rplain", "-rwrapper", "-e", "plain; wrapper; plain"]
    ruby.stress(*words, kind="minor", journal=tmp_path / "journal", **HUNTING)
    lines = {line_of(site) for site in sites_of(tmp_path / "journal") if site["collections"]}

    assert {"wrapper.rb:2", "wrapper.rb:3"} <= lines and "plain.rb:2" not in lines


@debians
@pytest.mark.parametrize(
    "gem, words, line",
    [
        ("minitest", ["-e", "require ARGV.pop", "case_test.rb"], "case_test.rb:4"),
        ("rspec", ["-S", "rspec", "case_spec.rb"], "case_spec.rb:3"),
        ("bundler", ["-S", "bundle", "exec", "ruby", "case_test.rb"], "case_test.rb:4"),
    ],
)
def test_a_runner_costs_few_collections_and_its_tests_get_theirs(ruby, gem, words, line, tmp_path):
    ruby.need_gems(gem, "minitest")
    (tmp_path / "Gemfile").write_text('gem "minitest"\n')
    env = {"RUBYLIB": ruby.folder, "HOME": tmp_path}
    options = HUNTING | {"kind": "minor", "journal": tmp_path / "journals"}
    result = stress(ruby.command(*words), env=env, cwd=tmp_path, **options)
    collected = [site for site in sites_of(tmp_path / "journals") if site["collections"]]

    assert result.returncode == 0, result.stdout + result.stderr
    assert line in map(line_of, collected)
    assert "Init_probe" in [site["function"] for site in collected]
    assert sum(site["collections"] for site in collected) < 300
