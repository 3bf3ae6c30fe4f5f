"""Everything that tables and pages are made from, as plain objects."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from membench_assets.batching import grouped
from membench_assets.benchmarks.base import BenchmarkSpec
from membench_assets.grading.leaks import LEAKS
from membench_assets.types import Answer, CaseEntry, Gold, Grade, Item, Recall, Split, Status, Usage

Row = TypeVar("Row", Answer, Grade, Recall)

LOWER_IS_BETTER = frozenset({"false_memory", *LEAKS})
BEAM_OFFICIAL = "official_score"
PUBLISHED_BY = "published by "  # begins the protocol of grades that came with an import
EARLIER_RULES = "(earlier rules)"  # ends the name of a round's first grades, if a mended scorer has given others


@dataclass(frozen=True)
class Grading:
    """One judge's grades of one reader's answers. The model-free judge is `metrics`."""

    judge: str
    model: str | None
    protocol: str
    protocol_hash: str
    metric: str  # the main one: what `score` holds
    grades: Sequence[Grade]
    usage: Sequence[Usage] = ()

    @property
    def came_with_import(self) -> bool:
        return self.protocol.startswith(PUBLISHED_BY)

    @property
    def rates_correctness(self) -> bool:
        """Whether a high score means a right answer, so that there are passes and failures to count."""
        return self.metric not in LOWER_IS_BETTER


@dataclass(frozen=True)
class Reading:
    """One reader's answers. A system that answers for itself has the reader `self`."""

    reader: str
    model: str | None
    answers: Sequence[Answer]
    usage: Sequence[Usage] = ()
    gradings: Sequence[Grading] = ()
    proxy: bool = False
    settings: Mapping[str, Any] = field(default_factory=dict)  # the reader's recipe, prompt included
    repeats: int = 1  # that it is to have

    @property
    def has_text(self) -> bool:
        """False if its answers are withheld, or only their grades are on this machine."""
        return all(answer.hypothesis is not None for answer in self.answers if answer.status is Status.OK)


@dataclass(frozen=True)
class Entry:
    """One system on one split, in one round. Imported answers have readings only."""

    system: str
    round: int | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    ceiling: bool = False  # built from gold, so never ranked
    imported: bool = False
    closed: bool = False  # the lock's code or data no longer matches
    ingest_usage: Sequence[Usage] = ()  # a row for each case, or after `each_ingest_once` for each history
    recalls: Sequence[Recall] = ()
    recall_usage: Sequence[Usage] = ()
    evidence: Sequence[Grade] = ()  # a question with no labelled evidence is `unscorable`
    readings: Sequence[Reading] = ()
    attempt: int = 1  # which try of its round it is
    closed_by: str | None = None
    repeats: int = 1  # that the system is to have
    repeat: int = 1
    further: Sequence["Entry"] = ()  # the repeats after this one, as far as they have results

    def each(self, change: Callable[["Entry"], "Entry"]) -> "Entry":
        """With the same change in every repeat."""
        return replace(change(self), further=list(map(change, self.further)))

    @property
    def ranked(self) -> bool:
        return not self.ceiling and self.attempt == 1

    def graded(self) -> list[tuple[Reading, Grading]]:
        return [(reading, grading) for reading in self.readings for grading in reading.gradings]


@dataclass(frozen=True)
class BlindTally:
    """How many of `n` multiple-choice questions each blind guess gets right."""

    n: int
    cases: int
    chance: float
    longest: int
    commonest: int | None
    labels: dict[str, int]  # how often each is right, where that may be told. It lets two splits be joined


@dataclass(frozen=True)
class SplitResults:
    """One split of one benchmark. Every list of rows in it follows the order of `gold`."""

    benchmark: str
    split: Split
    spec: BenchmarkSpec
    cases: Sequence[CaseEntry]
    gold: Sequence[Gold]
    history: Callable[[CaseEntry], Sequence[Item]]
    entries: Sequence[Entry]
    looks: int = 0  # configurations that have seen these questions, by the ledger; 0 on `tuning`
    notes: Sequence[str] = ()  # what a reader of the table must know: hints, samples, contamination
    revealed: bool = False  # set by the gate, which has counted the look
    earlier: Sequence["SplitResults"] = ()  # rounds on other versions of its data, which only the leaderboard shows
    blind: Mapping[str, BlindTally] | None = None  # by slice. Set where the options have been taken out of `gold`
    version: str = ""  # the hash of its questions, gold and histories, where that is known
    source: Mapping[str, str] = field(default_factory=dict)  # a hash or revision of the dataset, by address or file
    judges: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # their settings, by name
    pending: Sequence[str] = ()  # the assets with scores on it that the next run makes

    @property
    def readable(self) -> bool:
        """Whether the text of its questions, and of all that quotes them, may be shown."""
        return self.revealed or self.split != "heldout"

    @property
    def is_needle_test(self) -> bool:
        return self.spec.prompt in ("needle", "repeated_words")


@dataclass(frozen=True)
class Results:
    splits: Sequence[SplitResults]
    missing: Sequence[str] = ()  # assets that are absent or outdated, and so left out, each with why
    systems: Sequence[str] = ()  # all of the project's, in the config's order


def each_ingest_once(results: SplitResults) -> SplitResults:
    """With one ingest for the cases that share a history. It was made once, though each of them has a row for it."""
    histories = {case.id: (case.history, case.prefixes) for case in results.cases}

    def once(entry: Entry) -> Entry:
        alike = grouped(entry.ingest_usage, lambda row: histories.get(row.id, row.id))
        return replace(entry, ingest_usage=[first for first, *_ in alike.values()])

    earlier = list(map(each_ingest_once, results.earlier))
    return replace(results, entries=list(map(once, results.entries)), earlier=earlier)


_MISSING: dict[type, Callable[[Gold], Any]] = {
    Recall: lambda gold: Recall(gold.question_id, Status.MISSING),
    Answer: lambda gold: Answer(gold.question_id, None, None, Status.MISSING),
    Grade: lambda gold: Grade(gold.question_id, gold.question_type, Status.MISSING, None),
}


def aligned(rows: Iterable[Row], gold: Sequence[Gold], shape: type[Row]) -> list[Row]:
    """The rows in the order of `gold`. An import or a closed round may lack a question, which is then missing."""
    by_id = {row.question_id: row for row in rows}
    return [by_id.get(one.question_id) or _MISSING[shape](one) for one in gold]
