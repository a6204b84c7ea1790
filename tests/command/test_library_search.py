"""The command finds its own library, wherever the two are put."""

import os
import re
import shutil
from pathlib import Path

import pytest
from command.helpers import is_one_line
from support import BUILD, COMMAND, LIBRARY, need, run

SHOW = ["run", "--factor", "1", "--", "sh", "-c", 'cd / && grep -m 1 libgcstress /proc/self/maps']


def configured(name):
    """A folder of the Makefile, such as bindir."""
    value = re.search(rf"^{name} = (.*)$", (BUILD / "Makefile").read_text(), re.MULTILINE)[1]
    return re.sub(r"\$\{(\w+)\}", lambda inner: configured(inner[1]), value)


def put(source, folder):
    folder.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(source, folder))


def install(root):
    """The two files as a moved prefix holds them."""
    command = put(need(COMMAND), Path(f"{root}/{configured('bindir')}"))
    return command, put(LIBRARY, Path(f"{root}/{configured('libdir')}"))


def loaded_by(command, **keywords):
    result = run([command, *SHOW], **keywords)
    assert result.returncode == 0 and "ERROR" not in result.stderr, result.stderr
    return Path(result.stdout[result.stdout.index("/") : -1])


def test_in_the_build_tree():
    assert loaded_by(need(COMMAND)) == LIBRARY


def test_behind_libtools_wrapper(tmp_path):
    library = put(LIBRARY, tmp_path / ".libs")
    assert loaded_by(put(need(COMMAND), tmp_path / ".libs")) == library


def test_by_a_link_on_the_path(tmp_path):
    command, library = install(tmp_path / "prefix")
    (tmp_path / "gcstress").symlink_to(command)
    assert loaded_by("gcstress", env={"PATH": f"{tmp_path}:{os.environ['PATH']}"}) == library


@pytest.mark.parametrize("name", ["moved", "with space", "with:colon", "with$LIB"])
def test_in_a_moved_prefix_of_any_name_and_with_such_a_temporary_folder(tmp_path, name):
    command, library = install(tmp_path / name)
    temporary = tmp_path / name / "temporary"
    temporary.mkdir()
    assert loaded_by(command, env={"TMPDIR": temporary}) == library
    assert not list(temporary.iterdir())


def test_a_child_that_becomes_another_user_can_follow_the_link(tmp_path):
    command, _ = install(tmp_path / "with space")
    show = ["sh", "-c", 'stat -c %a "${LD_PRELOAD%/*}"']
    assert run([command, "run", "--factor=0", "--", *show]).stdout == "711\n"


def test_a_missing_library_is_an_error_that_says_where_it_was_sought(tmp_path):
    if Path(configured("libdir"), LIBRARY.name).exists():
        pytest.skip("the library is installed where this build would find it")
    command, library = install(tmp_path)
    library.unlink()
    assert is_one_line(run([command, *SHOW]), 125, "libgcstress.so", str(command.parent))
