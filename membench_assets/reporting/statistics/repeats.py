"""Scores over independent repeats: each question's mean, and how much the repeats differ."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from membench_assets.reporting.results import Entry, Grading, Reading
from membench_assets.reporting.statistics.intervals import Mask, Variance
from membench_assets.reporting.statistics.measures import Scores, evidence_scores, read_scores
from membench_assets.types import Gold


def evidence_of_repeats(gold: Sequence[Gold], entry: Entry) -> dict[str, Scores]:
    return _pooled([evidence_scores(gold, one) for one in (entry, *entry.further) if one.evidence])


def read_of_repeats(gold: Sequence[Gold], entry: Entry, reading: Reading) -> dict[str, Scores]:
    return _pooled([read_scores(gold, one, own) for one, own in _readings(entry, reading) if one.evidence])


def grades_of_repeats(
    entry: Entry,
    reading: Reading,
    grading: Grading,
    scores: Callable[[Grading], Mapping[str, Scores]] = lambda one: Scores.by_metric(one.grades, one.metric),
) -> dict[str, Scores]:
    gradings = (one for _, own in _readings(entry, reading) for one in own.gradings if one.judge == grading.judge)
    return _pooled(list(map(scores, gradings)))


def count_repeats(scores: Scores) -> int:
    return 1 if scores.repeats is None else len(scores.repeats)


def missing_repeats(entry: Entry) -> Iterator[tuple[str | None, int, int]]:
    """Each reader, or None for the recalls, that lacks some of its repeats: how many it has, and is to have."""
    if entry.evidence and (found := sum(bool(one.evidence) for one in (entry, *entry.further))) < entry.repeats:
        yield None, found, entry.repeats
    for reading in entry.readings:
        judges = Counter(grading.judge for _, own in _readings(entry, reading) for grading in own.gradings)
        if (found := min(judges.values(), default=reading.repeats)) < reading.repeats:
            yield reading.reader, found, reading.repeats


def shared_noise(scores: Scores, members: Mask) -> list[Variance]:
    """What moves a whole repeat, such as a lucky ingest, as it enters the mean of these questions.

    Noise that strikes each question by itself already shows in how the questions' means differ, and is taken out.
    """
    if scores.repeats is None or (table := scores.repeats[:, members]).shape[1] < 2:
        return []
    (count, size), means = table.shape, table.mean(axis=1)
    residuals = table - means[:, None] - table.mean(axis=0) + means.mean()
    own = float((residuals**2).sum()) / ((count - 1) * (size - 1)) / size
    excess = float(means.var(ddof=1)) - own
    return [Variance(excess / count, count - 1)] if excess > 1e-12 else []


def _readings(entry: Entry, reading: Reading) -> list[tuple[Entry, Reading]]:
    return [(one, own) for one in (entry, *entry.further) for own in one.readings if own.reader == reading.reader]


def _pooled(repeats: Sequence[Mapping[str, Scores]]) -> dict[str, Scores]:
    """A question that any repeat has no score for is a gap."""
    if len(repeats) < 2:
        return dict(repeats[0]) if repeats else {}
    pooled = {}
    for name in dict.fromkeys(name for repeat in repeats for name in repeat):
        found = [repeat[name] for repeat in repeats if name in repeat]
        table, gaps = np.stack([one.values for one in found]), np.stack([one.gaps for one in found])
        grades = [found[repeat].grades[index] for index, repeat in enumerate(gaps.argmax(axis=0).tolist())]
        pooled[name] = Scores(table.mean(axis=0), gaps.sum(axis=0) > 0, grades, table if found[1:] else None)
    return pooled
