"""Fixtures for a folder of small C programs."""

import functools

import pytest
from support import compile_to


def program_fixtures(folder):
    @pytest.fixture(scope="session")
    def program(tmp_path_factory):
        """program("counts.c", "-O2") is the path of that build."""

        @functools.cache
        def build(source, *flags):
            output = tmp_path_factory.mktemp("program") / source.split(".")[0]
            return compile_to(output, "-O0", "-w", "-fno-builtin", *flags, folder / source)

        return build

    @pytest.fixture(scope="session")
    def line_of():
        """The number of the line that ends in a comment with this last word."""

        def find(source, word):
            lines = (folder / source).read_text().splitlines()
            [number] = [n for n, line in enumerate(lines, 1) if line.endswith(f" {word} */")]
            return number

        return find

    return program, line_of
