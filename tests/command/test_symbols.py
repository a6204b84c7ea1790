"""A site is named by function, file and line where the module can tell, and never wrongly."""

import os
import re
import shutil
import socket

import pytest
from command.helpers import PROGRAMS, line_of_site, record
from support import LOADER, SOURCE, gcstress, need, report, run

NAMED = f"take_one (steps.c:{line_of_site('steps.c')})"
NAMELESS = r"steps\+0x[0-9a-f]+"


def build(folder, *flags, compiler="cc", source="steps.c"):
    program = folder / "steps"
    common = ["-D_GNU_SOURCE", f"-I{SOURCE}/src", "-o", program, PROGRAMS / source]
    result = run([need(compiler), *flags, *common])
    assert result.returncode == 0, result.stderr
    return program


def busiest(folder):
    return max(report(folder / "j")[0]["sites"], key=lambda site: site["collections"])["native"]


def site_of(program):
    record(program.parent / "j", program, "take", 20)
    return busiest(program.parent)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("flags", ["-O0", "-O2", "-O2 -no-pie", "-O2 -gdwarf-4 -gz", "-O2 -flto"])
def test_debug_information_gives_the_inlined_function_and_its_line(tmp_path, compiler, flags):
    assert site_of(build(tmp_path, "-g", *flags.split(), compiler=compiler)) == NAMED


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_a_cxx_name_is_demangled(tmp_path, compiler):
    program = build(tmp_path, "-g", "-O2", compiler=compiler, source="method.cpp")
    assert site_of(program) == f"shop::basket::fill(int) (method.cpp:{line_of_site('method.cpp')})"


def test_a_program_that_the_loader_was_asked_to_run_is_its_own_module(tmp_path, steps):
    record(tmp_path / "j", LOADER, steps, "take", 20)
    assert busiest(tmp_path) == NAMED


def test_a_symbol_alone_gives_the_function_and_an_offset(tmp_path):
    assert re.fullmatch(rf"take \({NAMELESS}\)", site_of(build(tmp_path, "-O0")))


def test_a_stripped_module_does_not_borrow_the_name_of_an_exported_neighbour(tmp_path):
    assert re.fullmatch(NAMELESS, site_of(build(tmp_path, "-O0", "-rdynamic", "-s")))


def test_a_separate_debug_file_is_used_only_if_it_belongs(tmp_path):
    program, debug = build(tmp_path, "-g", "-O2"), tmp_path / "steps.debug"
    run([need("objcopy"), "--only-keep-debug", program, debug])
    run(["objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", program])
    assert site_of(program) == NAMED
    (tmp_path / "other").mkdir()
    shutil.copy(build(tmp_path / "other", "-g", "-O0"), debug)
    assert re.fullmatch(NAMELESS, busiest(tmp_path))


def test_a_debug_file_that_nothing_vouches_for_is_not_used(tmp_path):
    build(tmp_path, "-g", "-O0").rename(tmp_path / "steps.debug")
    assert re.fullmatch(NAMELESS, site_of(build(tmp_path, "-O2", "-s", "-Wl,--build-id=none")))


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_module_that_was_rebuilt_or_removed_gives_an_offset(tmp_path, build_id):
    program = build(tmp_path, "-g", "-O2", f"-Wl,--build-id={build_id}")
    assert site_of(program) == NAMED
    build(tmp_path, "-g", "-O0", f"-Wl,--build-id={build_id}")
    offset = busiest(tmp_path)
    assert re.fullmatch(NAMELESS, offset)
    program.unlink()
    assert busiest(tmp_path) == offset
    os.mkfifo(program)
    assert busiest(tmp_path) == offset


def test_no_debug_server_is_asked(tmp_path):
    site_of(build(tmp_path, "-s"))
    with socket.create_server(("127.0.0.1", 0)) as server:
        env = {
            "DEBUGINFOD_URLS": f"http://127.0.0.1:{server.getsockname()[1]}",
            "DEBUGINFOD_CACHE_PATH": tmp_path / "cache",
            "DEBUGINFOD_TIMEOUT": 1,
            "no_proxy": "*",
        }
        assert gcstress("report", tmp_path / "j", env=env).returncode == 0
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
