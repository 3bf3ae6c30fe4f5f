"""Prompt templates with `{slot}` markers."""

import re
from collections.abc import Mapping

_SLOT = re.compile(r"\{([a-z_]+)\}")


def slots(template: str) -> set[str]:
    return set(_SLOT.findall(template))


def fill(template: str, values: Mapping[str, str]) -> str:
    """Fill the slots in one pass, so that braces in a value stay text. Other braces are left as they are."""
    return _SLOT.sub(lambda slot: values.get(slot[1], slot[0]), template)
