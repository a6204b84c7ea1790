"""Runs the suites in fixtures/ as a hunt does, and reads their tests from the journals."""

import shutil
import struct
import tempfile
from dataclasses import dataclass
from pathlib import Path

import planted_cases
from support import LINK_SHIM, RUNTIMES, TESTS, compile_to, need, need_package, need_runtime, stress

FIXTURES = TESTS / "suites" / "fixtures"

# From src/journal/format.h.
HEADER_SIZE, USED_AT, TRAITS_AT, NOTES_AT = 1024, 16, 96, 192
TEST_RECORD = 8
RUNNING, PASSED, FAILED, INHERITED = range(4)
COUNTS_COLLECTIONS, MEASURES_MEMORY, ENDS_STRESS = 1, 2, 4


@dataclass
class Record:
    id: int
    name: str
    state: int
    traits: int
    message: bytes
    started: int
    journal: str


def text_at(data, offset):
    return data[offset : data.index(b"\0", offset)]


def records_in(path):
    data, at = path.read_bytes(), HEADER_SIZE
    while at < struct.unpack_from("Q", data, USED_AT)[0]:
        kind, size = struct.unpack_from("II", data, at)
        if kind == TEST_RECORD:
            id_, started, state, traits, message = struct.unpack_from("QQIII", data, at + 8)
            name = text_at(data, at + 36).decode()
            message = text_at(data, message + 8) if message else b""
            yield Record(id_, name, state, traits, message, started, path.name)
        at += size


class Run:
    """One run with the plug-ins. `only` holds the records of the tests to run."""

    def __init__(self, folder, command, only=None, env=None, **options):
        self.journals = Path(tempfile.mkdtemp(dir=folder.parent))
        variables = {"GCSTRESS_HUNTING": 1, "GCSTRESS_ROOT": folder} | (env or {})
        if only is not None:
            variables["GCSTRESS_ONLY_TESTS"] = ",".join(f"{test.id:016x}" for test in only) or "1"
        options = {"factor": 0, "journal": self.journals} | options
        result = stress(command, env=variables, cwd=folder, **options)
        self.status, self.output = result.returncode, result.stdout + result.stderr

        paths = list(self.journals.glob("*.journal"))
        records = sorted((r for path in paths for r in records_in(path)), key=lambda r: r.started)
        self.records = [record for record in records if record.state != INHERITED]
        self.names = [record.name for record in self.records]
        self.passed = {r.name for r in self.records if r.state == PASSED}
        self.failed = {r.name: r.message for r in self.records if r.state == FAILED}
        self.traits = {r.name: r.traits for r in self.records if r.traits}
        headers = [path.read_bytes()[:HEADER_SIZE] for path in paths]
        self.notes = "".join(text_at(header, NOTES_AT).decode() for header in headers)
        self.outside_traits = {struct.unpack_from("I", h, TRAITS_AT)[0] for h in headers} - {0}

    def named(self, *names):
        return [next(record for record in self.records if record.name == name) for name in names]


def interpreter(runtime, version=None):
    """The system's interpreter, or that of a folder of scripts/install-runtimes."""
    program = planted_cases.DEFAULT[runtime]
    return need_runtime(version, Path(program).name) if version else need(program)


def check_out(runtime, folder, program=None, fixed=True):
    """Copies a runtime's suites to a folder. Given an interpreter, builds their extension there."""
    shutil.copytree(FIXTURES / runtime, folder, ignore=shutil.ignore_patterns("ext.c"))
    if program:
        question, name = {
            "ruby": (["-rrbconfig", "-e", planted_cases.RUBY_HEADERS], "ext.so"),
            "python": (["-c", planted_cases.PYTHON_HEADERS], "ext.so"),
            "r": (["-e", 'cat(R.home("include"))'], "ext.so"),
            "node": (["-p", planted_cases.NODE_HEADERS], "ext.node"),
        }[runtime]
        flags = ["-O2", "-fPIC", "-shared", *["-DFIXED"] * fixed]
        headers = planted_cases.includes(program, *question)
        compiler = "clang" if runtime == "r" else None
        compile_to(folder / name, *flags, *headers, FIXTURES / runtime / "ext.c", compiler=compiler)
    return folder


@dataclass
class Shop:
    """The suite with two planted bugs. `name` makes a test's name of a word such as "red"."""

    runtime: str
    arguments: list
    name: str
    guilty: dict  # from the word of each test that meets a bug to its functions, the faulty one first

    def command(self, program):
        return [program, *(need(word) if isinstance(word, Path) else word for word in self.arguments)]

    def test(self, word):
        return self.name.format(word)

    @property
    def tests(self):
        plain = [f"plain_{n}" for n in range(8)]
        return {self.test(w) for w in [*plain, "red", "deadline", "counts_collections", *self.guilty]}


RUBY_BUGS = {"slices": ["slices"], "notes": ["note_make", "note_mark", "note_text"]}
RSPEC = ["-e", 'require "rspec/core"; RSpec::Core::Runner.invoke', "--"]
PYTHON_BUGS = {"bags": ["make_bag"], "holders": ["holder_dealloc", "holder_clear"]}
PYTEST = ["-B", "-W", "error", "-m", "pytest", "-q", "-p", "no:cacheprovider"]
UNITTEST = ["-B", "-W", "error", "-m", "unittest"]
R_BUGS = {"bounds": ["make_bounds"], "squares": ["make_squares"]}
TESTTHAT = 'testthat::test_file("{}", reporter = "check", stop_on_failure = TRUE)'
NODE_BUGS = {"options": ["configure", "describe"], "key": ["set_key", "checksum"]}
MOCHA = RUNTIMES / "npm/node_modules/mocha/bin/mocha.js"
MOCHA_12 = RUNTIMES / "npm/node_modules/mocha-12/bin/mocha.js"

SHOPS = {
    "minitest": Shop("ruby", ["-w", "-I.", "minitest_shop.rb"], "Shop#test_{}", RUBY_BUGS),
    "test-unit": Shop("ruby", ["-w", "-I.", "test_unit_shop.rb"], "Shop#test_{}", RUBY_BUGS),
    "rspec": Shop("ruby", ["-w", "-I.", *RSPEC, "rspec_shop.rb"], "Shop {}", RUBY_BUGS),
    "pytest": Shop("python", [*PYTEST, "pytest_shop.py"], "pytest_shop.py::test_{}", PYTHON_BUGS),
    "unittest": Shop("python", [*UNITTEST, "unittest_shop"], "unittest_shop.Shop.test_{}", PYTHON_BUGS),
    "testthat": Shop("r", ["-e", TESTTHAT.format("test-shop.R")], "test-shop.R: {}", R_BUGS),
    "node:test": Shop("node", ["--test", "node_shop.js"], "node_shop.js: Shop > {}", NODE_BUGS),
    "mocha": Shop("node", [MOCHA, "--fail-zero", "mocha_shop.js"], "mocha_shop.js: Shop {}", NODE_BUGS),
}


def build_check_shop(folder, fixed):
    compiling, linking = need_package("check")
    words = [*["-DFIXED"] * fixed, *compiling, FIXTURES / "c/check_shop.c", *LINK_SHIM, *linking]
    return compile_to(folder / "check_shop", "-w", *words)
