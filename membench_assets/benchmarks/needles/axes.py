"""Lists of lengths, depths and counts, as people write them in a config or after a flag."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

MIN_LENGTH = 200
MAX_LENGTH = 1_000_000


def _listed(value: object) -> object:
    if isinstance(value, str):
        return [part for part in re.split(r"[,;\s]+", value) if part]
    return [value] if isinstance(value, int | float) else value


def _in_order(values: tuple[Any, ...]) -> tuple[Any, ...]:
    if not values:
        raise ValueError("list at least one value")
    return tuple(sorted(set(values)))


def _length(value: object) -> int:
    """`4000`, `4K` or `1M`. K is a thousand."""
    if written := re.fullmatch(r"(\d{1,9}(?:\.\d{1,9})?) ?([km]?)", str(value).lower().replace("_", "")):
        length = round(float(written[1]) * {"": 1, "k": 1000, "m": 1_000_000}[written[2]])
        if MIN_LENGTH <= length <= MAX_LENGTH:
            return length
    raise ValueError(
        f"expected a length from {MIN_LENGTH} to 1M tokens, such as 4000 or 4K, with no thousands separator, "
        f"not {value!r:.80}"
    )


def _depth(value: object) -> float:
    """`0.25` or `25%`."""
    if written := re.fullmatch(r"(\d{1,9}\.?\d*|\.\d+) ?(%?)", str(value)):
        depth = round(float(written[1]) / (100 if written[2] else 1), 6)
        if depth <= 1:
            return depth
    raise ValueError(f"expected a depth from 0 (the start) to 1 (the end), such as 0.25 or 25%, not {value!r:.80}")


_AXIS = BeforeValidator(_listed), AfterValidator(_in_order)

Lengths = Annotated[tuple[Annotated[int, BeforeValidator(_length)], ...], *_AXIS]
Depths = Annotated[tuple[Annotated[float, BeforeValidator(_depth)], ...], *_AXIS]
Counts = Annotated[tuple[Annotated[int, Field(ge=0)], ...], *_AXIS]
Switches = Annotated[tuple[bool, ...], *_AXIS]
