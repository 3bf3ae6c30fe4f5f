"""Joins a benchmark's two splits, for the settings that ran on both."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from membench_assets.reporting.results import Entry, Reading, SplitResults
from membench_assets.reporting.statistics.blind import joined_tallies

T = TypeVar("T")

NOTE = "Includes the tuning questions, on which settings were chosen. The held-out table is the unbiased one."


def combine(tuning: SplitResults, heldout: SplitResults) -> SplitResults:
    """Both splits as one. An entry, reader or judge is kept only where it is the same on both sides."""
    entries = []
    for locked in heldout.entries:
        twins = [entry for entry in tuning.entries if _identity(entry) == _identity(locked)]
        if twins and (entry := _entry(twins[0], locked)) and (entry.evidence or entry.readings):
            entries.append(entry)
    return replace(
        heldout,
        cases=[*tuning.cases, *heldout.cases],
        gold=[*tuning.gold, *heldout.gold],
        entries=entries,
        notes=[NOTE, *tuning.notes, *heldout.notes],
        blind=joined_tallies(tuning, heldout),
    )


def _identity(entry: Entry) -> object:
    return entry.system, entry.settings, entry.imported, entry.closed


def _joined(first: Sequence[T], second: Sequence[T]) -> list[T]:
    return [*first, *second] if first and second else []


def _entry(first: Entry, second: Entry) -> Entry:
    return replace(
        second,
        further=[_entry(one, other) for other in second.further for one in first.further if one.repeat == other.repeat],
        ingest_usage=_joined(first.ingest_usage, second.ingest_usage),
        recalls=_joined(first.recalls, second.recalls),
        recall_usage=_joined(first.recall_usage, second.recall_usage),
        evidence=_joined(first.evidence, second.evidence),
        readings=[
            _reading(one, other)
            for other in second.readings
            for one in first.readings
            if (one.reader, one.model, one.settings) == (other.reader, other.model, other.settings)
        ],
    )


def _reading(first: Reading, second: Reading) -> Reading:
    gradings = [
        replace(other, grades=_joined(one.grades, other.grades), usage=_joined(one.usage, other.usage))
        for other in second.gradings
        for one in first.gradings
        if (one.judge, one.model, one.protocol_hash) == (other.judge, other.model, other.protocol_hash)
    ]
    answers, usage = _joined(first.answers, second.answers), _joined(first.usage, second.usage)
    return replace(second, answers=answers, usage=usage, gradings=gradings)
