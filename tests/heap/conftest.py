"""Builds the programs of this folder, and runs them under the heap."""

import functools
import itertools
from dataclasses import dataclass

import pytest
from program_fixtures import program_fixtures
from support import TESTS, report, stress

program, line_of = program_fixtures(TESTS / "heap/programs")


@dataclass
class Checked:
    result: object
    journals: object

    @functools.cached_property
    def processes(self):
        return report(self.journals)

    @property
    def findings(self):
        return [finding for process in self.processes for finding in process["findings"]]

    @property
    def heap(self):
        return self.processes[0]["heap"]


@pytest.fixture
def checked(tmp_path):
    """Runs a command under the heap with a journal; takes the keywords of support.stress."""
    numbers = itertools.count()

    def run(*command, **options):
        journals = tmp_path / f"journals{next(numbers)}"
        journals.mkdir()
        options = {"collector": "heap", "factor": 4096, "journal": journals} | options
        return Checked(stress(command, **options), journals)

    return run
