"""testthat."""

import pytest
from suites import COUNTS_COLLECTIONS, TESTTHAT, Run, check_out, interpreter
from support import need

DESCRIPTION = """Package: shop
Version: 1.0
Title: A Suite
Description: Holds two tests.
Author: The gcstress project
Maintainer: ORPHANED
License: Unlimited
Suggests: testthat
Config/testthat/edition: 3
Config/testthat/parallel: true
"""


@pytest.mark.parametrize("version, block", [(None, "block: holds"), ("testthat-3.3", "block / holds")])
def test_edges(tmp_path, version, block):
    edge = "test-edges.R: {}".format
    folder = check_out("r", tmp_path / "suite")
    command = [interpreter("r", version), "-e", TESTTHAT.format("test-edges.R")]
    whole = Run(folder, command, env={"LC_ALL": "C", "CI": "false"})
    assert b"test-edges.R:9: " in whole.failed[edge("bytes")], whole.output
    assert b"raw \xdb\xdb" in whole.failed.pop(edge("bytes"))
    assert b"no database" in whole.failed.pop("test-edges.R")
    assert not whole.failed and whole.passed >= {edge("skip"), edge("twin (2)"), edge(block)}
    assert whole.traits == {edge("counts"): COUNTS_COLLECTIONS} and not whole.outside_traits

    snapshot = (folder / "_snaps/edges.md").read_text()
    (folder / "set-up").unlink()
    part = Run(folder, command, only=whole.named(edge("inner suite")))
    assert part.passed == {edge("inner suite")} and not (folder / "set-up").exists()
    assert (folder / "_snaps/edges.md").read_text() == snapshot


def test_a_shuffle_is_the_same_in_every_run_unless_it_is_seeded(tmp_path):
    folder = check_out("r", tmp_path / "suite")
    tests = "".join(f'test_that("{n}", {{ expect_true(runif(1) < 2) }})\n' for n in range(12))
    (folder / "test-many.R").write_text(tests)

    def order(before):
        script = f'{before}; testthat::test_file("test-many.R", shuffle = TRUE)'
        return Run(folder, [interpreter("r", "testthat-3.3"), "-e", script]).names

    pinned = order("runif(1)")
    assert len(pinned) == 12 and pinned == order("NULL") != order("set.seed(77)")


def test_tests_are_reported_under_r_cmd_check_in_parallel_workers(tmp_path):
    folder = tmp_path / "suite"
    files = {
        "DESCRIPTION": DESCRIPTION,
        "NAMESPACE": "",
        "tests/testthat.R": 'testthat::test_check("shop")\n',
        "tests/testthat/test-one.R": 'test_that("green", { succeed() })\n',
        "tests/testthat/test-two.R": 'test_that("red", { fail("no stock") })\n',
    }
    for name, text in files.items():
        (folder / "shop" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "shop" / name).write_text(text)
    # With an empty repository of its own, the check asks no server for its list of packages.
    (folder / "src/contrib").mkdir(parents=True)
    (folder / "src/contrib/PACKAGES").touch()
    names = ["CRAN", "BioCsoft", "BioCann", "BioCexp"]
    repositories = ", ".join(f'{name} = "file://{folder}"' for name in names)
    (folder / "profile").write_text(f"options(repos = c({repositories}))\n")
    env = {"R_PROFILE_USER": folder / "profile", "_R_CHECK_SYSTEM_CLOCK_": 0}
    seen = Run(folder, [need("R"), "CMD", "check", "--no-manual", "shop"], env=env)
    assert seen.passed == {"test-one.R: green"}, seen.output
    assert b"no stock" in seen.failed["test-two.R: red"]
    assert "Starting 2 test" in (folder / "shop.Rcheck/tests/testthat.Rout.fail").read_text()
