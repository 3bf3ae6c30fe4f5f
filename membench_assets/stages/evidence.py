"""Grades what a system recalled against the evidence that the dataset labels, and what it forbids."""

from collections import defaultdict
from collections.abc import Iterable, Sequence, Set
from typing import Literal

from msgspec.structs import replace

from membench_assets.grading.base import Unscored, scored, unscored
from membench_assets.grading.leaks import Leaks
from membench_assets.grading.retrieval import coverage, covers, longmemeval_discount, ndcg
from membench_assets.stages.question_set import QuestionSet
from membench_assets.types import Gold, Grade, Item, Passage, Recall, Status

VERSION = 1
METRIC = "evidence_all"
DEPTH = 10

# What a recall's grade rests on: the history's own text, the sources that the system says it wrote from, or nothing.
Basis = Literal["items", "sources", "nothing"]


def grade_evidence(questions: QuestionSet, recalls: Sequence[Recall], basis: Basis | None = None) -> list[Grade]:
    """One grade for each recall. No model is asked."""
    basis = basis or basis_of(recalls)
    grades: list[Grade] = []
    for case, golds in questions.by_case():
        history = questions.history(case)
        leaks, rows = Leaks(case, history), recalls[len(grades) : len(grades) + len(golds)]
        for question, gold, recall in zip(case.questions, golds, rows, strict=True):
            grade = grade_recall(gold, recall, history[: case.prefix_of(question).items], basis)
            if gold.can_leak and recall.status is Status.OK:
                found = leaks.of(question, gold, recall, names_items=basis != "nothing")
                grade = replace(grade, metrics=grade.metrics | {name: float(leaked) for name, leaked in found.items()})
            grades.append(grade)
    return grades


def in_headline(gold: Gold) -> bool:
    """Whether the question counts towards the headline figure for evidence."""
    return gold.headline and bool(gold.evidence) and not gold.abstention


def basis_of(recalls: Iterable[Recall]) -> Basis:
    """Decide the basis once for all of a system's recalls, so that an empty one is graded like its neighbours."""
    writes = quotes = False
    for recall in recalls:
        own = recall.prompt is not None or recall.answer is not None
        writes |= own
        for passage in recall.passages:
            if passage.sources or (own and passage.item is not None):
                return "sources"
            writes |= passage.item is None
            quotes |= passage.item is not None
    return "nothing" if writes and not quotes else "items"


def grade_recall(gold: Gold, recall: Recall, history: Sequence[Item], basis: Basis | None = None) -> Grade:
    """Grade one recall. A metric is present only where it is defined, so each has its own n."""
    basis = basis or basis_of([recall])
    if why := _unscorable(gold, recall, basis):
        return unscored(gold, why)
    if basis == "sources":
        # Text written from a turn may have lost the fact, so this never passes for `evidence_all`.
        named = _distinct(item for passage in recall.passages for item in _named(passage))
        scores = {f"source_{name}": value for name, value in coverage(set(gold.evidence), named).items()}
        return scored(gold, scores, "source_all", label="sources")

    whole, cut = _shown(recall.passages, history)
    wanted = set(gold.evidence)
    sessions = _sessions((passage.item for passage in recall.passages if passage.item is not None), history)
    scores = {
        **_metrics("evidence", wanted, whole),
        "evidence_cut": len(wanted & cut) / len(wanted),
        "whole_history": len(whole) == len(history),
    }
    if (count := len({item.session for item in history})) > 1:
        scores |= _metrics("session", set(gold.evidence_sessions or _sessions(wanted, history)), sessions)
        scores["every_session"] = len(sessions) == count
    if gold.evidence_sessions:
        scores |= _longmemeval(wanted, whole, history)
    return scored(gold, scores, METRIC)


def _unscorable(gold: Gold, recall: Recall, basis: Basis) -> Unscored | None:
    # A type that is reported apart, such as LoCoMo's adversarial one, moves no headline and keeps its figure.
    if gold.abstention and gold.headline:
        return Unscored(Status.UNSCORABLE, "the history does not hold an answer")
    if not gold.evidence:
        return Unscored(Status.UNSCORABLE, "the dataset labels no evidence")
    if recall.status is not Status.OK:
        return Unscored(recall.status, "there is no recall to grade")
    if basis == "nothing":
        return Unscored(Status.UNSCORABLE, "the system names no sources")
    return None


def _metrics(unit: str, wanted: Set[int], ranked: Sequence[int]) -> dict[str, float]:
    scores = {**coverage(wanted, ranked), "ndcg": ndcg(wanted, ranked, DEPTH)}
    return {f"{unit}_{name}": value for name, value in scores.items()}


def _longmemeval(evidence: Set[int], whole: Sequence[int], history: Sequence[Item]) -> dict[str, float]:
    """LongMemEval's own metrics, which rank only the user's turns, and skip questions with no evidence there."""
    wanted = {item for item in evidence if history[item].role == "user"}
    if not wanted:
        return {}
    turns = [item for item in whole if history[item].role == "user"]
    units = {"turn": (wanted, turns), "session": (set(_sessions(wanted, history)), _sessions(turns, history))}
    scores = {}
    for unit, (gold, ranked) in units.items():
        for depth in (5, 10):
            scores[f"user_{unit}_all_at_{depth}"] = coverage(gold, ranked[:depth])["all"]
            scores[f"user_{unit}_ndcg_at_{depth}"] = ndcg(gold, ranked, depth, longmemeval_discount)
    return scores


def _shown(passages: Sequence[Passage], history: Sequence[Item]) -> tuple[list[int], set[int]]:
    """The items that are there whole, by rank, and those that are there in part."""
    spans = defaultdict(list)
    for passage in passages:
        if passage.item is not None:
            spans[passage.item].append(passage.span or (0, len(history[passage.item].text)))
    whole = [item for item, parts in spans.items() if covers(parts, history[item].text)]
    return whole, spans.keys() - whole


def _named(passage: Passage) -> Sequence[int]:
    return passage.sources if passage.item is None else (passage.item,)


def _sessions(items: Iterable[int], history: Sequence[Item]) -> list[int]:
    return _distinct(history[item].session for item in items)


def _distinct(units: Iterable[int]) -> list[int]:
    return list(dict.fromkeys(units))
