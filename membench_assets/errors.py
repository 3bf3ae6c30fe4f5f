"""Errors that a user can fix. The command line prints them as one message, with no traceback."""

import importlib
from types import ModuleType


class MembenchError(Exception):
    """Names the cause and, where there is one, the file, the place and the fix."""


class RunStopped(MembenchError):
    """Ends the whole run, not just one step: a bad key, an empty quota, Ctrl-C."""


class SystemFault(MembenchError):
    """Ends a step while a system has a history or a question in hand, so its message may quote them."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional package, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MembenchError(
            f"{error.name} is not installed. It comes with the `{extra}` extra: "
            f'run `pip install ".[{extra}]"` in your clone of membench.'
        ) from error


def raise_if_any(problems: list[str]) -> None:
    if problems:
        raise MembenchError("\n".join(problems))
