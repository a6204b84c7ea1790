"""The workflow in docs/ci.md. scripts/check-package tests the package that it installs."""

import re

from support import SOURCE, need, need_runtime, run

PAGE = (SOURCE / "docs" / "ci.md").read_text()


def test_the_workflow_passes_actionlint():
    [workflow] = re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL)
    linter = need_runtime("actionlint", "actionlint"), f"-shellcheck={need('shellcheck')}"
    result = run([*linter, "-"], stdin=workflow)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
