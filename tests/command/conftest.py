import pytest
from command.helpers import PROGRAMS, record
from support import TESTS, compile_to


@pytest.fixture(scope="session")
def steps(tmp_path_factory):
    """See programs/steps.c."""
    folder = tmp_path_factory.mktemp("programs")
    return compile_to(folder / "steps", "-O2", "-rdynamic", PROGRAMS / "steps.c")


@pytest.fixture(scope="session")
def static(tmp_path_factory):
    folder = tmp_path_factory.mktemp("static")
    return compile_to(folder / "lonely", "-static", TESTS / "programs/static_link.c")


@pytest.fixture(scope="session")
def whole(tmp_path_factory, steps):
    """The bytes of a journal with several blocks of events, and records after the first."""
    folder = tmp_path_factory.mktemp("whole")
    record(folder, steps, "take", 200, "thread", "worker", "task", "fiber")
    (journal,) = folder.iterdir()
    return journal.read_bytes()
