"""What search needs to know of each item beside its text, as arrays that are quick to extend and to narrow."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from membench_assets.systems.retrieval.keywords import Positions
from membench_assets.systems.retrieval.speakers import Speakers
from membench_assets.types import Item

_FIELDS = {"session": int, "turn": bool, "asks": bool, "assistant": bool, "speaker": int, "day": float, "year": int}
_ROW = np.dtype(list(_FIELDS.items()))


@dataclass(frozen=True)
class Outline:
    """A row for each item. An undated one has the day minus infinity and the year 0."""

    rows: NDArray[Any]
    names: dict[str, int]  # the number of each speaker, and of the empty name

    @classmethod
    def of(cls, items: Sequence[Item]) -> Self:
        return cls(np.zeros(0, _ROW), {}).extended(items)

    def extended(self, items: Sequence[Item]) -> Self:
        names = self.names.copy()
        rows = [
            (
                item.session,
                item.kind == "turn",
                "?" in item.text,
                item.role == "assistant",
                names.setdefault(item.speaker or "", len(names)),
                *((item.date.toordinal(), item.date.year) if item.date else (-np.inf, 0)),
            )
            for item in items
        ]
        return type(self)(np.concatenate([self.rows, np.array(rows, _ROW)]), names)

    def among(self, chosen: Positions) -> Self:
        return self if len(chosen) == len(self.rows) else type(self)(self.rows.take(chosen), self.names)

    def speakers(self) -> Speakers:
        """In the order in which they first speak."""
        numbers, firsts = np.unique(self.rows["speaker"], return_index=True)
        names = list(self.names)
        return Speakers.called(names[number] for number in numbers[np.argsort(firsts)].tolist())

    def spoken_by(self, names: Sequence[str]) -> NDArray[np.bool_]:
        return np.isin(self.rows["speaker"], [self.names[name] for name in names])
