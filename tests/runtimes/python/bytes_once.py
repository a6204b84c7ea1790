"""Prints how far the clock moves for each byte added to a request, on each path."""

import ctypes

import shim


def moved(function, *arguments):
    before = shim.clock()
    block = function(*arguments)
    return shim.clock() - before, block


def api(name, *argument_types):
    function = getattr(ctypes.pythonapi, name)
    function.argtypes, function.restype = argument_types, ctypes.c_void_p
    return function


def cost(domain, size):
    word, pointer = ctypes.c_size_t, ctypes.c_void_p
    free = api(f"{domain}Free", pointer)
    malloc, block = moved(api(f"{domain}Malloc", word), size)
    realloc, block = moved(api(f"{domain}Realloc", pointer, word), block, size)
    free(block)
    calloc, block = moved(api(f"{domain}Calloc", word, word), size // 4, 4)
    free(block)
    return malloc, realloc, calloc


for domain in ("PyMem_Raw", "PyMem_", "PyObject_"):
    cost(domain, 4)
    for size in (400, 100_000):  # Within pymalloc's own sizes, and beyond them.
        for more, less in zip(cost(domain, size), cost(domain, 4)):
            # The integer that holds an address may be a few bytes longer or shorter.
            print(round((more - less) / (size - 4), 1))
