"""Builds the programs in shim/programs/. Each holds scenarios, and runs the one that it is given."""

import functools
import os
import zlib

from support import BUILD, LINK_SHIM, TESTS, compile_to, stress

FOLDER = TESTS / "shim" / "programs"


@functools.cache
def program(name, *extra):
    """Linked with the shim, unless there are other flags."""
    [source] = FOLDER.glob(f"{name}.c*")
    worker = os.environ.get("PYTEST_XDIST_WORKER", "alone")
    folder = BUILD / "scratch" / worker / str(zlib.crc32(repr(extra).encode()))
    flags = ["-O1", "-fno-builtin", f"-I{TESTS}", source, *(extra or LINK_SHIM)]
    return compile_to(folder / name, *flags)


def passes(name, *arguments, **options):
    """Runs a scenario, which checks itself and prints "ok" last."""
    result = stress([program(name), *arguments], **{"timeout": 120} | options)
    assert result.returncode == 0 and result.stdout.endswith("ok\n"), result.stdout + result.stderr
    return result
