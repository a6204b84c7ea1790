"""Builds the cases in planted/: each has one collector bug, and a twin without it under -DFIXED."""

from dataclasses import dataclass, field
from pathlib import Path

from support import SYSROOT, TESTS, compile_to, need, need_package, need_runtime, run

PLANTED = TESTS / "planted"
RUBY_HEADERS = 'puts RbConfig::CONFIG.values_at("rubyhdrdir", "rubyarchhdrdir")'
PYTHON_HEADERS = 'import sysconfig; print(sysconfig.get_paths()["include"])'
# conda-forge keeps uv.h one folder up.
NODE_HEADERS = (
    '["/node", ""].map((end) => path.join(process.execPath, "../../include", end)).join("\\n")'
)
DEFAULT = {"ruby": "ruby", "python": "/usr/bin/python3", "lua": "lua5.4", "r": "Rscript", "node": "node"}


@dataclass
class Built:
    """Prints "ok" and exits with 0 unless the bug bites. `library` is a value for STRESS_IN."""

    command: list
    env: dict = field(default_factory=dict)
    library: str = "ext.so"


def cases(runtime):
    """Names such as "ruby/missing_mark"."""
    return sorted(f"{runtime}/{folder.name}" for folder in (PLANTED / runtime).iterdir())


def includes(*question):
    folders = run(question).stdout.splitlines()
    # An emulated program may give a folder with or without the root that it runs in.
    root = str(SYSROOT or "")
    return [f"-I{root}{folder.removeprefix(root)}" for folder in folders]


def find_lua(name):
    """The interpreter, compiler flags and linker flags of "lua5.4" or the like, or a skip."""
    if name != "lua5.5":
        return need(name), *need_package(name)
    prefix = Path(need_runtime("lua-5.5", "lua")).parents[1]
    libraries = [f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-llua"]
    return f"{prefix}/bin/lua", [f"-I{prefix}/include"], libraries


def build(case, out, fixed=False, interpreter=None):
    runtime, source, out = case.split("/")[0], PLANTED / case, Path(out)
    # At -O0 a dead reference stays on the stack and hides the bug.
    flags = ["-O2", *(["-DFIXED"] if fixed else [])]
    if runtime == "boehm":
        program = compile_to(out / "main", *flags, source / "main.c", *need_package("bdw-gc")[1])
        return Built([program], library="libgc.so*")

    def extension(headers, name="ext.so", **choices):
        [code] = source.glob("ext.c*")
        standard = ["-std=c++20"] if code.suffix == ".cpp" else []
        words = [*flags, *standard, "-fPIC", "-shared", *headers, code]
        return compile_to(out / name, *words, **choices)

    if runtime == "lua":
        program, headers, _ = find_lua(interpreter or DEFAULT[runtime])
        extension(headers)
        return Built([program, source / "main.lua"], {"LUA_CPATH": f"{out}/?.so"})
    program = need(interpreter or DEFAULT[runtime])
    if runtime == "ruby":
        extension(includes(program, "-rrbconfig", "-e", RUBY_HEADERS))
        return Built([program, "-I", out, source / "main.rb"])
    if runtime == "python":
        extension(includes(program, "-c", PYTHON_HEADERS))
        return Built([program, source / "main.py"], {"PYTHONPATH": out})
    if runtime == "r":
        # The headers of R 4.6 use C23's typed enums, which gcc 12 lacks.
        library = extension(includes(program, "-e", 'cat(R.home("include"))'), compiler="clang")
        return Built([program, "--vanilla", source / "main.R", library])
    addon = extension(includes(program, "-p", NODE_HEADERS), "ext.node")
    return Built([program, source / "main.js", addon], library="ext.node")
