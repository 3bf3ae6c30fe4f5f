"""Resolves the two names of `membench compare A B` into pairs of score columns."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Self

from membench_assets.batching import grouped
from membench_assets.errors import MembenchError
from membench_assets.registry import unknown
from membench_assets.reporting.results import Entry, Grading, Reading, SplitResults
from membench_assets.reporting.statistics.measures import Scores
from membench_assets.reporting.statistics.repeats import evidence_of_repeats, grades_of_repeats, read_of_repeats
from membench_assets.store.files import fingerprint

_AXES = ("system", "reader", "judge")
_SELECTOR = re.compile(r"([^@/]*)(?:@([^@/]+))?(?:/([^@/]*))?(?:/([^@/]*))?")


@dataclass(frozen=True, eq=False)
class Side:
    """One column of scores: a judge's grades of a reader's answers, the evidence that it read, or that recalled."""

    results: SplitResults
    entry: Entry
    versions: tuple[str, ...]  # what may follow `@`; the first is shown
    reading: Reading | None = None
    grading: Grading | None = None

    @property
    def place(self) -> tuple[str, str]:
        return self.results.benchmark, self.results.split

    @property
    def stage(self) -> str:
        """Only columns of one stage are compared."""
        return "grades" if self.grading else "prompts" if self.reading else "recalls"

    @property
    def system(self) -> str:
        return self.entry.system

    @property
    def reader(self) -> str | None:
        return self.reading.reader if self.reading else None

    @property
    def judge(self) -> str | None:
        return self.grading.judge if self.grading else None

    @property
    def name(self) -> str:
        version = "" if self.versions[0] == "latest" else f"@{self.versions[0]}"
        return "/".join(filter(None, (self.system + version, self.reader, self.judge)))

    @property
    def settings(self) -> dict[str, object]:
        return {**self.entry.settings, "reader": self.reading.settings if self.reading else {}}

    def metrics(self) -> dict[str, Scores]:
        """Its scores by metric, the main one first."""
        if self.reading and self.grading:
            return grades_of_repeats(self.entry, self.reading, self.grading)
        if self.reading:
            return read_of_repeats(self.results.gold, self.entry, self.reading)
        return evidence_of_repeats(self.results.gold, self.entry)


@dataclass(frozen=True)
class Selector:
    """`SYSTEM[@VERSION][/READER[/JUDGE]]`. A part that is left out, or `*`, is matched with the other side."""

    system: str | None
    version: str
    reader: str | None
    judge: str | None

    @classmethod
    def parse(cls, written: str, sides: Sequence[Side]) -> Self:
        if not (match := _SELECTOR.fullmatch(written.strip())):
            raise MembenchError(f"Cannot read `{written}`. Write SYSTEM, SYSTEM@round-1 or SYSTEM/READER/JUDGE.")
        system, version, reader, judge = (None if part in ("", "*") else part for part in match.groups())
        named = dict(zip(_AXES, (system, reader, judge), strict=True))
        known = {axis: {getattr(side, axis) for side in sides} - {None} for axis in _AXES}
        if system and "/" not in written:
            if not (meant := [axis for axis in _AXES if system in known[axis]]):
                raise MembenchError(unknown("system, reader or judge", system, set().union(*known.values())))
            named = dict.fromkeys(_AXES) | {meant[0]: system}
        for axis, name in named.items():
            if name and name not in known[axis]:
                raise MembenchError(unknown(axis, name, known[axis]))
        versions = {v for side in sides if named["system"] in (None, side.system) for v in side.versions}
        if version and version not in versions:
            choices = ", ".join(sorted(versions))
            raise MembenchError(f"`{system or ''}` has no version `{version}` yet. After `@`, choose from {choices}.")
        return cls(version=version or "latest", **named)

    def takes(self, side: Side) -> bool:
        named = all(getattr(self, axis) in (None, getattr(side, axis)) for axis in _AXES)
        return named and self.version in side.versions


def sides_of(results: SplitResults, trials: Sequence[tuple[int, SplitResults]] = ()) -> Iterator[Side]:
    """Every column of a split. `trials` are the kept results of its systems, numbered, oldest first."""
    for system in dict.fromkeys(
        entry.system for source in (results, *(past for _, past in trials)) for entry in source.entries
    ):
        own = [entry for entry in results.entries if entry.system == system]
        for entry in (entry for entry in own if entry.attempt > 1):
            yield from _columns(results, entry, (f"round-{entry.round}-try-{entry.attempt}",))
        entries = sorted((entry for entry in own if entry.attempt == 1), key=lambda entry: entry.round or 0)
        history = [(results, entry, [f"round-{entry.round}"] if entry.round else []) for entry in reversed(entries)]
        for number, past in reversed(trials):
            if (tried := past.entries[0]).system != system:
                continue
            if entries and _results_hash(tried) == _results_hash(entries[-1]):
                history[0][2].append(f"trial-{number}")
            else:
                history.append((past, tried, [f"trial-{number}"]))
        # A system with no up-to-date results has no `latest`: its newest trial may be an edit that was since undone.
        for age, (source, entry, names) in enumerate(history, start=0 if entries else 1):
            relative = ["latest", "previous"][age : age + 1]
            versions = (*relative, *names) if source is results and not entry.round else (*names, *relative)
            yield from _columns(source, entry, versions)


def _results_hash(entry: Entry) -> str:
    return fingerprint(replace(entry, ingest_usage=()))  # a trial keeps an ingest for each case, and tables do not


def _columns(results: SplitResults, entry: Entry, versions: tuple[str, ...]) -> Iterator[Side]:
    if entry.evidence:
        yield Side(results, entry, versions)
        yield from (Side(results, entry, versions, reading) for reading in entry.readings)
    yield from (Side(results, entry, versions, reading, grading) for reading, grading in entry.graded())


def pair_up(sides: Sequence[Side], a: Selector, b: Selector) -> Iterator[tuple[Side, Side]]:
    """The pairs that differ in what the selectors name, and are alike in all else that they can share."""
    for here in grouped(sides, lambda side: (side.place, side.stage)).values():
        pairs = [(x, y) for x, y in product(filter(a.takes, here), filter(b.takes, here)) if x is not y]
        for axis in _AXES:
            if not (getattr(a, axis) and getattr(b, axis)):
                alike = [(x, y) for x, y in pairs if getattr(x, axis) == getattr(y, axis)]
                # An import, or a system that answers for itself, has a reader that no other system shares.
                pairs = alike or (pairs if axis == "reader" else [])
        yield from pairs
