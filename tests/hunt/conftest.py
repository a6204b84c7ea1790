"""Makes `hunting` importable, and builds the VMs that most tests here hunt in."""

import sys
from pathlib import Path

import pytest
from support import compile_to

sys.path.insert(0, str(Path(__file__).parent))


@pytest.fixture(scope="session")
def steps(tmp_path_factory):
    source = Path(__file__).parent / "fixtures" / "steps.c"
    return compile_to(tmp_path_factory.mktemp("steps") / "steps", source)


@pytest.fixture(scope="session")
def suite(tmp_path_factory):
    source = Path(__file__).parent / "fixtures" / "suite.c"
    return compile_to(tmp_path_factory.mktemp("suite") / "suite", source)
