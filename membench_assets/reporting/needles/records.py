"""A needle test's results as flat records: one for each graded reply, and one for each point of a curve or map."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from msgspec import Struct

from membench_assets.batching import grouped
from membench_assets.grading.scorers.needle import distractors_named, needle_named
from membench_assets.reporting.formats import plural, serialised
from membench_assets.reporting.results import Entry, Grading, Reading, SplitResults
from membench_assets.reporting.statistics.intervals import mean_score
from membench_assets.reporting.text import to_json
from membench_assets.types import Answer, Gold, Grade, Status

# The axes that points are given for. An axis that a point does not name is pooled.
VIEWS = (("length",), ("depth",), ("length", "depth"), ("variant",), ("variant", "length"))


class _SeriesRow(Struct, frozen=True):
    """The columns that say whose replies a row is about, and how they were graded."""

    system: str
    round: int | None
    reader: str
    model: str | None
    judge: str
    protocol: str
    metric: str

    @property
    def series(self) -> str:
        return f"{self.system}{f' (round {self.round})' if self.round else ''} / {self.reader}"


class GradedReply(_SeriesRow, frozen=True):
    """One reply, as one judge graded it."""

    question_id: str
    pair: str | None
    variant: str  # the pair, with its distractors and order
    length: int
    depth: float
    trial: int
    distractors: int
    shuffled: bool
    similarity: float | None
    status: Status
    score: float | None
    verdict: bool | str | None
    chosen_distractor: int | None  # by its place in the pair's list, from 1
    words_missing: int | None  # of repeated words: the text's count less the reply's
    expected: str | None
    reply: str | None


class Point(_SeriesRow, frozen=True):
    """The mean score of the replies that were scored, and the statuses of the others."""

    variant: str | None
    length: int | None
    depth: float | None
    value: float | None
    ci_low: float | None
    ci_high: float | None
    n: int
    n_scored: int
    n_over_window: int
    gaps: str


def graded_replies(results: SplitResults) -> list[GradedReply]:
    """Every reply of a first try, with its grade. Empty unless the benchmark is a grid of lengths and depths."""
    if not results.is_needle_test:
        return []
    return [
        _graded(entry, reading, grading, gold, answer, grade)
        for entry in results.entries
        if entry.attempt == 1
        for reading, grading in entry.graded()
        for gold, answer, grade in zip(results.gold, reading.answers, grading.grades, strict=True)
        if {"length", "depth"} <= gold.details.keys()
    ]


def _graded(entry: Entry, reading: Reading, grading: Grading, gold: Gold, answer: Answer, grade: Grade) -> GradedReply:
    details = gold.details
    copied = "words" in details and grade.status == Status.OK and answer.hypothesis is not None
    return GradedReply(
        system=entry.system,
        round=entry.round,
        reader=reading.reader,
        model=reading.model,
        judge=grading.judge,
        protocol=grading.protocol,
        metric=grading.metric,
        question_id=gold.question_id,
        pair=details.get("pair"),
        variant=_variant(gold),
        length=details["length"],
        depth=details["depth"],
        trial=details.get("trial", 0),
        distractors=len(details.get("distractors", ())),
        shuffled=details.get("shuffled", False),
        similarity=details.get("similarity"),
        status=grade.status,
        score=grade.score,
        verdict=grade.label,
        chosen_distractor=_chosen(gold, answer, grade, grading),
        words_missing=details["words"] - len((answer.hypothesis or "").split()) if copied else None,
        expected=gold.answers[0] if gold.answers else None,
        reply=answer.hypothesis,
    )


def _variant(gold: Gold) -> str:
    details, shown = gold.details, len(gold.details.get("distractors", ()))
    parts = details.get("pair"), shown and plural(shown, "distractor"), details.get("shuffled") and "shuffled"
    return ", ".join(part for part in parts if part)


def _chosen(gold: Gold, answer: Answer, grade: Grade, grading: Grading) -> int | None:
    """The one distractor that a wrong reply took its answer from. A hedge between several chose none."""
    if grade.score != 0:
        return None
    numbers: list[int] = gold.details.get("distractor_numbers", [])
    if grading.judge != "metrics":
        return {f"distractor-{place}": number for place, number in enumerate(numbers, start=1)}.get(str(grade.label))
    reply = answer.hypothesis or ""
    named = distractors_named(reply, gold)
    return numbers[named[0]] if len(named) == 1 and not needle_named(reply, gold) else None


def points(found: Iterable[GradedReply], axes: Sequence[str]) -> list[Point]:
    """A point for each system, reader and judge at each value of the axes."""
    groups = grouped(found, lambda one: (one.series, one.judge, *(getattr(one, axis) for axis in axes)))
    return [_point(group, axes) for group in groups.values()]


def _point(group: Sequence[GradedReply], axes: Sequence[str]) -> Point:
    first = group[0]
    scores = np.array([graded.score for graded in group if graded.status == Status.OK], dtype=float)
    value, low, high = mean_score(scores, np.arange(len(scores))) if len(scores) else (None, None, None)
    gaps = Counter(graded.status for graded in group if graded.status != Status.OK)
    return Point(
        **{name: getattr(first, name) for name in _SeriesRow.__struct_fields__},
        variant=first.variant if "variant" in axes else None,
        length=first.length if "length" in axes else None,
        depth=first.depth if "depth" in axes else None,
        value=value,
        ci_low=low,
        ci_high=high,
        n=len(group),
        n_scored=len(scores),
        n_over_window=gaps[Status.OVER_WINDOW],
        gaps=", ".join(f"{count:,} {status.replace('_', ' ')}" for status, count in gaps.items()),
    )


def files(results: SplitResults) -> dict[str, str]:
    """The text of each data file, by its name. Empty unless the benchmark is a needle test."""
    found = graded_replies(results)
    if not found:
        return {}
    varied = len({graded.variant for graded in found}) > 1
    every = [point for axes in VIEWS if varied or "variant" not in axes for point in points(found, axes)]
    return {
        "needles.json": to_json({"points": every, "replies": found}) + "\n",
        "needles-points.csv": serialised(every, Point, "csv") + "\n",
        "needles-replies.csv": serialised(found, GradedReply, "csv") + "\n",
    }
