"""Builds the programs of this folder, and runs their scenes with a journal."""

import functools
import itertools
from dataclasses import dataclass

import pytest
from support import TESTS, compile_to, report, stress

PROGRAMS = TESTS / "evidence/programs"


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    @functools.cache
    def build(source, *flags):
        output = tmp_path_factory.mktemp("evidence") / source.split(".")[0]
        return compile_to(output, "-O0", "-w", "-fno-builtin", *flags, PROGRAMS / source)

    return build


@pytest.fixture(scope="session")
def line_of():
    """The number of the line that ends in a comment with this last word."""

    def find(source, word):
        lines = (PROGRAMS / source).read_text().splitlines()
        [number] = [n for n, line in enumerate(lines, 1) if line.endswith(f" {word} */")]
        return number

    return find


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
