"""Retrieval metrics of one ranking against the units (turns or sessions) that should be in it."""

import math
from collections.abc import Callable, Iterable, Sequence, Set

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


def reciprocal_rank(hits: Sequence[int]) -> float:
    """`hits` are the ranks, from 1 and in order, at which wanted units came."""
    return 1 / hits[0] if hits else 0.0


def precision(hits: Sequence[int], depth: int) -> float:
    """As in trec_eval, a ranking that is shorter than `depth` is still divided by `depth`."""
    return sum(rank <= depth for rank in hits) / depth if hits else 0.0


def covers(spans: Iterable[tuple[int, int]], text: str) -> bool:
    """Whether the spans leave out nothing but white space."""
    reached = 0
    for start, end in sorted(spans):
        if text[reached:start].strip():
            return False
        reached = max(reached, end)
    return not text[reached:].strip()
