"""Each command that the manual shows with its output prints just that."""

import shutil

import pytest
from manual_pages import follow
from support import SOURCE, need

PID = r"(?<=\[)\d+"
# These depend on the environment and on the build of jq, and set the widths of the columns.
ANY_NUMBER = r" *\b(?:0x[0-9a-f]+|[0-9a-f]{16}|\d+)\b"


@pytest.mark.parametrize(
    "page, varying, commands",
    [("heap.md", PID, 9), ("embedding.md", PID, 4), ("options.md", PID, 1), ("running.md", ANY_NUMBER, 2)],
    ids=["heap", "embedding", "options", "running"],
)
def test_each_command_prints_what_its_page_shows(tmp_path, page, varying, commands):
    need("jq")
    folder = shutil.copytree(SOURCE / "docs/example", tmp_path / "docs/example", copy_function=shutil.copyfile)
    folder.chmod(0o755)
    (tmp_path / "src").symlink_to(SOURCE / "src")
    assert len(follow(page, folder, varying)) == commands
