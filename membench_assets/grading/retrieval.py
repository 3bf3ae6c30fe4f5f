"""Retrieval metrics of one ranking against the units (turns or sessions) that should be in it."""

import math
from collections.abc import Callable, Sequence, Set

Discount = Callable[[int], float]


def standard_discount(rank: int) -> float:
    return 1 / math.log2(rank + 1)


def longmemeval_discount(rank: int) -> float:
    """LongMemEval's form, which weighs ranks 1 and 2 alike."""
    return 1 / math.log2(max(rank, 2))


def coverage(wanted: Set[int], ranked: Sequence[int]) -> dict[str, float]:
    found = len(set(ranked).intersection(wanted))
    return {"all": found == len(wanted), "share": found / len(wanted), "any": found > 0}


def ndcg(wanted: Set[int], ranked: Sequence[int], depth: int, discount: Discount = standard_discount) -> float:
    """The ideal ranking holds every wanted unit, found or not. `ranked` has no repeats."""
    gain = sum(discount(rank) for rank, unit in enumerate(ranked[:depth], start=1) if unit in wanted)
    return gain / sum(discount(rank) for rank in range(1, min(len(wanted), depth) + 1))
