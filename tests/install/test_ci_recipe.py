"""The workflow in docs/ci.md. scripts/check-package tests the package that it installs."""

import re
import shlex
import shutil

from support import SOURCE, compile_to, gcstress, need, need_runtime, run

PAGE = (SOURCE / "docs" / "ci.md").read_text()


def test_the_workflow_passes_actionlint():
    [workflow] = re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL)
    linter = need_runtime("actionlint", "actionlint"), f"-shellcheck={need('shellcheck')}"
    result = run([*linter, "-"], stdin=workflow)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


def test_the_workflows_shards_find_a_bug_and_leave_what_it_uploads(tmp_path):
    step = re.search(r"gcstress (hunt --shard .*?) -- ", PAGE.replace("\\\n", ""))[1]
    tiny = compile_to(tmp_path / "tiny", "-O2", SOURCE / "docs/example/tiny.c")
    shutil.copy(SOURCE / "docs/example/squares.lisp", tmp_path)
    (tmp_path / "reports").mkdir()
    for shard in "1", "2":
        words = shlex.split(step.replace("${{ matrix.shard }}", shard))
        result = gcstress(*words, "--", tiny, "squares.lisp", cwd=tmp_path)
        assert result.returncode in (0, 1), result.stdout + result.stderr
        if result.returncode == 1:
            break
    for path in "gcstress-hunt/plan.json", "reports/hunt.json", "reports/hunt.xml":
        assert (tmp_path / path).exists()
