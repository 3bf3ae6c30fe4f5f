"""Turns a score for each item into the passages that a system returns."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np

from membench_assets.systems.base import RecallSettings
from membench_assets.systems.context import Context
from membench_assets.systems.retrieval.keywords import Positions, Scores
from membench_assets.systems.retrieval.search import DEFAULT_K
from membench_assets.types import Item, Passage

DECIMALS = 4  # coarser than the differences between one processor's arithmetic and another's


def best_first(scores: Scores) -> Positions:
    """Scores are rounded, and ties go to the earlier item."""
    return np.argsort(-scores.round(DECIMALS), kind="stable")


class Picker:
    """Takes whole items from a ranking: the top `k`, or else those that fill the budget."""

    def __init__(self, items: Sequence[Item], costs: Sequence[int] = ()) -> None:
        self._context = Context(items, costs)
        self._passages = [Passage(item.id) for item in items]
        self.tokens = np.array([self._context.cost(passage) for passage in self._passages], np.int32)

    def add(self, items: Sequence[Item]) -> None:
        self._context.add(items)
        self._passages += (new := [Passage(item.id) for item in items])
        self.tokens = np.append(self.tokens, np.array(list(map(self._context.cost, new)), np.int32))

    def save(self, folder: Path) -> None:
        np.save(folder / "tokens.npy", self.tokens)

    @classmethod
    def load(cls, folder: Path, items: Sequence[Item]) -> Self:
        return cls(items, np.load(folder / "tokens.npy").tolist())

    def pick(self, ranking: Positions, settings: RecallSettings) -> Sequence[Passage]:
        if settings.k or not settings.budget_tokens:
            return [self._passages[item] for item in ranking[: settings.k or DEFAULT_K].tolist()]
        return self._context.pack(map(self._passages.__getitem__, ranking.tolist()), settings.budget_tokens)
