"""A grid of settings: the values to try for each key."""

import itertools
import math
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar

import yaml

from membench_assets.config import Settings
from membench_assets.errors import MembenchError
from membench_assets.store.files import fingerprint
from membench_assets.systems.base import IngestSettings, RecallSettings, System
from membench_assets.systems.retrieval.search import SearchSystem
from membench_assets.systems.worker.plugin import Plugin

MAX_SETTINGS = 10_000
_BUDGETS = (1000, 2000, 3500, 6000)
_SHARES_OF_BUDGET = (0.25, 0.5, 1, 2)
_STAGES = ("ingest", "recall")

S = TypeVar("S", bound=Settings)
Values = dict[str, list[Any]]


@dataclass(frozen=True)
class Grid:
    """The values to try for some settings. The other settings keep the system's own values."""

    system: System
    values: Values  # under `recall`
    ingest: Values = field(default_factory=dict)

    @classmethod
    def of(cls, system: System, written: Mapping[str, Any]) -> Self:
        """Check a grid as the config writes it. An empty one stands for the system's default."""
        if not can_be_searched(system):
            raise MembenchError(
                f"a `{system.kind}` system cannot be searched; "
                "`bm25`, `embedding`, `hybrid`, `hybrid2`, `holt`, `rlm` and a class of your own that returns "
                "passages can"
            )
        listed: dict[str, Values] = {stage: {} for stage in _STAGES}
        for stage, key, values in _by_stage(system, written or _default(system)):
            listed[stage][key] = _listed(key, values)
        if (size := math.prod(len(one) for stage in listed.values() for one in stage.values())) > MAX_SETTINGS:
            raise MembenchError(f"this grid has {size:,} settings, and the limit is {MAX_SETTINGS:,}")
        grid = cls(system, _checked(system.recall, listed["recall"]), _checked(system.ingest, listed["ingest"]))
        if both := {*grid.ingest, *system.ingest.model_dump()} & {*grid.values, *system.recall.model_dump()}:
            raise MembenchError(f"`{min(both)}` would be under both `ingest` and `recall`")
        return grid

    @property
    def ingests_itself(self) -> bool:
        """Whether it makes memories of its own, in place of searching those of the system."""
        return bool(self.ingest) or not isinstance(self.system, SearchSystem)

    def settings(self) -> list[RecallSettings]:
        return _points(self.system.recall, self.values)

    def ingest_settings(self) -> list[IngestSettings]:
        return _points(self.system.ingest, self.ingest)

    def recipe(self) -> dict[str, Any]:
        """Leaves out the values that the grid replaces, so that adopting the winner does not outdate the search."""
        recipe = {"grid": list(self.values.items()), "fixed": _without(self.system.recall.recipe(), self.values)}
        if not self.ingests_itself:
            return recipe
        others = _without(self.system.recipe(), _STAGES) | {
            "ingest": _without(self.system.ingest.recipe(), self.ingest)
        }
        return recipe | {"ingest grid": list(self.ingest.items()), "settings": others}


def can_be_searched(system: System) -> bool:
    return isinstance(system, SearchSystem) or (isinstance(system, Plugin) and system.returns == "passages")


def _by_stage(system: System, written: Mapping[str, Any]) -> Iterator[tuple[str, str, Any]]:
    """A key stands under `ingest` or `recall`, or has that before a dot. A bare one is where the system has it."""
    for key, values in written.items():
        stage, dot, inner = key.partition(".")
        if key in _STAGES and isinstance(values, Mapping):
            yield from ((key, *pair) for pair in values.items())
        elif dot and stage in _STAGES:
            yield stage, inner, values
        else:
            yield "ingest" if key in system.ingest.model_dump() else "recall", key, values


def _changed(settings: S, changes: Mapping[str, Any]) -> S:
    return settings.model_validate({**settings.model_dump(), **changes})


def _checked(settings: Settings, listed: Values) -> Values:
    """The distinct values, as the settings hold them."""
    held = {key: [_changed(settings, {key: one}).model_dump(mode="json")[key] for one in listed[key]] for key in listed}
    return {key: list({fingerprint(one): one for one in values}.values()) for key, values in held.items()}


def _points(settings: S, values: Values) -> list[S]:
    return [_changed(settings, dict(zip(values, point, strict=True))) for point in itertools.product(*values.values())]


def _without(settings: Mapping[str, Any], keys: Container[str]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if key not in keys}


def _listed(key: str, written: Any) -> list[Any]:
    if isinstance(written, str):
        written = [
            None if part.lower() == "none" else _scalar(part) for part in written.strip("[] ").replace(",", " ").split()
        ]
    values = list(written) if isinstance(written, list | tuple) else [written]
    if not values:
        raise MembenchError(f"`{key}` has no values to try")
    return values


def _scalar(text: str) -> Any:
    """As the config would read it: a class's arguments have no types to convert by."""
    try:
        value = yaml.safe_load(text)
    except (yaml.YAMLError, ValueError):
        return text
    return value if isinstance(value, int | float | None) else text


def _default(system: System) -> Mapping[str, Any]:
    grid = system.GRID if isinstance(system, SearchSystem) else {}
    if "k" in grid:  # it varies the size of the context by itself
        return grid
    own = system.recall.budget_tokens
    return {"budget_tokens": [math.ceil(own * share) for share in _SHARES_OF_BUDGET] if own else _BUDGETS, **grid}
