"""The globals that loader.c gives each plug-in, for the type checker."""

from typing import Any

RUNNER: str
module: Any  # whose import has loaded the plug-in

def request(verb: str, text: bytes = ...) -> bytes | None: ...
