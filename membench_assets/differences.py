"""Names what differs between two recipes."""

from collections.abc import Iterator
from typing import Any

import msgspec

_UNSET = object()
_SHOWN = 4


def differences(before: Any, after: Any) -> str:
    """The dotted names of the first few values that differ, as the config spells them. Empty if none does."""
    names = list(_differences(*msgspec.json.decode(msgspec.json.encode([before, after]))))
    return ", ".join(names[:_SHOWN]) + (" and more" if names[_SHOWN:] else "")


def _differences(before: Any, after: Any, place: str = "") -> Iterator[str]:
    before, after = (
        {} if one is _UNSET and isinstance(other, dict) else one for one, other in ((before, after), (after, before))
    )
    if isinstance(before, dict) and isinstance(after, dict):
        for key in before | after:
            inner = place if key == "settings" else f"{place}.{key}".lstrip(".")
            yield from _differences(before.get(key, _UNSET), after.get(key, _UNSET), inner)
    elif before != after:
        yield place
