"""Plans of format 1 still replay. Commit f331e5e wrote those in fixtures/released, each by a hunt
with no flags in a folder that held the files of its case. Only paths were changed."""

import shutil

import pytest
from hunting import FIXED, FIXTURES, STILL_FAILS, UNCLEAR, replay
from planted_cases import PLANTED, build
from support import compile_to

PLANS = FIXTURES / "released"
CASES = [
    "ruby/missing_guard",
    "python/borrowed_across_alloc",
    "lua/unanchored_userdata",
    "boehm/hidden_pointer",
    "r/missing_protect",
    "node/weak_reference",
]
twins = pytest.mark.parametrize(
    "fixed, status", [(False, STILL_FAILS), (True, FIXED)], ids=["buggy", "fixed"]
)


@twins
@pytest.mark.parametrize("case", CASES)
def test_a_runtime_s_plan_tells_the_bug_from_its_fix(case, fixed, status, tmp_path):
    shutil.copytree(PLANTED / case, tmp_path, dirs_exist_ok=True)
    build(case, tmp_path, fixed=fixed)
    replay(PLANS / f"{case.split('/')[0]}.json", cwd=tmp_path, expect=status)


@twins
def test_the_checked_heap_s_plan_tells_the_bug_from_its_fix(fixed, status, tmp_path):
    compile_to(tmp_path / "faults", *(["-DFIXED"] if fixed else []), FIXTURES / "faults.c")
    replay(PLANS / "heap.json", cwd=tmp_path, expect=status)


def test_it_is_not_fixed_when_the_program_that_failed_no_longer_runs(tmp_path):
    result = replay(PLANS / "heap.json", "--", "sh", "-c", "ls /", cwd=tmp_path, expect=UNCLEAR)
    assert "Fixed" not in result.stdout
