"""A finding names its suspects, and says why it has less when it does."""

import json
import re

import planted_cases
import pytest
from support import LINK_SHIM, SOURCE, TESTS, compile_to, gcstress, need

PROGRAMS = TESTS / "evidence/programs"
FIELDS = {
    "nested": ("pairs[2].text", "nest_t"),
    "in_union": ("either", "nest_t"),
    "in_array": (None, None),
    "global": ("table[3].text", None),
    "local_static": ("cache", None),
}


def hunt(folder, *command):
    result = gcstress("hunt", "--json", "verdict.json", "--", *command, cwd=folder)
    assert result.returncode == 1, result.stdout + result.stderr
    [finding] = json.loads((folder / "verdict.json").read_text())["findings"]
    return finding, " ".join(result.stdout.split())


def functions(frames):
    return [frame["function"] for frame in frames]


@pytest.fixture
def vm(tmp_path):
    return compile_to(tmp_path / "vm", "-O0", PROGRAMS / "vm.c", *LINK_SHIM)


@pytest.mark.parametrize(
    "scene, kind", [("read_after_free", "use-after-free"), ("read_past_end", "overflow")]
)
def test_a_hunt_finds_a_read_that_changes_no_result(tmp_path, line_of, scene, kind):
    program = compile_to(tmp_path / "reads", "-O0", "-w", PROGRAMS / "dead_memory.c")
    finding, text = hunt(tmp_path, program, scene)
    assert (finding["evidence"], finding["class"]) == ("proof", kind)
    assert text.startswith(f"dead_memory.c:{line_of('dead_memory.c', 'read')}: ")


def test_a_vm_with_a_callback_gets_its_three_places_and_gdb_stops_at_the_use(tmp_path, vm, line_of):
    finding, _ = hunt(tmp_path, vm)
    assert (finding["evidence"], finding["suspects"][0]["function"]) == ("proof", "add")
    assert functions(finding["object"]["made"])[:2] == ["number", "add"]
    assert "_start" not in functions(finding["object"]["made"])
    assert functions(finding["lost"])[0] == "collect"

    need("gdb")
    words = ["replay", "--gdb", "--at-use", "gcstress-hunt"]
    result = gcstress(*words, cwd=tmp_path, stdin="set width 0\nbacktrace 1\nquit\n")
    if "ptrace: Operation not permitted" in result.stderr:
        pytest.skip("this system allows no debugger")
    [top] = [line for line in result.stdout.splitlines() if "#0 " in line]
    assert " add (" in top and top.endswith(f"vm.c:{line_of('vm.c', 'use')}")


def test_without_a_proof_the_finding_stands_and_its_sites_are_the_suspects(tmp_path, vm):
    finding, text = hunt(tmp_path, vm, "pool")
    assert (finding["evidence"], finding["class"], finding["object"]) == ("result", None, None)
    assert "add" in functions(finding["suspects"])
    assert "The object is not known, since no check saw it being lost or used." in text


def test_a_limit_on_addresses_costs_only_the_diagnosis(tmp_path, vm):
    finding, text = hunt(tmp_path, "sh", "-c", f"ulimit -v 1000000; exec '{vm}'")
    assert finding["evidence"] != "proof" and finding["suspects"]
    assert "not enough free addresses for guard pages" in text


def holder_in(verified, library, method):
    script = f"holder = {method}\n10.times {{ [1].dup }}\nGC.start\nuse\nholder"
    command = ["ruby", "--disable-gems", "-r", library, "-e", script]
    seen = verified(*command, verify="full", factor=1, per_site=2, loading="off")
    [proof] = [diagnosis for diagnosis in seen.diagnoses if diagnosis["evidence"] == "proof"]
    return proof["holder"]


def holders(folder, *flags, compiler="cc"):
    headers = planted_cases.includes(need("ruby"), "-rrbconfig", "-e", planted_cases.RUBY_HEADERS)
    words = ["-O2", "-w", "-shared", "-fPIC", *headers, *flags, PROGRAMS / "holders.c"]
    return compile_to(folder / "holders.so", *words, compiler=compiler)


@pytest.mark.parametrize("compiler", ["cc", "clang"])
def test_a_field_gets_its_own_name_or_none(tmp_path, verified, compiler):
    library = holders(tmp_path, compiler=compiler)
    found = {method: holder_in(verified, library, method) for method in FIELDS}
    assert {name: (got["field"], got["structure"]) for name, got in found.items()} == FIELDS


def test_without_debug_information_a_field_has_only_its_offset(tmp_path, verified):
    library = holders(tmp_path, "-s")
    holder = holder_in(verified, library, "nested")
    assert (holder["field"], holder["offset"]) == (None, 48)
    assert holder_in(verified, library, "global")["field"] is None


def test_the_manual_lists_every_class():
    rows = (SOURCE / "src/journal/fault_classes.def").read_text()
    classes = set(re.findall(r'^FAULT_CLASS\(\d+, \w+,\s+"([a-z-]+)"', rows, re.MULTILINE))
    listed = set(re.findall(r"^\| `([a-z-]+)` \|", (SOURCE / "docs/findings.md").read_text(), re.MULTILINE))
    assert "overflow" in classes and classes <= listed
