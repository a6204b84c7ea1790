"""What is particular to each allocator: its optional functions, and the cost of purging it."""

import re
import subprocess

import pytest
from scenarios import passes
from support import LIBRARY, SOURCE, TESTS, compile_to, need, need_allocator, run

SIZED = ["free_sized", "free_aligned_sized"]
OLD_NAMES = ["cfree", "__libc_free", "__libc_cfree"]


@pytest.mark.parametrize(
    "allocator, option, names",
    [
        ("jemalloc-5.3.1", "heap", SIZED),
        ("jemalloc-5.3.1", "poison", SIZED),
        ("tcmalloc-2.18", "poison", SIZED + OLD_NAMES),
        ("tcmalloc", "poison", OLD_NAMES),
        ("mimalloc", "poison", ["vfree", *OLD_NAMES]),
        ("glibc", "heap", ["__libc_free"]),
        ("glibc", "poison", ["__libc_free"]),
    ],
)
def test_every_way_to_free_reaches_poison_and_the_checked_heap(allocator, option, names):
    options = {"collector": "heap"} if option == "heap" else {"poison": "on"}
    env = {"BACKING": need_allocator(allocator)}
    result = passes("aliases", "releases", allocator=allocator, env=env, **options)
    assert set(result.stdout.split()) >= set(names) and result.stderr == ""


def test_mimallocs_own_ways_to_request_count_once():
    passes("aliases", "requests", allocator="mimalloc")


def test_a_program_that_probes_for_them_finds_none_on_glibc():
    passes("aliases", "finds_none", collector="heap")


def exports(library):
    words = [need("nm"), "-D", "--defined-only", "--format=just-symbols", library]
    return {name.split("@")[0] for name in subprocess.check_output(words, text=True).split()}


# An allocator's own interface, its settings and statistics, and ways to get a block uncounted.
LEFT_ALONE = re.compile(
    r"(tc|mi|je)_\w+|tcmalloc_\w+|_Z[^nd]\w+|\w+_hook|malloc_(conf\w*|message|stats\w*|(good_)?size)"
    r"|nallocx|__libc_(malloc|calloc|p?valloc|memalign)|__posix_memalign|_+aligned_m?alloc"
)


@pytest.mark.parametrize(
    "allocator", ["jemalloc", "tcmalloc", "mimalloc", "jemalloc-5.3.1", "tcmalloc-2.18"]
)
def test_no_allocator_has_a_function_for_blocks_that_the_shim_overlooks(allocator):
    path = run([need("cc"), f"-print-file-name={need_allocator(allocator)}"]).stdout.strip()
    hooked = re.findall(r'HOOK\("(\w+)"', (SOURCE / "src/interpose/optional.c").read_text())
    unknown = exports(path) - exports(LIBRARY) - set(hooked)
    about_blocks = {name for name in unknown if re.search(r"(?<!M)alloc|free|dup|^_Z[nd]", name)}
    assert {name for name in about_blocks if not LEFT_ALONE.fullmatch(name)} == set()


@pytest.mark.parametrize("allocator, blocks", [("glibc", 2000), ("mimalloc", 3000)])
def test_purging_ten_times_the_heap_takes_about_ten_times_the_work(allocator, blocks, tmp_path):
    program = compile_to(tmp_path / "fragmented", "-O1", TESTS / "bench/fragmented.c")
    env = {"LD_PRELOAD": f"{LIBRARY} {need_allocator(allocator)}", "STRESS_FACTOR": "32K"}

    def instructions(count):
        counter = [need("valgrind"), "--tool=cachegrind", "--cache-sim=no"]
        result = run([*counter, program, count], env, cwd=tmp_path)
        return int(re.findall(r"I +refs: +([\d,]+)", result.stderr)[-1].replace(",", ""))

    assert instructions(10 * blocks) < 12 * instructions(blocks)
