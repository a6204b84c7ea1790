"""Correct programs and real ones, under the heap."""

import itertools
import os
from xml.etree import ElementTree

import pytest
import real_programs
import sample_programs
from support import LIBRARY, need, report, run

ALLOCATORS = ["glibc", "jemalloc"]
SAMPLES = [
    (name, allocator)
    for name, allocator in itertools.product(sample_programs.NAMES, ALLOCATORS)
    if allocator == "glibc" or name not in sample_programs.GLIBC_ONLY
]


@pytest.mark.parametrize("name, allocator", SAMPLES)
def test_a_correct_program_stays_correct(checked, name, allocator):
    result = checked(sample_programs.build(name), allocator=allocator).result
    assert (result.returncode, result.stdout, result.stderr) == (0, "ok\n", "")


@pytest.mark.parametrize("allocator", ALLOCATORS)
@pytest.mark.parametrize(
    "name",
    "unusual_roots coroutines unreadable_pages signals_untouched small_stack errno_kept close_fds"
    " dlopen_tls exit_while_busy fork_threads libc_locks spawn_children".split(),
)
def test_a_correct_program_is_marked_at_each_point_and_shows_no_leak(checked, name, allocator):
    options = {"check": "full", "factor": "512K", "quarantine": "256K", "allocator": allocator}
    marked = checked(sample_programs.build(name), **options)
    assert (marked.result.stdout, marked.findings) == ("ok\n", [])
    assert marked.heap["markings"] > 2
    assert (marked.heap["markings_skipped"], marked.heap["recovered"]) == (0, 0)


@pytest.mark.parametrize(
    "scene, allocator",
    [
        ("moves_its_pointers", "glibc"),
        ("ends_on_a_signal_stack_in_its_frame", "glibc"),
        ("looks_free_up_in_its_allocator", "glibc"),
        ("looks_free_up_in_its_allocator", "jemalloc"),
        ("fills_what_nallocx_promises", "jemalloc"),
        ("doubles_a_vast_untouched_block", "glibc"),
    ],
)
def test_a_correct_habit_raises_no_alarm(program, checked, scene, allocator):
    marked = checked(program("habits.c"), scene, check="full", allocator=allocator)
    assert (marked.result.returncode, marked.result.stdout, marked.findings) == (0, "ok\n", [])
    assert (marked.heap["markings_skipped"], marked.heap["recovered"]) == (0, 0)


@pytest.mark.parametrize(
    "scene, reason",
    [
        ("starts_a_pid_namespace", "another PID namespace"),
        ("enters_a_sandbox_by_prctl", "seccomp filter"),
        ("enters_a_sandbox_by_syscall", "seccomp filter"),
        ("outgrows_the_table", "no memory"),
    ],
)
def test_a_marking_that_would_do_harm_is_skipped_aloud(program, checked, scene, reason):
    factor = "1G" if scene == "outgrows_the_table" else 4096
    skipped = checked(program("habits.c"), scene, check="full", factor=factor)
    if skipped.result.returncode == 77:
        pytest.skip("this user may make no namespace")
    assert (skipped.result.returncode, skipped.result.stdout, skipped.findings) == (0, "ok\n", [])
    assert any(reason in note for process in skipped.processes for note in process["notes"])


@pytest.mark.parametrize("allocator", ALLOCATORS)
@pytest.mark.parametrize("name", real_programs.COMMANDS)
def test_a_real_program_behaves_as_before(checked, tmp_path, name, allocator):
    command = real_programs.COMMANDS[name](tmp_path)
    plain, under_heap = run(command), checked(*command, allocator=allocator)
    assert (under_heap.result.returncode, under_heap.result.stderr) == (0, plain.stderr)
    assert under_heap.result.stdout == plain.stdout
    assert {finding["kind"] for finding in under_heap.findings} <= {"leak"}
    assert sum(process["heap"]["markings"] for process in under_heap.processes) > 1


def test_redis_serves_as_before_and_leaks_nothing(tmp_path):
    variables = {"STRESS_COLLECTOR": "heap", "STRESS_FACTOR": 4096, "STRESS_JOURNAL": tmp_path}
    served = real_programs.redis(tmp_path, variables | {"LD_PRELOAD": LIBRARY})
    assert served == ("Background saving started\n1500\n3000\n4\n", 0, "")
    server = report(tmp_path)[0]
    assert (server["allocator"], server["findings"]) == ("jemalloc", [])
    assert server["heap"]["markings"] > 1 and server["heap"]["markings_skipped"] == 0


def calls(frames):
    """Three calls, each as its module and its place in a page, which no load address changes."""
    distinct = list(dict.fromkeys(frames))[:3]
    return tuple((os.path.realpath(module), address % 4096) for module, address in distinct)


def memcheck_leaks(command, folder):
    flags = ["--leak-check=full", "--show-leak-kinds=definite,indirect,possible"]
    flags += ["--trace-children=yes", "--trace-children-skip=*/cc1,*/cp,*/rm"]
    flags += ["--undef-value-errors=no", "--xml=yes", f"--xml-file={folder}/%p.xml"]
    run([need("valgrind"), *flags, *command])
    for path in folder.glob("*.xml"):
        # The file of a process that ends in exec is cut short, and holds no leak.
        for error in ElementTree.parse(path).iter("error") if "Leak_" in path.read_text() else []:
            if error.findtext("kind").startswith("Leak_"):
                yield calls(
                    (frame.findtext("obj", ""), int(frame.findtext("ip"), 16) + 1)
                    for frame in error.iter("frame")
                    if "vgpreload" not in frame.findtext("obj", "")
                )


@pytest.mark.parametrize("name", ["sort", "git", "gcc", "ruby"])
def test_each_leak_in_a_real_program_is_one_that_memcheck_finds(checked, tmp_path, name):
    command = real_programs.COMMANDS[name](tmp_path)
    # At exit Ruby 3.1 unmaps the lower half of its pages, so they must rise as under memcheck.
    rising = [need("setarch"), "--addr-compat-layout"] if name == "ruby" else []
    ours = {
        calls((frame["module"], frame["address"]) for frame in leak["allocated"])
        for leak in checked(*rising, *command).findings
    }
    if not ours:
        pytest.skip(f"this version of {name} does not leak")
    assert ours - set(memcheck_leaks(command, tmp_path)) == set()
