"""A full disk costs a hunt neither its verdict nor an earlier finding, and never makes it pass."""

import pytest
from hunt.hunting import ERROR, FOUND, INCONCLUSIVE, UNSTRESSED
from planted_cases import build
from verdicts.cases import on_small_disk


def test_a_finding_is_printed_and_the_earlier_one_kept_when_the_output_has_no_room(folder):
    script = """echo first | gcstress hunt -o small/out -- sh -c 'cat; ./overflow' >&2
                cp -r small/out before; cat /dev/zero >small/fill
                seq 9000 | gcstress hunt -o small/out -- sh -c 'cat; ./overflow'
                diff -r before small/out >&2"""
    result = on_small_disk(folder, "size=64k", script)
    assert "overflow" in result.stdout and (folder / "before/plan.json").exists()
    assert result.returncode == 0, result.stderr


def test_a_finding_is_printed_when_the_output_is_read_only(folder):
    result = on_small_disk(folder, "ro", "gcstress hunt -o small/out -- ./overflow")
    assert result.returncode in (FOUND, ERROR) and "overflow" in result.stdout
    assert "Read-only" in result.stdout + result.stderr


@pytest.mark.parametrize("options", ["size=256k", "nr_inodes=40"])
def test_a_journal_that_finds_no_room_is_never_part_of_a_pass(folder, options):
    built = build("python/missing_untrack", folder)
    command = "./correct; for i in $(seq 60); do /bin/true; done; " + " ".join(map(str, built.command))
    script = 'TMPDIR=$PWD/small gcstress hunt -- sh -c "$COMMAND"'
    result = on_small_disk(folder, options, script, env=built.env | {"COMMAND": command})
    assert result.returncode in (ERROR, INCONCLUSIVE, UNSTRESSED), result.stdout
    assert "journal" in result.stdout + result.stderr
