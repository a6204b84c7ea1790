"""Notices a program that reads gc.callbacks, or uses the number that gc.collect returns."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from loader import module, request

# Opcodes that a frame may not have passed yet in a call: CACHE, and the CALL after 3.11's PRECALL.
CACHE, CALL_3_11 = 0, 171


def opcode_after_call(depth: int) -> int:
    frame = sys._getframe(depth + 1)
    code, at = frame.f_code.co_code, frame.f_lasti + 2
    while code[at] == CACHE or (code[at] == CALL_3_11 and sys.version_info < (3, 12)):
        at += 2
    return code[at]


def learn_pop_top() -> None:
    global POP_TOP
    POP_TOP = opcode_after_call(1)


POP_TOP = 0
learn_pop_top()


def before_collect() -> None:
    """Called by loader.c. A bare `gc.collect()` reads nothing, and is common in tests."""
    request("pause")
    try:
        is_used = opcode_after_call(1) != POP_TOP
    finally:
        request("resume")
    if is_used:
        request("counts")


def get_attribute(name: str) -> object:
    if name != "callbacks":
        raise AttributeError(f"module 'gc' has no attribute {name!r}")
    request("counts")
    return callbacks


callbacks = vars(module).pop("callbacks")
names = [*vars(module), "callbacks"]
vars(module).update(__getattr__=get_attribute, __dir__=lambda: names)
