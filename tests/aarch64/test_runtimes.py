"""Debian's arm64 runtimes under emulation. scripts/check-aarch64 runs these."""

import planted_cases
import pytest
from support import report, run, stress, summary

LEAN = {"RUBYOPT": "--disable-gems", "PYTHONDONTWRITEBYTECODE": "1", "PYTHONNOUSERSITE": "1"}
CASES = [
    ("ruby/missing_guard", "minor"),
    ("ruby/missing_mark", "minor"),
    ("ruby/moved_reference", "compact"),
    ("python/borrowed_across_alloc", "minor"),
    ("python/missing_untrack", "minor"),
    ("lua/unanchored_string", "major"),
    ("lua/finalized_parent", "major"),
    ("boehm/hidden_pointer", "major"),
]


@pytest.mark.parametrize("case, kind", CASES)
def test_a_planted_bug_bites_only_under_stress_and_its_twin_passes(case, kind, tmp_path):
    buggy = planted_cases.build(case, tmp_path / "buggy")
    fixed = planted_cases.build(case, tmp_path / "fixed", fixed=True)
    options = {"factor": 1, "kind": kind, "in_": buggy.library, "per_site": 4, "summary": "always"}

    assert run(buggy.command, LEAN | buggy.env).stdout == "ok\n"
    assert stress(buggy.command, env=LEAN | buggy.env, **options).returncode != 0

    twin = stress(fixed.command, env=LEAN | fixed.env, journal=tmp_path, **options)
    assert (twin.returncode, twin.stdout) == (0, "ok\n"), twin.stderr
    assert summary(twin).collector == case.split("/")[0] and summary(twin).collections > 0
    [process] = report(tmp_path)
    places = [f"{site['file']} {site['script']}" for site in process["sites"] if site["collections"]]
    assert any(f"/planted/{case}/" in place for place in places), places
