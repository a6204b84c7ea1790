"""What is built and installed, and that it works where it lands."""

import os
import shlex
import shutil
import tempfile
from pathlib import Path

import pytest
from support import BUILD, COMMAND, LIBRARY, LOADER, SOURCE, TESTS, compile_to, need, run, summary

NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
EXAMPLE = SOURCE / "docs" / "example"


def succeeds(command, **keywords):
    result = run(command, **keywords)
    assert result.returncode == 0, result.stdout + result.stderr
    return result


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


@pytest.mark.quick
def test_the_library_exports_exactly_the_listed_symbols():
    listing = succeeds([need("nm"), "-D", "--defined-only", "--format=just-symbols", LIBRARY])
    assert sorted(listing.stdout.split()) == (TESTS / "install" / "exports.txt").read_text().split()


@pytest.mark.quick
def test_the_library_needs_only_libc():
    lines = succeeds([need("objdump"), "-p", LIBRARY]).stdout.splitlines()
    needed = {line.split()[1] for line in lines if "NEEDED" in line}
    assert needed - {Path(LOADER).name} == {"libc.so.6"}


@pytest.fixture
def open_folder():
    """One that another user can read and write."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        yield Path(folder)


def install(stage):
    """Returns the prefix, inside the stage."""
    if not COMMAND.exists():
        pytest.skip("the command was not built")
    succeeds([need("make"), "-C", BUILD, "install", f"DESTDIR={stage}"])
    [command] = stage.rglob("bin/gcstress")
    return command.parent.parent


def test_install_gives_every_file_and_uninstall_takes_them_back(tmp_path):
    stage = tmp_path / "a space"
    assert files_in(install(stage)) == {
        "bin/gcstress",
        "include/gcstress.h",
        "lib/libgcstress.so",
        "lib/pkgconfig/gcstress.pc",
        "share/bash-completion/completions/gcstress",
        "share/man/man1/gcstress.1",
        "share/man/man3/gcstress.3",
    }
    succeeds(["make", "-C", BUILD, "uninstall", f"DESTDIR={stage}"])
    assert files_in(tmp_path) == set()


def test_a_moved_prefix_works_from_another_folder_for_a_user_who_is_not_root(open_folder):
    prefix = install(open_folder / "stage").rename(open_folder / "moved")
    tiny = compile_to(open_folder / "tiny", "-O2", EXAMPLE / "tiny.c")
    script = shutil.copy(EXAMPLE / "squares.lisp", open_folder)
    user, command = NOBODY if os.geteuid() == 0 else [], prefix / "bin" / "gcstress"

    preload = {"LD_PRELOAD": prefix / "lib" / "libgcstress.so", "STRESS_SUMMARY": "always"}
    assert summary(succeeds([*user, tiny, script], env=preload)).bytes > 0
    succeeds([*user, command, "run", "--factor", "1", "--", "ls", "/"], cwd=open_folder)
    assert run([*user, command, "hunt", "--", tiny, script], cwd=open_folder).returncode == 1

    search = {"PKG_CONFIG_PATH": prefix / "lib" / "pkgconfig"}
    flags = succeeds([need("pkg-config"), "--define-prefix", "--cflags", "--libs", "gcstress"], env=search).stdout
    linked = compile_to(open_folder / "tasks", f"-I{TESTS}", TESTS / "shim/programs/tasks.c", *flags.split())
    assert run([linked, "measure"], {"LD_LIBRARY_PATH": prefix / "lib"}).stdout == "ok\n"


def test_the_tarball_builds_the_library_with_no_autotools_and_no_packages(tmp_path):
    sources = tmp_path / "sources"
    succeeds([need("make"), "-C", BUILD, "distdir", f"distdir={sources}"])
    absent = [f"{tool}=false" for tool in ("ACLOCAL", "AUTOCONF", "AUTOMAKE", "AUTOHEADER")]
    choices = ["--disable-command", f"--prefix={tmp_path}/a b", "PKG_CONFIG=false", "CFLAGS=-O0"]
    configured = succeeds(["./configure", *choices], cwd=sources)
    assert "unit tests will be skipped" in configured.stdout
    succeeds(["make", "install", *absent], cwd=sources, timeout=900)
    shutil.rmtree(sources)
    preload = {"LD_LIBRARY_PATH": tmp_path / "a b/lib", "LD_PRELOAD": "libgcstress.so"}
    options = {"STRESS_FACTOR": 1, "STRESS_SUMMARY": "always"}
    assert summary(succeeds(["ls"], env=preload | options)).collections > 0

    search = {"PKG_CONFIG_PATH": tmp_path / "a b/lib/pkgconfig"}
    flags = succeeds([need("pkg-config"), "--cflags", "gcstress"], env=search).stdout
    assert shlex.split(flags) == [f"-I{tmp_path}/a b/include"]


def test_the_manual_page_renders_and_names_every_function():
    page = succeeds([need("man"), "--warnings", "-l", SOURCE / "docs" / "gcstress.3"])
    exported = (TESTS / "install" / "exports.txt").read_text().split()
    assert page.stderr == ""
    assert [name for name in exported if name.startswith("gcstress_") and name not in page.stdout] == []
