"""With no flag, hunt finds each planted bug, and clears its fixed twin."""

import pytest
from hunting import CLEAN, FIXED, FOUND, STILL_FAILS, UNSTRESSED, hunt, replay
from planted_cases import build, cases

CASES = [case for runtime in ("ruby", "python", "lua", "boehm") for case in cases(runtime)]
NEED_NO_COLLECTION = [
    f"python/{name}"
    for name in ("extra_decref", "missing_incref", "tracked_before_init", "visited_twice")
]


@pytest.mark.parametrize("case", CASES)
def test_a_planted_bug_is_found_and_its_fixed_twin_is_cleared(case, tmp_path):
    buggy, fixed = build(case, tmp_path / "buggy"), build(case, tmp_path / "fixed", fixed=True)
    found = hunt(tmp_path, buggy.command, env=buggy.env, expect=FOUND)
    assert len(found.plan["sites"]) in ([0] if case in NEED_NO_COLLECTION else [1, 2, 3])
    for run in range(10):
        # Another environment moves the stack, as another shell would.
        replay(found.path, "--runs", 1, env={"PADDING": "x" * 37 * run}, expect=STILL_FAILS)

    replay(found.path, "--", *fixed.command, env=fixed.env, expect=FIXED)
    hunt(tmp_path, fixed.command, env=fixed.env, expect=CLEAN)


@pytest.mark.parametrize(
    "case, words",
    [
        ("ruby/missing_guard", ["main.rb:7  abort", "in slices (ext.c:", "RB_GC_GUARD"]),
        ("ruby/moved_reference", ["compact collections", "[BUG]", "rb_gc_location"]),
    ],
)
def test_the_verdict_names_the_line_and_what_the_kind_means(case, words, tmp_path):
    verdict = hunt(tmp_path, build(case, tmp_path).command, expect=FOUND).verdict
    assert [word for word in words if word not in verdict] == []
    assert len(verdict.splitlines()) <= 24


def test_an_extension_that_got_no_collection_is_status_5_whatever_else_was_stressed(tmp_path):
    ruby, _, folder, _ = build("ruby/missing_mark", tmp_path, fixed=True).command
    script = 'GC.disable; require "ext"; GC.enable; require "stringio"; StringIO.new("a").read'
    verdict = hunt(tmp_path, [ruby, "-I", folder, "-e", script], "--kind", "minor", expect=UNSTRESSED).verdict
    assert "ext.so: no collection" in verdict and "stringio.so" not in verdict
