"""Turns a score for each item into the passages that a system returns."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from membench_assets.systems.base import RecallSettings
from membench_assets.systems.context import Context
from membench_assets.systems.keywords import Positions, Scores
from membench_assets.systems.search import DEFAULT_K
from membench_assets.types import Item, Passage

_DECIMALS = 4  # coarser than the differences between one processor's arithmetic and another's


def best_first(scores: Scores) -> Positions:
    """Scores are rounded, and ties go to the earlier item."""
    return np.argsort(-scores.round(_DECIMALS), kind="stable")


class Picker:
    """Takes whole items from a ranking: the top `k`, or else those that fill the budget."""

    def __init__(self, items: Sequence[Item]) -> None:
        self._context = Context(items)
        self._passages = [Passage(item.id) for item in items]

    @cached_property
    def tokens(self) -> Scores:
        return np.array([self._context.cost(passage) for passage in self._passages], float)

    def pick(self, ranking: Positions, settings: RecallSettings) -> Sequence[Passage]:
        if settings.k or not settings.budget_tokens:
            return [self._passages[item] for item in ranking[: settings.k or DEFAULT_K].tolist()]
        return self._context._pack((self._passages[item] for item in ranking.tolist()), settings.budget_tokens)
