"""What the tests of hunt and replay share."""

import json
import time
from dataclasses import dataclass
from pathlib import Path

from support import TESTS, gcstress

FIXTURES = TESTS / "hunt" / "fixtures"
CLEAN, FOUND, ERROR, FAILS_ANYWAY, INCONCLUSIVE, UNSTRESSED = range(6)
FIXED, STILL_FAILS, UNCLEAR = 0, 1, 4


@dataclass
class Hunt:
    status: int
    verdict: str
    progress: str
    path: Path

    @property
    def plan(self):
        return json.loads(self.path.read_text())

    @property
    def scripts(self):
        return [site["script"] for site in self.plan["sites"]]

    @property
    def lines(self):
        return [int(script.rpartition(":")[2]) for script in self.scripts]


def hunt(folder, command, *flags, expect, **keywords):
    """Hunts in a folder, and checks the status."""
    result = gcstress("hunt", *flags, "--", *command, cwd=folder, **keywords)
    assert expect is None or result.returncode == expect, result.stderr + result.stdout
    plan = Path(folder) / "gcstress-hunt" / "plan.json"
    return Hunt(result.returncode, result.stdout, result.stderr, plan)


def verdict_of(folder, command, *flags, expect, **keywords):
    found = hunt(folder, command, "--json", "verdict.json", *flags, expect=expect, **keywords)
    verdict = json.loads((folder / "verdict.json").read_text())
    assert verdict["status"] == expect
    return verdict | {"text": found.verdict}


def replay(plan, *words, expect, **keywords):
    result = gcstress("replay", plan, *words, **keywords)
    assert result.returncode == expect, result.stderr + result.stdout
    return result


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False
