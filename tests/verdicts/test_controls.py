"""A hunt says "Found" only of a bug, and claims no more than it saw."""

import re

import pytest
from hunt.hunting import CLEAN, ERROR, FAILS_ANYWAY, FOUND, INCONCLUSIVE, UNSTRESSED, hunt
from planted_cases import build
from support import COMMAND, compile_to, need, need_runtime
from verdicts.cases import PROGRAMS, PYTHON, shell

DEADLINE = """
clock = -> { Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) }
start = clock.call
words = Array.new(1000) { |i| "w#{i}" }
clock.call - start < 0.02 or abort "too slow"
"""

EXPECTS_GARBAGE = """
import gc, sys, weakref
class Node: pass
gc.collect()
node = Node(); node.me = node; ref = weakref.ref(node); del node
for _ in range(40): [[] for _ in range(3)]
sys.exit(ref() is None)
"""


def test_a_correct_script_with_a_deadline_is_no_finding(tmp_path):
    (tmp_path / "deadline.rb").write_text(DEADLINE)
    result = hunt(tmp_path, [need("ruby"), "deadline.rb"], expect=None)
    # A machine that is slow enough misses the deadline without any stress.
    assert result.status in (CLEAN, FAILS_ANYWAY, INCONCLUSIVE, UNSTRESSED), result.verdict
    assert "has freed" not in result.verdict


def test_a_script_that_expects_its_garbage_to_last_is_no_finding(tmp_path):
    (tmp_path / "garbage.py").write_text(EXPECTS_GARBAGE)
    result = hunt(tmp_path, [need(PYTHON), "garbage.py"], expect=None)
    assert result.status in (CLEAN, INCONCLUSIVE), result.verdict


def test_a_program_that_measures_memory_is_not_blamed_for_the_quarantine(tmp_path):
    compile_to(tmp_path / "measure", PROGRAMS / "measures_memory.c")
    result = hunt(tmp_path, ["./measure"], expect=None)
    assert result.status in (CLEAN, INCONCLUSIVE, UNSTRESSED), result.verdict


@pytest.mark.parametrize("last_run", [5, 6, 8, 11])
def test_two_failures_from_outside_are_no_finding_whenever_the_hunt_is_cut_short(folder, last_run):
    """The fourth and fifth runs fail, and a later one interrupts the hunt as the budget would."""
    script = f"""n=$(($(cat n) + 1)); echo $n >n; ./correct
                 [ $n != {last_run} ] || kill -INT $(cat hunter)
                 [ $n != 4 ] && [ $n != 5 ]"""
    (folder / "n").write_text("0")
    (folder / "twice.sh").write_text(script)
    result = shell(folder, f"echo $$ >hunter; exec '{COMMAND}' hunt -- sh twice.sh")
    assert result.returncode not in (FOUND, ERROR) and "Found" not in result.stdout


def test_a_budget_that_ends_after_two_failures_from_outside_gives_no_finding(folder):
    (folder / "n").write_text("0")
    script = "n=$(($(cat n) + 1)); echo $n >n; ./correct; sleep 0.3; [ $n != 4 ] && [ $n != 5 ]"
    result = hunt(folder, ["sh", "-c", script], "--budget=3s", expect=None)
    assert result.status in (CLEAN, FAILS_ANYWAY, INCONCLUSIVE, UNSTRESSED), result.verdict


def test_a_slower_machine_gets_the_same_runs(tmp_path):
    for pause in "0.0", "1.0":
        script = f"os.execute('echo >>runs-{pause}; sleep {pause}') t = {{}} for i = 1, 60 do t[i] = {{}} end"
        hunt(tmp_path, [need("lua5.4"), "-e", script], expect=CLEAN)
    assert (tmp_path / "runs-0.0").read_text() == (tmp_path / "runs-1.0").read_text()


def test_a_kind_that_the_runtime_lacks_is_not_said_to_have_run(tmp_path):
    result = hunt(tmp_path, [need(PYTHON), "-c", "[[] for i in range(9)]"], "--kind=compact", expect=None)
    assert result.status != CLEAN or re.search("major|minor", result.verdict), result.verdict
    assert result.status not in (FOUND, FAILS_ANYWAY)


def test_ruby_that_forbids_full_marking_does_not_pass_for_major(tmp_path):
    script = "GC.config(rgengc_allow_full_mark: false); before = GC.stat(:major_gc_count)\n"
    script += "99.times { |i| i.to_s }; File.write('majors', 'x') if GC.stat(:major_gc_count) > before"
    result = hunt(tmp_path, [need_runtime("ruby-3.4", "ruby"), "-e", script], "--kind=major", expect=None)
    assert result.status != CLEAN or (tmp_path / "majors").exists(), result.verdict
    assert result.status in (CLEAN, INCONCLUSIVE, UNSTRESSED)


def test_a_missing_guard_is_not_blamed_on_a_write_barrier(tmp_path):
    built = build("ruby/missing_guard", tmp_path)
    assert "no write barrier" not in hunt(tmp_path, built.command, "--kind=minor", expect=FOUND).verdict
