"""How far two sets of grades of the same answers agree."""

from collections import Counter
from collections.abc import Iterable

from msgspec import Struct

from membench_assets.grading.base import DIGITS
from membench_assets.types import Grade


class Agreement(Struct, frozen=True):
    n: int  # answers that both graded
    agreement: float | None
    kappa: float | None  # Cohen's; undefined when both always give the same one outcome
    disagreements: tuple[str, ...]  # question ids


def outcome(grade: Grade) -> float | None:
    """Pass (1) or fail (0) where a protocol has them, else the score itself. None if it is unscored."""
    if isinstance(grade.label, bool):
        return float(grade.label)
    return grade.metrics.get("majority", grade.score)


def compare(first: Iterable[Grade], second: Iterable[Grade]) -> Agreement:
    others = {grade.question_id: outcome(grade) for grade in second}
    both = ((grade.question_id, outcome(grade), others.get(grade.question_id)) for grade in first)
    pairs = {question: (one, other) for question, one, other in both if one is not None and other is not None}
    if not pairs:
        return Agreement(0, None, None, ())
    differing = tuple(question for question, (one, other) in pairs.items() if one != other)
    observed = 1 - len(differing) / len(pairs)
    ones, twos = (Counter(side) for side in zip(*pairs.values(), strict=True))
    by_chance = sum(ones[value] * twos[value] for value in ones) / len(pairs) ** 2
    kappa = None if by_chance == 1 else round((observed - by_chance) / (1 - by_chance), DIGITS)
    return Agreement(len(pairs), round(observed, DIGITS), kappa, differing)
