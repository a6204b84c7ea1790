"""The plug-in for unittest. It follows whatever runs a TestSuite, with any class of result."""

from __future__ import annotations

from _thread import get_ident

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from loader import module
    from support import Test, blame, is_idle, is_wanted, new_name, own_work

# By the id of each test that has yet to run. Holding the tests would keep their fixtures alive.
waiting: dict[int, list[bytes]] = {}
# The names of the tests in each class and in each module.
members: dict[str, list[bytes]] = {}
running: dict[int, Test] = {}  # by thread


def select(test: Any) -> bool:
    """Names the tests in a suite, and drops the unwanted ones. Returns whether any is left."""
    if isinstance(test, module.BaseTestSuite):
        had_none = not test._tests
        test._tests = [each for each in test._tests if select(each)]
        return had_none or bool(test._tests)
    if not isinstance(test, module.TestCase):
        return True
    name, kind = new_name(test.id()), type(test)
    if not is_wanted(name):
        return False
    waiting.setdefault(id(test), []).append(name)
    for parent in kind.__module__, f"{kind.__module__}.{kind.__qualname__}":
        members.setdefault(parent, []).append(name)
    return True


def describe(error: Any) -> str:
    """The place is the innermost one outside unittest."""
    kind, value, trace = error
    place = ""
    while trace:
        if "__unittest" not in trace.tb_frame.f_globals:
            place = f"{trace.tb_frame.f_code.co_filename}:{trace.tb_lineno}: "
        trace = trace.tb_next
    try:
        return f"{place}{kind.__name__}: {value}"
    except Exception:
        return f"{place}{kind.__name__}"


def record(test: Any, error: Any) -> None:
    message = describe(error) if error else "unexpected success"
    if get_ident() in running:
        running[get_ident()].fail(message)
    elif not isinstance(test, module.TestCase):
        # It stands for a fixture, and is called something like "setUpClass (shop.Shop)".
        for name in members.get(test.id().partition("(")[2][:-1], []):
            blame(name, message)


def listen(method: Callable[..., Any], is_sub_test: bool) -> Callable[..., Any]:
    def listener(test: Any, *rest: Any, **keywords: Any) -> Any:
        with own_work:
            error = rest[-1] if rest else keywords.get("err")
            if error or not is_sub_test:
                record(test, error)
        return method(test, *rest, **keywords)

    return listener


def run_suite(suite: Any, result: Any, *rest: Any, **keywords: Any) -> Any:
    before: dict[str, Any] = {}
    is_empty = False
    with own_work:
        if is_idle() and not getattr(result, "_testRunEntered", False) and not waiting:
            attributes = vars(result)
            is_empty = not select(suite)
            for name in "addError", "addFailure", "addSubTest", "addUnexpectedSuccess":
                if hasattr(result, name):
                    before[name] = attributes.get(name)
                    attributes[name] = listen(getattr(result, name), name == "addSubTest")
    if not before:
        return original_run(suite, result, *rest, **keywords)
    try:
        return original_run(suite, result, *rest, **keywords)
    finally:
        with own_work:
            waiting.clear()
            members.clear()
            for name, method in before.items():
                setattr(result, name, method) if method else delattr(result, name)
            # From 3.12, a run of no tests fails.
            if is_empty and getattr(result, "testsRun", None) == 0:
                result.testsRun = 1


def call_test(case: Any, *rest: Any, **keywords: Any) -> Any:
    test = None
    with own_work:
        if waiting.get(id(case)) and get_ident() not in running:
            test = running[get_ident()] = Test(waiting[id(case)].pop(0))
    if not test:
        return original_call(case, *rest, **keywords)
    try:
        with test:
            return original_call(case, *rest, **keywords)
    finally:
        del running[get_ident()]


original_run, module.TestSuite.run = module.TestSuite.run, run_suite
original_call, module.TestCase.__call__ = module.TestCase.__call__, call_test
