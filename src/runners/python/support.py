"""What the plug-ins for pytest and unittest share. Each has this file in its globals."""

from os import getpid

TYPE_CHECKING = False
if TYPE_CHECKING:
    from loader import RUNNER, request

SEED = 1


class OwnWork:
    """Surrounds the plug-in's own work, in which there is no collection and no error escapes."""

    broken = False

    def __enter__(self) -> None:
        request("pause")

    def __exit__(self, kind: type | None, error: BaseException | None, trace: object) -> bool:
        request("resume")
        if isinstance(error, Exception):
            request("broken", RUNNER.encode())
            self.broken = True
        return isinstance(error, Exception)


own_work = OwnWork()


def encode(text: str) -> bytes:
    """Gives back the raw bytes that a string was decoded from, where it can."""
    try:
        return text.encode(errors="surrogateescape")
    except UnicodeError:
        return text.encode(errors="backslashreplace")


def new_name(text: str) -> bytes:
    return request("name", encode(text)) or b""


def is_wanted(name: bytes) -> bool:
    return request("wanted", name) is not None


def is_idle() -> bool:
    """False inside a test, which must see a suite of its own unchanged, and after a failure."""
    return not own_work.broken and request("testing") is None


def blame(name: bytes, message: str) -> None:
    """Reports an error outside a test as a failure of a test that it concerns."""
    request("begin", name)
    request("fail", encode(message))


class Test:
    """Surrounds one test. It fails if it is given a message, or if an exception gets this far."""

    def __init__(self, name: bytes) -> None:
        self.name = name
        self.message: str | None = None
        self.process = getpid()

    def fail(self, message: str) -> None:
        if self.message is None:
            self.message = message

    def __enter__(self) -> None:
        request("begin", self.name)

    def __exit__(self, kind: type | None, error: BaseException | None, trace: object) -> None:
        # A child that the test forked comes by here as it exits.
        if getpid() != self.process:
            return
        if kind:
            self.fail(kind.__name__)
        request("pass" if self.message is None else "fail", encode(self.message or ""))
