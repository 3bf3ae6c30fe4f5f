"""The names that a config gives to things. They become folders, asset keys and tags, so they are kept plain."""

import re
from collections.abc import Collection, Iterable

from membench_assets.errors import MembenchError

MAX_LENGTH = 60

_NAME = re.compile(r"[A-Za-z0-9]+([._-][A-Za-z0-9]+)*")


def slug(benchmark: str) -> str:
    """A benchmark's name in the form for a folder or tag: `mmlu:anatomy` is `mmlu-anatomy`."""
    return benchmark.replace(":", "-")


def repeat_name(number: int) -> str:
    """The folder of a repeat after the first. It stands beside those of readers."""
    return f"repeat-{number}"


def check_name(name: str, others: Iterable[str] = (), reserved: Collection[str] = ()) -> None:
    """Raise unless `name` is valid, and distinct from the `others` in its section."""
    if not _NAME.fullmatch(name) or len(name) > MAX_LENGTH:
        raise MembenchError(
            f"a name has up to {MAX_LENGTH} letters and digits, with single `-`, `_` or `.` between them"
        )
    if name.lower() in reserved:
        raise MembenchError(f"the name `{name}` is reserved")
    for other in others:
        if comparable(other) == comparable(name):
            raise MembenchError(f"this name differs from `{other}` only in case or separators")


def comparable(name: str) -> str:
    """The form in which two names clash: Dagster spells all separators alike, and some file systems ignore case."""
    return re.sub(r"[\W_]", "_", name).lower()
