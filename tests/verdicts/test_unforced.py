"""A program that gcstress cannot stress is named as what it is, and its hunt is never clean."""

import pytest
from hunt.hunting import CLEAN, UNSTRESSED, hunt
from support import compile_to, gcstress, need, run
from verdicts.cases import PROGRAMS

GO_TEST = 'package p\nimport "testing"\nfunc TestNothing(t *testing.T) { t.Log(make([]int, 9)) }\n'


def prepare(folder, files, *command, **keywords):
    for name, text in files.items():
        (folder / name).write_text(text)
    result = run([need(command[0]), *command[1:]], cwd=folder, **keywords)
    assert result.returncode == 0, result.stderr


@pytest.fixture(scope="module")
def go(tmp_path_factory):
    return {"GOCACHE": tmp_path_factory.mktemp("go"), "GOFLAGS": "-mod=mod", "GOTOOLCHAIN": "local"}


def test_the_jvm_is_named(tmp_path):
    prepare(tmp_path, {"Main.java": "class Main { public static void main(String[] w) {} }"}, "javac", "Main.java")
    assert "JVM" in hunt(tmp_path, ["java", "Main"], expect=UNSTRESSED).verdict


def test_ocaml_is_named_and_its_c_heap_can_still_be_hunted(tmp_path):
    prepare(tmp_path, {"main.ml": 'print_endline "ok"'}, "ocamlopt", "-o", "main", "main.ml")
    assert "OCaml" in hunt(tmp_path, ["./main"], expect=UNSTRESSED).verdict
    hunt(tmp_path, ["./main"], "--collector=heap", expect=CLEAN)


@pytest.mark.parametrize(
    "command, name",
    [(["php", "-r", "echo 1;"], "PHP"), (["erl", "-noshell", "-eval", "halt()."], "Erlang")],
    ids=["php", "erlang"],
)
def test_an_interpreter_is_named(tmp_path, command, name):
    assert name in hunt(tmp_path, [need(command[0]), *command[1:]], expect=UNSTRESSED).verdict


def test_go_test_is_named(tmp_path, go):
    prepare(tmp_path, {"go.mod": "module p\n", "p_test.go": GO_TEST}, "go", "test", env=go)
    assert "Go" in hunt(tmp_path, ["go", "test", "-count=1", "-vet=off"], env=go, expect=UNSTRESSED).verdict


@pytest.mark.parametrize(
    "command",
    [["./main"], ["sh", "-c", "./correct; ./main"], ["sh", "-c", "./correct; cp main gone; ./gone; rm gone"]],
    ids=["first", "beside", "deleted"],
)
def test_a_static_go_program_is_named(folder, go, command):
    prepare(folder, {"main.go": "package main\nfunc main() {}\n"}, "go", "build", "main.go", env=go)
    assert "Go program" in hunt(folder, command, expect=UNSTRESSED).verdict


@pytest.mark.parametrize("linkage", [[], ["-static"]], ids=["dynamic", "static"])
@pytest.mark.parametrize("command", [["./main"], ["sh", "-c", "./correct && ./main"]], ids=["first", "beside"])
def test_a_musl_executable_still_runs_and_is_named(folder, linkage, command):
    compile_to(folder / "main", "-DFIXED", *linkage, PROGRAMS / "overflow.c", compiler="musl-gcc")
    assert "musl" in hunt(folder, command, expect=UNSTRESSED).verdict
    result = gcstress("run", "-q", "--factor=1", "--", *command, cwd=folder)
    assert result.stdout.count("hello") == " ".join(command).count("./") and "musl" in result.stderr


def test_a_static_program_is_named_though_it_ends_by_starting_another(folder):
    (folder / "first.c").write_text('#include <unistd.h>\nint main(void) { return execl("./correct", "c", NULL); }')
    compile_to(folder / "first", "-static", folder / "first.c")
    assert "statically" in hunt(folder, ["sh", "-c", "exec ./first"], expect=UNSTRESSED).verdict


def test_the_jvm_is_named_beside_a_c_program_if_it_loads_a_library_of_the_project(folder):
    source = 'class Main { public static void main(String[] w) { System.loadLibrary("words"); } }'
    prepare(folder, {"Main.java": source}, "javac", "Main.java")
    compile_to(folder / "libwords.so", "-DFIXED", "-shared", "-fPIC", PROGRAMS / "overflow.c")
    command = ["sh", "-c", "./correct; java -Djava.library.path=. Main"]
    assert "JVM" in hunt(folder, command, expect=UNSTRESSED).verdict
