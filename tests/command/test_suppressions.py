"""The reader of suppressions, with the names that tests have."""

import pytest
from command.helpers import PROGRAMS
from support import SOURCE, compile_to, need_package, run

NAMES = [
    *("", " ", "Shop#test_red", "Shop#test_red ", " Shop#test_red", "Shop#test_redder", "#"),
    *("a*", "ab", "*", "^a", "a", "a$", "$", "costs $5", "a\\", "a\\*", "\\x61", "a\\$"),
    *("a\nb", "a\\x0ab", "a\r", "a\tb", "caf\u00e9", "caf\udce9", "\ufeffa", "t[a:b]", "\x1b[0m"),
]


@pytest.fixture(scope="module")
def suppress(tmp_path_factory):
    parts = "cli/read/suppressions cli/base/fail cli/base/memory cli/base/quote core/quantity"
    sources = [SOURCE / "src" / f"{part}.c" for part in parts.split()]
    compiling, linking = need_package("jansson")
    output = tmp_path_factory.mktemp("suppress") / "suppress"
    return compile_to(output, *compiling, PROGRAMS / "suppress.c", *sources, *linking)


def accepted(suppress, lines):
    positions = run([suppress, "/dev/stdin", *NAMES], stdin=lines).stdout.split()
    return [NAMES[int(position)] for position in positions]


def test_the_line_for_a_name_is_printable_and_accepts_that_name_alone(suppress):
    for name in NAMES:
        line = run([suppress, name]).stdout
        assert line[:-1].replace("\ufeff", "").isprintable()
        assert accepted(suppress, line) == [name]


@pytest.mark.parametrize(
    "line, names",
    [
        ("test: Shop#test_redd", ["Shop#test_redder"]),
        ("TEST:^Shop*red$", ["Shop#test_red"]),
        ("test:costs $5", ["costs $5"]),
        ("test:t[a:b]", ["t[a:b]"]),
        ("native:*\nleak:*", []),
    ],
)
def test_a_typed_line_needs_no_escapes(suppress, line, names):
    assert accepted(suppress, line) == names
