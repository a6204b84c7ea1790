"""What every test needs: the build, real programs under the shim, and their summaries."""

import ctypes.util
import json
import os
import platform
import re
import shutil
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

TESTS = Path(__file__).resolve().parent
SOURCE = TESTS.parent
BUILD = Path(os.environ.get("GCSTRESS_BUILD", SOURCE / "build")).resolve()
LIBRARY = BUILD / ".libs" / "libgcstress.so"
COMMAND = BUILD / "gcstress"
# scripts/install-runtimes puts one folder here for each version, such as ruby-3.4.
RUNTIMES = Path(os.environ.get("GCSTRESS_RUNTIMES", Path.home() / ".cache/gcstress/runtimes"))

# scripts/check-aarch64 sets these, to build the tests' programs for that CPU and emulate them.
EMULATOR = os.environ.get("GCSTRESS_EMULATOR")
SYSROOT = Path(os.environ["GCSTRESS_SYSROOT"]) if EMULATOR else None
CPU = "aarch64" if EMULATOR else platform.machine()
LOADER = {"x86_64": "/lib64/ld-linux-x86-64.so.2", "aarch64": "/lib/ld-linux-aarch64.so.1"}[CPU]
CROSS_COMPILERS = {"cc": "aarch64-linux-gnu-gcc", "c++": "aarch64-linux-gnu-g++"}

ALLOCATORS = {"jemalloc": "jemalloc", "tcmalloc": "tcmalloc_minimal", "mimalloc": "mimalloc"}


def need(program):
    """The path of a program, or a skip that names it."""
    if EMULATOR and (SYSROOT / "usr/bin" / Path(program).name).exists():
        return str(SYSROOT / "usr/bin" / Path(program).name)
    return shutil.which(str(program)) or pytest.skip(f"{program} is not installed")


def need_package(name):
    """The compiler flags and the linker flags of a pkg-config package, or a skip."""
    if subprocess.run([need("pkg-config"), "--exists", name]).returncode:
        pytest.skip(f"the development files of {name} are not installed")
    return tuple(
        subprocess.check_output(["pkg-config", flag, name], text=True).split()
        for flag in ("--cflags", "--libs")
    )


def need_runtime(folder, program):
    """A program of a conda-forge runtime, as in need_runtime("ruby-3.4", "ruby"), or a skip."""
    path = RUNTIMES / folder / "bin" / program
    return str(path) if path.exists() else pytest.skip(f"{folder} is not installed")


def need_allocator(name):
    """The file name to preload for an allocator, "" for glibc, or a skip.

    A name with a version, such as "jemalloc-5.3.1", is a folder of scripts/install-runtimes."""
    if name == "glibc":
        return ""
    if "-" in name:
        path = RUNTIMES / name / "lib" / f"lib{ALLOCATORS[name.split('-')[0]]}.so"
        return str(path) if path.exists() else pytest.skip(f"{name} is not installed")
    if EMULATOR:
        return min(path.name for path in SYSROOT.glob(f"usr/lib/*/lib{ALLOCATORS[name]}.so.*"))
    return ctypes.util.find_library(ALLOCATORS[name]) or pytest.skip(f"{name} is not installed")


def compile_to(output, *arguments, compiler=None):
    """Builds sources and flags into `output`, as C++ if any source is."""
    words = [str(argument) for argument in arguments]
    name = compiler or ("c++" if any(word.endswith(".cpp") for word in words) else "cc")
    driver = [CROSS_COMPILERS[name], f"--sysroot={SYSROOT}"] if EMULATOR else [need(name)]
    Path(output).parent.mkdir(parents=True, exist_ok=True)
    flags = ["-g", "-D_GNU_SOURCE", "-pthread", f"-I{SOURCE}/src", "-o", str(output)]
    subprocess.run([*driver, *flags, *words], check=True)
    return Path(output)


LINK_SHIM = (f"-L{LIBRARY.parent}", "-lgcstress", f"-Wl,-rpath,{LIBRARY.parent}")


def run(command, env=None, stdin="", timeout=300, cwd=None):
    """Runs a command with `env` added to a clean environment. A timeout ends its whole group."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("STRESS_", "LD_PRELOAD"))}
    added = {name: str(value) for name, value in (env or {}).items()}
    if EMULATOR and "LD_PRELOAD" in added:
        added["QEMU_SET_ENV"] = "LD_PRELOAD=" + added.pop("LD_PRELOAD")
    with subprocess.Popen(
        [str(word) for word in ([EMULATOR, *command] if EMULATOR else command)],
        env=inherited | added,
        cwd=cwd,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        errors="surrogateescape",
        start_new_session=True,
    ) as child:
        try:
            out, err = child.communicate(stdin, timeout)
        except subprocess.TimeoutExpired:
            os.killpg(child.pid, signal.SIGKILL)
            raise
    return subprocess.CompletedProcess(command, child.returncode, out, err)


def fixed_addresses():
    """Words to put before a sanitized program, whose shadow may not fit a random layout."""
    return ["setarch", "-R"] if run(["setarch", "-R", "true"]).returncode == 0 else []


def stress(command, allocator="glibc", env=None, stdin="", timeout=300, cwd=None, **options):
    """Runs a command under the shim; factor=1 sets STRESS_FACTOR, and in_= sets STRESS_IN."""
    variables = {f"STRESS_{name.upper().rstrip('_')}": value for name, value in options.items()}
    preload = {"LD_PRELOAD": f"{LIBRARY} {need_allocator(allocator)}".strip()}
    return run(command, preload | variables | (env or {}), stdin, timeout, cwd)


def gcstress(*arguments, **keywords):
    """Runs the command; takes the keywords of `run`."""
    if not COMMAND.exists():
        pytest.skip("the command was not built")
    return run([COMMAND, *arguments], **keywords)


def report(journals):
    """The processes in the JSON report on a folder."""
    result = gcstress("report", "--format", "json", journals)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)["processes"]


@dataclass
class Summary:
    name: str
    pid: int
    bytes: int
    allocations: int
    collections: int
    collector: str
    allocator: str
    notes: str


SUMMARY = re.compile(
    r"gcstress: (.*)\[(\d+)\]: (\d+) bytes in (\d+) allocations, (\d+) collections"
    r" \((\w+), ([^)]+)\)(?:; (.*))?$",
    re.MULTILINE,
)


def summaries(result):
    """Every summary line of a run made with summary="always"."""
    return [
        Summary(name, int(pid), int(size), int(count), int(collections), *rest)
        for name, pid, size, count, collections, *rest in SUMMARY.findall(result.stderr)
    ]


def summary(result):
    """The last summary line, which is that of the process that was started."""
    assert summaries(result), result.stderr
    return summaries(result)[-1]
