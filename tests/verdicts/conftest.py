import shutil
import tempfile
from pathlib import Path

import pytest
from support import compile_to
from verdicts.cases import PROGRAMS, need_other_user


@pytest.fixture(scope="session")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")
    compile_to(folder / "overflow", "-w", PROGRAMS / "overflow.c")
    compile_to(folder / "correct", "-DFIXED", PROGRAMS / "overflow.c")
    return folder


@pytest.fixture
def folder(tmp_path, programs):
    """A working folder that holds ./overflow and its mended twin, ./correct."""
    return shutil.copytree(programs, tmp_path / "work")


@pytest.fixture
def open_folder(programs):
    """The same where any user can reach it, for a command that becomes another user."""
    need_other_user()
    with tempfile.TemporaryDirectory(dir="/tmp") as path:
        shutil.copytree(programs, path, dirs_exist_ok=True)
        Path(path).chmod(0o755)
        yield Path(path)
