"""Real, publicly reported bugs in Debian 12's packages. No driver asks for a collection."""

import pytest
from hunting import FOUND, STILL_FAILS, hunt, replay
from support import TESTS, need, run

# Any later build of a package may have the fix.
BUGS = [
    # github.com/ohler55/oj/pull/1032
    ("ruby", "oj_stream_writer.rb", "ruby-oj", "3.14.2-1+deb12u1"),
    # github.com/sparklemotion/sqlite3-ruby/pull/723
    ("ruby", "sqlite3_function_moved.rb", "ruby-sqlite3", "1.4.2-4+b3"),
    # github.com/python/cpython/issues/106905
    ("python3", "python_ast_reentry.py", "python3.11", "3.11.2-6+deb12u9"),
]


@pytest.mark.parametrize("runtime, driver, package, version", BUGS, ids=[bug[2] for bug in BUGS])
def test_a_reported_bug_is_found_and_reduced(tmp_path, runtime, driver, package, version):
    if run([need("dpkg-query"), "-W", "-f", "${Version}", package]).stdout != version:
        pytest.skip(f"{package} {version} is not installed")
    found = hunt(tmp_path, [f"/usr/bin/{runtime}", TESTS / "reported" / driver], expect=FOUND)
    assert 1 <= len(found.scripts) <= 3
    replay(found.path, expect=STILL_FAILS)
