"""What hunt and replay promise for any planted case."""

import json

import planted_cases
from support import gcstress


def hunt_and_replay(case, folder):
    """Returns the plan, once it has failed on replay and the fixed twin has passed."""
    buggy = planted_cases.build(case, folder / "buggy").command
    fixed = planted_cases.build(case, folder / "fixed", fixed=True).command
    path = folder / "found" / "plan.json"

    def expect(status, *arguments):
        result = gcstress(*arguments, cwd=folder, timeout=900)
        assert result.returncode == status, result.stdout + result.stderr

    expect(1, "hunt", "--out", path.parent, "--", *buggy)
    expect(1, "replay", path)
    expect(0, "replay", path, "--", *fixed)
    expect(0, "hunt", "--out", folder / "clean", "--", *fixed)
    plan = json.loads(path.read_text())
    assert 1 <= len(plan["sites"]) <= 3
    return plan
