"""Runs inside the sandbox: executes one program, and says whether it reached its end."""

import sys
from collections.abc import Callable
from types import ModuleType


def serve(receive: Callable[[], tuple[str, list[str]]], send: Callable[[str], None]) -> None:
    token, sources = receive()
    # Not `__main__`, so a solution's own demonstration does not run.
    module = sys.modules["solution"] = ModuleType("solution")
    try:
        for source in sources:
            exec(compile(source, "<solution>", "exec"), vars(module))
    except BaseException as error:
        send(f"{type(error).__name__}: {error}"[:500])
    else:
        send(token)
