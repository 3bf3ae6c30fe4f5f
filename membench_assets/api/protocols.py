"""What a user's own objects provide. None has to inherit from these."""

from collections.abc import Awaitable, Mapping
from typing import Any, Protocol, runtime_checkable

import polars as pl

from membench_assets.types import Item, Query


@runtime_checkable
class System(Protocol):
    """Takes one question at a time, with its whole context. It may have a `name`, and say what it `returns`."""

    def process(self, example: dict[str, Any], /) -> Mapping[str, Any] | Awaitable[Mapping[str, Any]]:
        """Given `context`, `question`, `date` and `budget`, return a `response`, or a `context` for the reader."""


@runtime_checkable
class MemorySystem(Protocol):
    """Ingests a history, and is then asked about it. It may have a `name`, and say what it `returns`."""

    def reset(self) -> object:
        """Forget the history before."""

    def ingest(self, items: list[Item], /) -> object: ...

    def query(self, question: Query, budget: int | None, /) -> object:
        """Return items, their ids or strings, best first; with `returns = "answer"`, the answer."""


@runtime_checkable
class Evaluator(Protocol):
    """Scores one answer. It is never given a failure."""

    def score(
        self, original: dict[str, Any], processed: dict[str, Any], /
    ) -> Mapping[str, float] | Awaitable[Mapping[str, float]]:
        """Named scores from 0 to 1, the main one first. `original` has the gold, and `processed` the `response`."""


@runtime_checkable
class Metric(Protocol):
    """Computes figures from all the rows of one system."""

    def compute(self, rows: pl.DataFrame, /) -> Mapping[str, float]:
        """Named figures, from those of the system's `Evaluation.rows` that were scored."""
