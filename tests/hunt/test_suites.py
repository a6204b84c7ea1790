"""A bug in one of 200 shuffled tests, under the runners that people use."""

import pytest
from hunting import FOUND, STILL_FAILS, hunt, replay
from planted_cases import DEFAULT, build
from support import need, run

TESTS, GUILTY = 200, 137
# After GC.start, no collection of Ruby's own falls in the test, whatever the shuffle put before it.
RUBY_BUG = 'GC.start; l = Label.make(7); 20.times { |i| "filler #{i}" }; l.text == "label-7"'


def write_tests(path, head, line, innocent, guilty, tail=""):
    """One test to a line, each of which logs its turn. Returns the guilty one's place."""
    bodies = [guilty if n == GUILTY else innocent.replace("@", str(n)) for n in range(TESTS)]
    lines = [line.replace("@", str(n)).replace("BODY", body) for n, body in enumerate(bodies)]
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join([*head, *lines, tail]))
    return f"{path.parent.name}/{path.name}:{len(head) + GUILTY + 1}"


RUBY_HEAD = ['require "ext"', 'LOG = File.open("turns", "a"); LOG.sync = true; LOG << "\\n"']


def minitest(folder):
    build("ruby/missing_mark", folder / "lib")
    (folder / "Gemfile").write_text('gem "rake"\ngem "minitest"\n')
    (folder / "Rakefile").write_text('require "rake/testtask"\nRake::TestTask.new\n')
    if run([need("bundle"), "install", "--local"], cwd=folder).returncode != 0:
        pytest.skip("rake or minitest is not installed")
    head = [*RUBY_HEAD, 'require "minitest/autorun"', "class LabelTest < Minitest::Test"]
    line = 'def test_@; LOG << "@ "; assert((BODY)); end'
    place = write_tests(folder / "test/test_label.rb", head, line, '"a#{@}" != "b"', RUBY_BUG, "end")
    return ["bundle", "exec", "rake", "test"], place


def rspec(folder):
    build("ruby/missing_mark", folder / "lib")
    (folder / ".rspec").write_text("--order random\n")
    head = [*RUBY_HEAD, 'RSpec.describe "Label" do']
    line = 'it("does @") { LOG << "@ "; expect((BODY)).to be true }'
    place = write_tests(folder / "spec/label_spec.rb", head, line, '"a#{@}" != "b"', RUBY_BUG, "end")
    return [need("rspec")], place


def pytest_(folder):
    build("python/tracked_before_init", folder)
    (folder / "pytest.ini").write_text("")
    # Nothing can pin this shuffle but the hash seed.
    hook = "def pytest_collection_modifyitems(items): items.sort(key=lambda item: hash(item.name))"
    (folder / "conftest.py").write_text(hook)
    head = ["import ext", 'LOG = open("turns", "a"); print(file=LOG, flush=True)']
    line = 'def test_@(): print(@, end=" ", file=LOG, flush=True); assert BODY'
    guilty = "ext.make_bag([n] for n in range(4)) is not None"
    place = write_tests(folder / "tests/test_bag.py", head, line, "[[@]] != []", guilty)
    return [DEFAULT["python"], "-m", "pytest", "-q", "--assert=plain"], place


@pytest.mark.parametrize(
    "suite, flags", [(minitest, ["--keep-aslr"]), (rspec, []), (pytest_, ["--keep-aslr"])]
)
def test_the_one_guilty_test_is_named(tmp_path, suite, flags):
    command, place = suite(tmp_path)
    env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1}
    found = hunt(tmp_path, command, *flags, env=env, expect=FOUND)
    # Defining the test uses up its line's first visits. The one that is left may need another.
    assert place in found.scripts and len(found.scripts) <= 3
    replay(found.path, cwd=tmp_path, env=env, expect=STILL_FAILS)

    first, *others = [line.split() for line in (tmp_path / "turns").read_text().strip().split("\n")]
    assert len(first) == TESTS and first != sorted(first, key=int)
    assert all(turns == first[: len(turns)] for turns in others)
