"""Builds the programs of this folder, and runs their scenes with a journal."""

import functools
import itertools
from dataclasses import dataclass

import pytest
from program_fixtures import program_fixtures
from support import TESTS, report, stress

program, line_of = program_fixtures(TESTS / "evidence/programs")


@dataclass
class Verified:
    result: object
    journals: object

    @functools.cached_property
    def processes(self):
        return report(self.journals)

    @property
    def diagnoses(self):
        return [diagnosis for process in self.processes for diagnosis in process["diagnoses"]]

    @property
    def notes(self):
        return " ".join(note for process in self.processes for note in process["notes"])


@pytest.fixture
def verified(tmp_path):
    """Runs a command under STRESS_VERIFY; takes the keywords of support.stress."""
    numbers = itertools.count()

    def run(*command, **options):
        journals = tmp_path / f"journals{next(numbers)}"
        journals.mkdir()
        options = {"verify": "on", "factor": "1M", "journal": journals} | options
        return Verified(stress(command, **options), journals)

    return run
