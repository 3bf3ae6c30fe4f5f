"""DROP's exact match and F1, which know about numbers and answers of several spans."""

import re
from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from membench_assets.grading.base import Attempt, Scorer, Scores, Unscored
from membench_assets.grading.scorers.qa import NO_GOLD, bare, token_f1
from membench_assets.grading.scorers.replies import final_answer

_Span = tuple[str | float, ...]


def _number(word: str) -> float | None:
    return float(word) if re.fullmatch(r"\+?(\d+(\.\d*)?|\.\d+)", word) else None


def _span(text: str) -> _Span:
    tokens: list[str | float] = []
    for piece in re.split(r"[\s-]", text):
        for word in [piece] if _number(piece) is not None else bare(piece).split():
            number = _number(word)
            tokens.append(word if number is None else number)
    return tuple(tokens)


def _span_f1(said: _Span, gold: _Span) -> float:
    """Token F1, or 0 if the gold has numbers and the reply has none of them."""
    numbers = {token for token in gold if isinstance(token, float)}
    if numbers and numbers.isdisjoint(said):
        return 0.0
    return token_f1([*map(str, set(said))], [*map(str, set(gold))])


def _f1(said: Sequence[_Span], gold: Sequence[_Span]) -> float:
    """Spans are paired one to one in the best way, and one left over on either side scores nothing."""
    pairs = np.array([[_span_f1(span, wanted) for span in said] for wanted in gold])
    return round(float(pairs[linear_sum_assignment(pairs, maximize=True)].sum()) / max(len(said), len(gold)), 2)


class Drop(Scorer):
    """The best over the annotators' answers, the gold's `spans`. A reply separates its spans with `;`."""

    METRIC = "f1"
    NEEDS = "spans"

    def score(self, attempt: Attempt) -> Scores | Unscored:
        answers = [[_span(text) for text in answer] for answer in attempt.gold.details["spans"]]
        if not answers:
            return NO_GOLD
        texts = final_answer(attempt.reply).lstrip("*").rstrip("*.; ").split(";")
        said = [_span(text) for text in texts]
        return {
            "f1": max(_f1(said, gold) for gold in answers),
            "exact_match": float(any(set(said) == set(gold) and len(said) == len(gold) for gold in answers)),
        }
