"""The library's C interface and the collector's own counters, for the scripts beside this one."""

import ctypes
import gc

_library = ctypes.PyDLL(None)
clock = _library.gcstress_bytes
clock.restype = ctypes.c_uint64
set_factor = _library.gcstress_set_factor
set_factor.argtypes = [ctypes.c_uint64]
set_factor.restype = None


def collections():
    return [generation["collections"] for generation in gc.get_stats()]


def churn(rounds):
    """Makes containers and drops each at once, which never starts a collection by itself."""
    for _ in range(rounds):
        set()
