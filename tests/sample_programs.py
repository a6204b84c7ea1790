"""Builds programs/: correct programs that break careless shims. Each prints "ok"."""

import fcntl
import shutil
from pathlib import Path

from support import BUILD, TESTS, compile_to

FOLDER = TESTS / "programs"
OUT = BUILD / "scratch" / "programs"
NAMES = sorted(
    path.stem
    for path in FOLDER.iterdir()
    if path.suffix in (".c", ".cpp") and not path.name.startswith("lib_")
)

# With or without the shim, these count on glibc's allocator.
GLIBC_ONLY = ["deepbind", "fork_in_handler", "memory_limit"]

# -fno-builtin keeps the compiler from removing paired calls of malloc and free.
FLAGS = ["-O1", "-w", "-fno-builtin", "-U_FORTIFY_SOURCE"]
CXX_FLAGS = ["-std=gnu++17", "-fsized-deallocation"]
PLUGIN_COPIES = 24

LINKED = {
    "atfork_alloc": "early",
    "early_alloc": "early",
    "exit_while_busy": "early",
    "late_alloc": "early",
    "linked_new": "new",
}
LOADED = {"plugin_new": "new", "cxx_plugin": "cxx", "deepbind": "plugin", "dlopen_tls": "plugin"}


def compile_source(stem, output, *extra):
    [source] = FOLDER.glob(f"{stem}.c*")
    newest = max(path.stat().st_mtime for path in (source, FOLDER / "check.h", Path(__file__)))
    if not output.exists() or output.stat().st_mtime < newest:
        compile_to(output, *FLAGS, *(CXX_FLAGS if source.suffix == ".cpp" else []), source, *extra)
    return output


def build_library(name):
    library = compile_source(f"lib_{name}", OUT / "lib" / f"lib{name}.so", "-fPIC", "-shared")
    for number in range(PLUGIN_COPIES if name == "plugin" else 0):
        copy = library.with_name(f"libplugin{number}.so")
        if not copy.exists() or copy.stat().st_mtime < library.stat().st_mtime:
            shutil.copy(library, copy)


def build(name):
    """The path of a program, which tests running side by side share."""
    OUT.mkdir(parents=True, exist_ok=True)
    extra = ["-static"] if name == "static_link" else []
    if name in LINKED:
        extra = [f"-L{OUT}/lib", f"-l{LINKED[name]}", "-Wl,-rpath,$ORIGIN/lib"]
    with open(OUT / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if name in LINKED | LOADED:
            build_library((LINKED | LOADED)[name])
        return compile_source(name, OUT / name, *extra)
