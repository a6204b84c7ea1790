"""The plug-in for pytest 7 to 9. It is registered with each configuration, so also in workers."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Generator
    from typing import Any

    from loader import module, request
    from support import SEED, Test, blame, is_idle, is_wanted, new_name, own_work

NO_TESTS_COLLECTED = 5


def message_of(report: Any) -> str:
    crash = getattr(report.longrepr, "reprcrash", None)
    return f"{crash.path}:{crash.lineno}: {crash.message}" if crash else str(report.longrepr)


class PlugIn:
    def __init__(self) -> None:
        self.names: dict[Any, bytes] = {}
        self.running: dict[str, Test] = {}

    def name_of(self, item: Any) -> bytes:
        if item not in self.names:
            self.names[item] = new_name(item.nodeid)
        return self.names[item]

    def pytest_configure(self, config: Any) -> None:
        """Pins the seeds of pytest-randomly and pytest-random-order, unless the user gave one."""
        with own_work:
            if getattr(config.option, "randomly_seed", None) == "default":
                config.option.randomly_seed = SEED
            if str(getattr(config.option, "random_order_seed", "")).startswith("default:"):
                config.option.random_order_seed = f"default:{SEED}"

    def pytest_sessionstart(self, session: Any) -> None:
        """pytest-cov would fail a run that has too few tests to reach its minimum."""
        with own_work:
            coverage = session.config.pluginmanager.get_plugin("_cov")
            if coverage and request("partial") is not None:
                coverage.options.cov_fail_under = 0

    def pytest_itemcollected(self, item: Any) -> None:
        with own_work:
            self.name_of(item)

    def pytest_collectreport(self, report: Any) -> None:
        with own_work:
            if report.failed:
                blame(new_name(report.nodeid or "(collection)"), message_of(report))

    def pytest_collection_modifyitems(self, items: list[Any]) -> Generator[None, Any, None]:
        """Drops tests after the others have shuffled them, so that the rest keep their order."""
        yield
        with own_work:
            if is_idle():
                items[:] = [item for item in items if is_wanted(self.name_of(item))]

    def pytest_runtest_protocol(self, item: Any) -> Generator[None, Any, None]:
        test = None
        with own_work:
            if not own_work.broken:
                test = self.running[item.nodeid] = Test(self.name_of(item))
        if not test:
            yield
            return
        with test:
            outcome = yield
            with own_work:
                self.running.pop(item.nodeid, None)
                if outcome.excinfo:
                    test.fail(outcome.excinfo[0].__name__)

    def pytest_runtest_logreport(self, report: Any) -> None:
        with own_work:
            if report.failed and report.nodeid in self.running:
                self.running[report.nodeid].fail(message_of(report))

    def pytest_sessionfinish(self, session: Any) -> None:
        with own_work:
            if session.exitstatus == NO_TESTS_COLLECTED and request("partial") is not None:
                session.exitstatus = 0


module.hookimpl(tryfirst=True)(PlugIn.pytest_configure)
module.hookimpl(hookwrapper=True, tryfirst=True)(PlugIn.pytest_runtest_protocol)
module.hookimpl(hookwrapper=True, tryfirst=True)(PlugIn.pytest_collection_modifyitems)


def get_config(*arguments: Any, **keywords: Any) -> Any:
    config = original_get_config(*arguments, **keywords)
    with own_work:
        if is_idle():
            config.pluginmanager.register(PlugIn(), "gcstress")
    return config


original_get_config, module.get_config = module.get_config, get_config
