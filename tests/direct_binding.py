"""Makes a copy of a library that calls its own functions without going through its imports."""

import re
import struct

from support import need, run


def bind_directly(library, copy, names):
    """Does to a library's calls to its own functions what Ubuntu's -Bsymbolic-functions does."""
    image = bytearray(library.read_bytes())
    table = run([need("readelf"), "-rW", library]).stdout
    own = re.findall(r"^(\w+) +(\w+) R_X86_64_JUMP_SLOT +(0*[1-9a-f]\w*) (\w+)", table, re.M)
    addresses = {name: int(address, 16) for _, _, address, name in own}
    code = run([need("objdump"), "-d", "-j", ".text", library]).stdout
    for at, name in re.findall(r"^ *(\w+):\te[89] .*<(\w+)@plt>$", code, re.M):
        if name in names:
            struct.pack_into("<i", image, int(at, 16) + 1, addresses[name] - int(at, 16) - 5)
    for slot, info, _, name in own:
        if name in names:
            entry = image.index(struct.pack("<QQ", int(slot, 16), int(info, 16)))
            struct.pack_into("<Q", image, entry + 8, int(own[0][1], 16))
    copy.write_bytes(image)
