"""Builds the programs of this folder, and runs them under the heap."""

import functools
import itertools
from dataclasses import dataclass

import pytest
from support import TESTS, compile_to, report, stress

PROGRAMS = TESTS / "heap/programs"


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    """program("counts.c", "-O2") is the path of that build."""

    @functools.cache
    def build(source, *flags):
        output = tmp_path_factory.mktemp("heap") / source.split(".")[0]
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
