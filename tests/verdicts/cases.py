"""What the tests of verdicts share."""

import os
import shlex

import pytest
from support import COMMAND, TESTS, need, run

PROGRAMS = TESTS / "verdicts" / "programs"
PYTHON = "/usr/bin/python3"
AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


def shell(folder, script, before=(), **keywords):
    """Runs a script in which `gcstress` is the command."""
    function = f'gcstress() {{ {shlex.quote(str(need(COMMAND)))} "$@"; }}\n'
    return run([*before, "bash", "-c", function + script], cwd=folder, **keywords)


def on_small_disk(folder, options, script, **keywords):
    """Runs a script while ./small is a tmpfs with these options; or skips."""
    (folder / "small").mkdir()
    namespace = [need("unshare"), "--map-root-user", "--mount"]
    mount = f"mount -t tmpfs -o {options} none small"
    if shell(folder, mount, namespace).returncode != 0:
        pytest.skip("this user cannot mount a tmpfs in a namespace here")
    return shell(folder, f"{mount}\n{script}", namespace, **keywords)


def need_other_user():
    need("setpriv")
    if os.getuid() != 0 or run([*AS_NOBODY, "true"], cwd="/").returncode != 0:
        pytest.skip("only root can become another user")
