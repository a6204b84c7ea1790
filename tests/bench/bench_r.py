"""A clean hunt of an R script that calls a native package 2,000 times, beside gctorture(TRUE)."""

import shutil

from measure import COMMAND, SCRATCH, SOURCE, Run, compare, compile_to, show

CALLS = 2000
SCRIPT = SOURCE / "tests/bench/native_calls.R"


def measure(work: str, package: str, tortured_calls: int, at_least: float | None) -> None:
    def script(calls: int, torture: bool) -> Run:
        return Run(["Rscript", "--vanilla", SCRIPT, package, str(calls), str(torture)])

    def tortured() -> float:
        """The script times its own loop, so that only that is scaled up."""
        return script(tortured_calls, torture=True).printed() * CALLS / tortured_calls

    hunt = Run([COMMAND, "hunt", "--out", SCRATCH / "r", "--", *script(CALLS, False).words])
    label = f"{work} (gctorture: {tortured_calls} calls, scaled)"
    show(label, compare(tortured, hunt, rounds=3), "s", at_least=at_least)


def main() -> None:
    if not shutil.which("Rscript"):
        print("skipped: R is not installed")
        return
    if Run(["Rscript", "-e", 'cat(system.file(package = "jsonlite"))']).output():
        measure("jsonlite::parse_json", "jsonlite", 50, at_least=20)
    else:
        print("skipped: jsonlite is not installed")

    # The hardest case: nothing but three allocations in each call, so gctorture has little to do.
    headers = Run(["Rscript", "-e", 'cat(R.home("include"))']).output()
    source = SOURCE / "tests/planted/r/missing_protect/ext.c"
    library = compile_to("bounds.so", "-fPIC", "-shared", "-DFIXED", f"-I{headers}", source)
    measure("a bare .Call", str(library), 200, at_least=None)
