"""Prints the bytes of a fresh block, and those of dead objects after others have been made."""

import ctypes

malloc = ctypes.pythonapi.PyObject_Malloc
malloc.restype = ctypes.c_void_p
print(ctypes.string_at(malloc(64) + 16, 8).hex())

for make in (lambda n: bytes(n), lambda n: (n, n), lambda n: [n], lambda n: {n: n}):
    address = id(make(40))
    others = [make(40) for _ in range(10)]
    print(ctypes.string_at(address + 8, 8).hex())
