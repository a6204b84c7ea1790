"""Programs that break careless shims, under signal handlers and guard pages."""

import pytest
import sample_programs

WAYS = {
    "heap": {"collector": "heap", "marking": "off"},
    "poison": {"poison": "on", "verify": "full", "focus": "*"},
}
NAMES = [name for name in sample_programs.NAMES if name != "static_link"]


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("name", NAMES)
def test_a_correct_program_stays_correct_and_nothing_is_proved(verified, name, way):
    seen = verified(sample_programs.build(name), timeout=60, **WAYS[way])
    assert (seen.result.returncode, seen.result.stdout, seen.result.stderr) == (0, "ok\n", "")
    assert seen.diagnoses == []
