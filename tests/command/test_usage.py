"""Help, mistakes, and the pages that are written from the table of subcommands."""

import re

import pytest
from command.helpers import is_one_line
from support import BUILD, COMMAND, SOURCE, gcstress, need, run

SUBCOMMANDS = ["run", "report", "hunt", "replay"]


def declared_options():
    """Each row of options.def as (flag, variable, value's name, default, meaning)."""
    table = (SOURCE / "src/core/options.def").read_text()
    rows = []
    for field, rest in re.findall(r'^OPTION\((\w+),(.*?")\)$', table, re.MULTILINE | re.DOTALL):
        variable, value, default, *meaning = re.findall(r'"([^"]*)"', rest)
        rows.append(("--" + field.replace("_", "-"), variable, value, default, "".join(meaning)))
    assert len(rows) == table.count("\nOPTION(")
    return rows


def flags_in_help(name):
    return set(re.findall(r"^  (?:-\w, )?(--[\w-]+)", gcstress(name, "--help").stdout, re.M))


def test_version_is_that_of_the_package():
    version = re.search(r"AC_INIT\(\[gcstress\], \[(.*?)\]", (SOURCE / "configure.ac").read_text())
    for words in ["--version"], ["version"], ["run", "--version"], ["report", "-V"]:
        assert gcstress(*words).stdout == f"gcstress {version[1]}\n"


def test_overview_names_each_subcommand_and_is_an_error_only_when_unasked():
    asked, unasked = gcstress("--help"), gcstress()
    assert (asked.returncode, unasked.returncode, unasked.stderr) == (0, 2, asked.stdout)
    assert re.findall(r"^  gcstress (\w+) \[OPTIONS\]", asked.stdout, re.MULTILINE) == SUBCOMMANDS


@pytest.mark.parametrize("name", SUBCOMMANDS)
def test_help_has_examples_and_statuses_and_fits_a_terminal(name):
    result = gcstress(name, "--help", env={"STRESS_FACTOR": "nonsense"})
    assert result.returncode == 0
    assert f"\nExamples:\n  gcstress {name} " in result.stdout and "\nExit status:" in result.stdout
    assert max(map(len, result.stdout.splitlines())) <= 80
    assert gcstress("help", name).stdout == gcstress(name, "-h").stdout == result.stdout


def test_run_takes_every_option_as_a_flag():
    assert {row[0] for row in declared_options()} <= flags_in_help("run")


def test_the_page_of_options_is_in_step_with_the_table():
    page = (SOURCE / "docs/options.md").read_text()
    assert [line for line in page.splitlines() if line.startswith("| `STRESS_")] == [
        f"| `{variable}` | `{flag} {value}` | {f'`{usual}`' if usual else 'unset'} | {meaning} |"
        for flag, variable, value, usual, meaning in declared_options()
    ]


@pytest.mark.parametrize(
    "arguments, status, words",
    [
        (["rnu"], 2, ["'rnu'", "did you mean run?"]),
        (["Report"], 2, ["'Report'", "did you mean report?"]),
        (["ruby", "x.rb"], 2, ["'ruby'"]),
        (["--factor", "4k", "run"], 2, ["'--factor'"]),
        (["run"], 125, ["needs a COMMAND"]),
        (["run", "--"], 125, ["needs a COMMAND"]),
        (["run", "--facto", "4k", "true"], 125, ["'--facto'", "did you mean --factor?"]),
        (["run", "-factor=4k", "true"], 125, ["'-factor'", "did you mean --factor?"]),
        (["run", "--per_site=2", "true"], 125, ["did you mean --per-site?"]),
        (["run", "--zzz\n\x1b", "true"], 125, [r"'--zzz\x0a\x1b'", "run --help"]),
        (["run", "--\u200f", "true"], 125, [r"'--\xe2\x80\x8f'"]),
        (["run", "--factor"], 125, ["--factor needs a value"]),
        (["run", "--factor", "--", "true"], 125, ["--factor needs a value"]),
        (["run", "--factor", "4x", "true"], 125, ["--factor", "'4x'", "4 KiB"]),
        (["run", "--factor", "-1", "true"], 125, ["--factor", "'-1'"]),
        (["run", "--collector=rubby", "true"], 125, ["--collector", "'rubby'", "ruby"]),
        (["run", "--sites", "@/no/such", "true"], 125, ["--sites", "/no/such"]),
        (["run", "--quiet=no", "true"], 125, ["--quiet takes no value"]),
        (["run", "--allocator", "jemaloc", "true"], 125, ["'jemaloc'", "jemalloc"]),
        (["run", "--allocator", "/etc/passwd", "true"], 125, ["'/etc/passwd'"]),
        (["run", "--journal", "/dev/null/j", "true"], 125, ["--journal", "/dev/null/j"]),
        (["report"], 2, ["needs a DIR"]),
        (["report", "a", "b"], 2, ["'b'"]),
        (["report", "-format", "json", "a"], 2, ["'-format'", "did you mean --format?"]),
        (["report", "--format", "yaml", "a"], 2, ["'yaml'", "text, json, trace or pprof"]),
        (["report", "--top", "0", "a"], 2, ["--top", "'0'"]),
        (["report", "-o", "", "a"], 2, ["--output", "empty"]),
        (["report", "/no/such"], 2, ["'/no/such'", "No such file"]),
    ],
    ids=lambda value: ascii(value) if isinstance(value, list) else "",
)
def test_a_mistake_gets_one_line_that_names_it(arguments, status, words):
    assert is_one_line(gcstress(*arguments), status, *words)


def test_a_bad_variable_is_named_unless_its_flag_replaces_it():
    bad = {"STRESS_FACTOR": "1,5"}
    assert is_one_line(gcstress("run", "true", env=bad), 125, "STRESS_FACTOR", "'1,5'")
    assert gcstress("run", "--factor", "0", "true", env=bad).returncode == 0


def test_the_manual_renders_cleanly_with_every_flag_and_variable():
    need(COMMAND)
    page = run([need("groff"), "-man", "-ww", "-Tutf8", "-P-cbou", BUILD / "gcstress.1"])
    assert page.stderr == ""
    for name in SUBCOMMANDS:
        section = re.search(rf"^gcstress {name}\n(.*?)^\S", page.stdout, re.MULTILINE | re.DOTALL)
        assert flags_in_help(name) <= set(re.findall(r"--[\w-]+", section[1]))
    for _, variable, value, *_ in declared_options():
        assert f"{variable}={value}" in page.stdout


def completions(*words, cwd=None):
    need(COMMAND)
    script = (
        '. "$0"; COMP_WORDS=(gcstress "$@"); COMP_CWORD=$#; _gcstress\n'
        'printf "%s\\n" "${COMPREPLY[@]}"'
    )
    result = run([need("bash"), "-c", script, BUILD / "completion/gcstress", *words], cwd=cwd)
    assert result.stderr == ""
    return set(result.stdout.splitlines()) - {""}


@pytest.mark.parametrize("name", SUBCOMMANDS)
def test_completion_offers_each_subcommand_and_its_flags(name):
    assert completions(name[:-1]) == {name}
    assert completions(name, "--") - {"--"} == flags_in_help(name)


def test_completion_offers_words_paths_and_commands(tmp_path):
    (tmp_path / "my journals").mkdir()
    (tmp_path / "my file").touch()
    assert completions("run", "--kind", "m") == {"major", "minor"}
    assert completions("run", "--allocator", "=", "je") == {"jemalloc"}
    assert completions("run", "--factor", "") == set()
    assert completions("report", "my", cwd=tmp_path) == {"my journals"}
    assert completions("report", "-o", "my", cwd=tmp_path) == {"my journals", "my file"}
    assert "printf" in completions("run", "--", "print")


def test_completion_passes_shellcheck():
    result = run([need("shellcheck"), "-s", "bash", "-"], stdin=gcstress("--completion").stdout)
    assert result.returncode == 0, result.stdout
