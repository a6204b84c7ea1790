"""Nothing outside src/platform/arch is tied to a CPU, and nothing is tied to one linker."""

import re

import pytest
from support import BUILD, SOURCE, TESTS, compile_to, need, report, run

TIED_TO_A_CPU = {
    "the name of a CPU": r"(?i)x86|amd64|aarch64|arm64|ia32|__arm",
    "a register": r"\b(r[abcd]x|r[sd]i|r[sbi]p|r(8|9|1[0-5])|x(19|2\d|30)|[xyz]mm\d*)\b"
    r"|\bREG_R[A-Z0-9]{1,2}\b|mcontext\.\w|user_regs",
    "an instruction": r'\b(__asm__|asm)\b[ a-z_]*\(\s*"(?!"|_\w+"\))',
    "a size of page": r"(?i:\bpage\w*)\W+(4096|0x1000|0xfff|16384|65536|1 << 1[246])\b"
    r"|(&|%) ~?(0xfff|4095|4096)\b|\bPAGE_(SIZE|SHIFT|MASK|BYTES)\b",
    "a width of addresses": r"(<<|>>) 4[78]\b",
}


def ties(text):
    return [
        f"{what}: {match.group()}"
        for what, pattern in TIED_TO_A_CPU.items()
        for match in re.finditer(pattern, text)
    ]


@pytest.mark.quick
def test_only_the_arch_folder_is_tied_to_a_cpu():
    files = [path for path in (SOURCE / "src").rglob("*") if path.suffix in (".c", ".h", ".def")]
    found = {path: ties(path.read_text()) for path in files}
    inside = {path for path in files if SOURCE / "src/platform/arch" in path.parents}
    assert {path: tied for path, tied in found.items() if tied and path not in inside} == {}
    assert any(found[path] for path in inside)


@pytest.mark.parametrize(
    "line",
    [
        "#ifdef __x86_64__",
        "context->uc_mcontext.pc",
        "/* rbx is kept */",
        '__asm__ volatile("pause");',
        "enum { PAGE = 4096 };",
        "start & ~0xfff",
        "address >> 47",
    ],
)
def test_that_search_sees_each_kind_of_tie(line):
    assert ties(line)


@pytest.mark.parametrize("linker", ["gold", "lld"])
def test_another_linker_makes_a_library_that_finds_its_own_frames(linker, tmp_path):
    need(f"ld.{linker}")
    library = tmp_path / "libgcstress.so"
    rule = "objects: ; @echo $(libgcstress_la_OBJECTS) $(libinternal_la_OBJECTS)"
    names = run(["make", "-s", "-C", BUILD, "--eval", rule, "objects"])
    objects = [BUILD / name for name in names.stdout.split()]
    objects = [path.parent / ".libs" / f"{path.stem}.o" for path in objects]
    flags = ["-shared", "-static-libgcc", f"-fuse-ld={linker}", "-Wl,-z,now,-z,relro,-z,defs"]
    compile_to(library, *flags, f"-Wl,--version-script={SOURCE}/src/libgcstress.map", *objects)

    program = compile_to(tmp_path / "twins", "-w", TESTS / "heap/programs/twins.c")
    options = {"STRESS_COLLECTOR": "heap", "STRESS_FACTOR": 4096, "STRESS_JOURNAL": tmp_path}
    assert run([program], {"LD_PRELOAD": library} | options).returncode == 0
    [process] = report(tmp_path)
    assert [leak["allocated"][1]["function"] for leak in process["findings"]] == ["right", "left"]
