"""Per-question columns of scores and amounts. NaN stands for a value that does not exist, and is never averaged."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from membench_assets.grading.leaks import LEAK_BY_TEXT, LEAKS
from membench_assets.grading.ordering import orders_events
from membench_assets.llm import Message, windows
from membench_assets.reporting.evidence import rank_grades, read_grades, read_metric
from membench_assets.reporting.results import BEAM_OFFICIAL, Entry, Reading
from membench_assets.reporting.statistics.intervals import Floats, Ints, Mask
from membench_assets.types import Gold, Grade, Status, Usage

PASS_THRESHOLD = 0.7
KENDALL_TAU = "kendall_tau"


def column(values: Iterable[float | None]) -> Floats:
    return np.array(list(values), dtype=float)


def passed(grade: Grade, threshold: float | None = None) -> bool | None:
    """Whether an answer counts as right: by `threshold`, or else the judge's verdict, or else 0.7."""
    if grade.status != Status.OK or grade.score is None:
        return None
    if threshold is None and isinstance(grade.label, bool):
        return grade.label
    return grade.score >= (PASS_THRESHOLD if threshold is None else threshold)


@dataclass(frozen=True)
class Scores:
    """One metric of every question. A question that has no value is a gap, unless the metric does not apply to it."""

    values: Floats
    gaps: Mask
    grades: Sequence[Grade]
    repeats: Floats | None = None  # a row for each, if `values` is their mean

    def at(self, places: Ints) -> "Scores":
        """In another order. A place of -1 stands for a question that it was not asked."""
        values, repeats = np.where(places < 0, np.nan, self.values[places]), self.repeats
        grades = [self.grades[place] for place in places.tolist()]
        return Scores(
            values, self.gaps[places] & (places >= 0), grades, None if repeats is None else repeats[:, places]
        )

    @classmethod
    def by_metric(cls, grades: Sequence[Grade], main: str | None = None) -> dict[str, Self]:
        """Every metric that some grade has, the main one first."""
        gaps = np.array([grade.status not in (Status.OK, Status.UNSCORABLE) for grade in grades], dtype=bool)
        columns = {main: column(grade.score for grade in grades)} if main else {}
        for name in dict.fromkeys(name for grade in grades for name in grade.metrics):
            if name not in columns:
                columns[name] = column(grade.metrics.get(name) for grade in grades)
        scores = {name: cls(np.where(gaps, np.nan, values), gaps, grades) for name, values in columns.items()}
        if main and KENDALL_TAU in scores:
            # BEAM's authors report Kendall's tau for event ordering, and the rubric's score for every other ability.
            orders = np.array([orders_events(grade.question_type) for grade in grades], dtype=bool)
            values = np.where(orders, scores[KENDALL_TAU].values, scores[main].values)
            scores[BEAM_OFFICIAL] = cls(values, np.isnan(values) & (gaps | ~np.isnan(scores[main].values)), grades)
        return scores


def evidence_scores(gold: Sequence[Gold], entry: Entry) -> dict[str, Scores]:
    """Every metric of a system's recalls, the main one first."""
    statuses = {grade.status for grade in entry.evidence}
    main = "evidence_all" if Status.UNSUPPORTED in statuses and Status.OK not in statuses else None
    found = {name: one for name, one in Scores.by_metric(entry.evidence, main).items() if name not in LEAKS}
    return found | Scores.by_metric(rank_grades(gold, entry)) | _leak_scores(gold, entry)


def _leak_scores(gold: Sequence[Gold], entry: Entry) -> dict[str, Scores]:
    """Over the questions that can leak, whether or not they have evidence. A recall that failed is a gap."""
    if not (entry.evidence and entry.recalls and any(one.can_leak for one in gold)):
        return {}
    grades = [
        Grade(one.question_id, one.question_type, recall.status, grade.metrics.get(LEAK_BY_TEXT), grade.metrics)
        if one.can_leak
        else Grade(one.question_id, one.question_type, Status.UNSCORABLE, None)
        for one, recall, grade in zip(gold, entry.recalls, entry.evidence, strict=True)
    ]
    scores = Scores.by_metric(grades, LEAK_BY_TEXT)
    unknown = np.isnan(scores[LEAK_BY_TEXT].values).all()  # then nothing says that the system names no items
    return {name: scores.get(name, scores[LEAK_BY_TEXT]) for name in LEAKS if name in scores or unknown}


def read_scores(gold: Sequence[Gold], entry: Entry, reading: Reading) -> dict[str, Scores]:
    """Whether all the evidence reached the reader, where that is known."""
    grades = read_grades(gold, entry, reading)
    return Scores.by_metric(grades, read_metric(entry)) if grades else {}


def from_usage(gold: Sequence[Gold], usage: Sequence[Usage], read: Callable[[Usage], float | None]) -> Floats:
    values = {row.id: read(row) for row in usage}
    return column(values.get(one.question_id) for one in gold)


def warm(gold: Sequence[Gold], usage: Sequence[Usage]) -> Mask:
    """The questions whose time was measured with the help of a cache."""
    ids = {row.id for row in usage if row.warm}
    return np.array([one.question_id in ids for one in gold], dtype=bool)


def prompt_tokens(gold: Sequence[Gold], entry: Entry, reading: Reading) -> Floats:
    """The tokens read for each answer. Behind a proxy, they are what the proxy says that it passed on."""
    if reading.proxy:
        tokens = from_usage(gold, reading.usage, lambda row: row.input_tokens or None)
    elif reading.reader == "self" and entry.recalls:
        tokens = column(recall.tokens for recall in entry.recalls)
    else:
        tokens = column(answer.prompt_tokens for answer in reading.answers)
    return np.where(answered(reading), tokens, np.nan)


def received_tokens(gold: Sequence[Gold], reading: Reading) -> Floats:
    """What a proxy was sent, counted as its own report is: over every turn, with the chat format's tokens."""
    first = column(answer.prompt_tokens for answer in reading.answers) + windows.prompt_tokens([Message("user", "")])
    return first + from_usage(gold, reading.usage, lambda row: row.follow_up_tokens)


def answered(reading: Reading) -> Mask:
    return np.array([answer.status == Status.OK for answer in reading.answers], dtype=bool)


def answer_usage(entry: Entry, reading: Reading) -> Sequence[Usage]:
    """What each answer took: the reader's usage, or the recall's for a system that answers for itself."""
    return entry.recall_usage if reading.reader == "self" else reading.usage


def has_estimated_price(*usages: Sequence[Usage]) -> bool:
    return any(row.estimated_price for usage in usages for row in usage)


def question_cost(gold: Sequence[Gold], entry: Entry, reading: Reading) -> Floats:
    """What each answer cost to recall and to read. Ingest and judges are counted apart."""
    cost = from_usage(gold, answer_usage(entry, reading), lambda row: row.cost)
    if entry.recall_usage and reading.reader != "self":
        cost += from_usage(gold, entry.recall_usage, lambda row: row.cost)
    return np.where(answered(reading), cost, np.nan)
