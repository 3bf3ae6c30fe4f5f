"""The names that a config gives to things. They become folders, asset keys and tags, so they are kept plain."""

import re
from collections.abc import Collection, Iterable

from membench_assets.errors import MembenchError

MAX_LENGTH = 60

_NAME = re.compile(r"[A-Za-z0-9]+([._-][A-Za-z0-9]+)*")


def slug(benchmark: str) -> str:
    """A benchmark's name as a folder or tag has it: `mmlu:anatomy` is `mmlu-anatomy`."""
    return benchmark.replace(":", "-")


def check_name(name: str, others: Iterable[str] = (), reserved: Collection[str] = ()) -> None:
    """`others` are the names before it in its section."""
    if not _NAME.fullmatch(name) or len(name) > MAX_LENGTH:
        raise MembenchError(
            f"a name has up to {MAX_LENGTH} letters and digits, with single `-`, `_` or `.` between them"
        )
    if name.lower() in reserved:
        raise MembenchError(f"the name `{name}` is reserved")
    # Dagster spells all three separators alike, and some file systems ignore case.
    for other in others:
        if _plain(other) == _plain(name):
            raise MembenchError(f"this name differs from `{other}` only in case or separators")


def _plain(name: str) -> str:
    return re.sub(r"[.:-]", "_", name).lower()
