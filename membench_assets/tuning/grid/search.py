"""Measures evidence recall and tokens for many recall settings, in one pass over the questions."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, cast

import numpy as np
from msgspec import Struct

from membench_assets.errors import MembenchError
from membench_assets.reporting.statistics.intervals import mean_score
from membench_assets.stages.evidence import grade_recall, in_headline
from membench_assets.stages.playback import Playback
from membench_assets.stages.question_set import QuestionSet
from membench_assets.stages.recall import hold_passages
from membench_assets.systems.base import RecallSettings
from membench_assets.systems.context import Context
from membench_assets.systems.retrieval.search import SearchMemory
from membench_assets.types import CaseEntry, Gold, Passage

VERSION = 1

_METRICS = ("evidence_all", "evidence_share", "evidence_cut")
_Measures = tuple[float, ...]  # the tokens, then the metrics


class SearchRow(Struct, frozen=True):
    """One setting's means over the headline questions that have evidence, as a run with it would report them."""

    recall: dict[str, Any]
    tokens: float
    evidence_all: float
    evidence_share: float
    evidence_cut: float
    ci_low: float | None
    ci_high: float | None
    n: int


def search(
    questions: QuestionSet,
    playbacks: Callable[[Sequence[CaseEntry]], Iterable[Playback]],
    trials: Sequence[RecallSettings],
    label: str,
) -> list[SearchRow]:
    """A row for each of `trials`. Each memory is loaded once, and each question is scored once."""
    scored = questions.subset(
        [(case, question, gold) for case, question, gold in questions.with_gold() if in_headline(gold)]
    )
    if not scored.gold:
        raise MembenchError(f"{label}: no tuning question has labelled evidence, so there is nothing to search by.")
    golds, measured = {gold.question_id: gold for gold in scored.gold}, {}
    for playback in playbacks(scored.cases):
        memory, context = cast(SearchMemory[Any], playback.memory), Context(playback.history)
        for _, asked in playback:
            memory.expect([question.query for question in asked])
            for one in asked:
                measured[one.id] = np.array(
                    list(_measure(golds[one.id], context, trials, memory.search(one.query, trials)))
                )
        if failure := playback.failure:
            raise MembenchError(f"{label}: case {failure.id} has no memory: {failure.error}")
    rows, case_numbers = [], np.array(scored.case_numbers())
    for settings, values in zip(trials, np.stack([measured[one] for one in golds], axis=1), strict=True):
        tokens, whole, share, cut = values.mean(axis=0).round(6).tolist()
        _, low, high = (None if x is None else round(x, 6) for x in mean_score(values[:, 1], case_numbers))
        rows.append(
            SearchRow(settings.model_dump(), tokens, whole, share, cut, ci_low=low, ci_high=high, n=len(values))
        )
    return rows


def _measure(
    gold: Gold, context: Context, trials: Sequence[RecallSettings], recalled: Sequence[Sequence[Passage]]
) -> Iterator[_Measures]:
    """Limit and grade each setting's recall as a run does. Settings that recall the same are measured once."""
    known: dict[object, _Measures] = {}
    for settings, passages in zip(trials, recalled, strict=True):
        key = (tuple(passages[: settings.passage_limit]), settings.budget_tokens)
        if (measures := known.get(key)) is None:
            recall = hold_passages(settings, context, gold.question_id, passages)
            metrics = grade_recall(gold, recall, context.history, "items").metrics
            measures = known[key] = (recall.tokens or 0, *(metrics[name] for name in _METRICS))
        yield measures
