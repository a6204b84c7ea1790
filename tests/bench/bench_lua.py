"""Lua: a loop that only allocates, under the shim and without it."""

import shutil

from measure import Run, compare, cores, shim, show

LOOP = 'for i = 1, 500000 do KEPT = { "key" .. i } end'


@cores(1)
def main() -> None:
    for lua in filter(shutil.which, ["lua5.1", "lua5.4", "luajit"]):
        command = [lua, "-e", LOOP]
        for work, env in (
            ("counted", shim()),
            ("a visit at every object, as in a hunt", shim(factor=1, per_site=2)),
        ):
            show(f"{lua}, {work} / plain", compare(Run(command, env), Run(command), rounds=7), "s")
