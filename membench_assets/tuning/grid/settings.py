"""A grid of recall settings: the values to try for each key."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from membench_assets.errors import MembenchError
from membench_assets.systems.base import RecallSettings, System
from membench_assets.systems.retrieval.search import SearchSystem

MAX_SETTINGS = 10_000
_BUDGETS = (1000, 2000, 3500, 6000)
_SHARES_OF_BUDGET = (0.25, 0.5, 1, 2)


@dataclass(frozen=True)
class Grid:
    """The values to try for some recall settings. The other settings keep the system's own values."""

    system: SearchSystem
    values: dict[str, list[Any]]

    @classmethod
    def of(cls, system: System, written: Mapping[str, Any]) -> Self:
        """Check a grid as the config writes it. An empty one stands for the system's default."""
        if not isinstance(system, SearchSystem):
            raise MembenchError(
                f"a `{system.kind}` system cannot be searched without a model; "
                "`bm25`, `embedding`, `hybrid`, `holt` and `rlm` can"
            )
        listed = {key: _listed(key, values) for key, values in (written or _default(system)).items()}
        if (size := math.prod(map(len, listed.values()))) > MAX_SETTINGS:
            raise MembenchError(f"this grid has {size:,} settings, and the limit is {MAX_SETTINGS:,}")
        checked = {
            key: list(dict.fromkeys(getattr(_changed(system.recall, {key: value}), key) for value in values))
            for key, values in listed.items()
        }
        return cls(system, checked)

    def settings(self) -> list[RecallSettings]:
        points = itertools.product(*self.values.values())
        return [_changed(self.system.recall, dict(zip(self.values, point, strict=True))) for point in points]

    def recipe(self) -> dict[str, Any]:
        """Leaves out the values that the grid replaces, so that adopting the winner does not outdate the search."""
        fixed = {key: value for key, value in self.system.recall.recipe().items() if key not in self.values}
        return {"grid": list(self.values.items()), "fixed": fixed}


def _changed(settings: RecallSettings, changes: Mapping[str, Any]) -> RecallSettings:
    return settings.model_validate({**settings.model_dump(), **changes})


def _listed(key: str, written: Any) -> list[Any]:
    if isinstance(written, str):
        parts = written.strip("[] ").replace(",", " ").split()
        written = [None if part.lower() in ("null", "none") else part for part in parts]
    values = list(written) if isinstance(written, list | tuple) else [written]
    if not values:
        raise MembenchError(f"`{key}` has no values to try")
    return values


def _default(system: SearchSystem) -> Mapping[str, Any]:
    if "k" in system.GRID:  # it varies the size of the context by itself
        return system.GRID
    own = system.recall.budget_tokens
    return {
        "budget_tokens": [math.ceil(own * share) for share in _SHARES_OF_BUDGET] if own else _BUDGETS,
        **system.GRID,
    }
