"""A bundle of published results: its index, and the tables' inputs with the dataset taken out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any, Self

from msgspec import UNSET, Struct, UnsetType

from membench_assets.benchmarks.base import BenchmarkSpec
from membench_assets.errors import MembenchError
from membench_assets.reporting.evidence import evidence_only
from membench_assets.reporting.results import BlindTally, Entry, SplitResults, aligned
from membench_assets.reporting.statistics.blind import blind_tallies
from membench_assets.store.files import iter_rows
from membench_assets.store.provenance import Provenance
from membench_assets.types import Answer, CaseEntry, Gold, Grade, Split

FORMAT = 2
INDEX = "bundle.json"
LEADERBOARD = "leaderboard.json"
SPLITS = "sheets.jsonl"
RESULTS = "results"  # not `data/results`, which a project's .gitignore leaves out
RESTORE = "restore"  # what only `membench restore` reads
REPLIES = f"{RESTORE}/replies.json.gz"


class DatasetCredit(Struct, frozen=True):
    """A dataset's citation and licence, and exactly which copy was used."""

    citation: str
    licence: str
    source: dict[str, str]  # a hash or revision, by address or file
    questions: str  # what the ledger knows them by


class BundleIndex(Struct, frozen=True):
    format: int
    made: str
    versions: dict[str, str]
    datasets: dict[str, DatasetCredit]
    missing: tuple[str, ...]  # results that were absent or outdated
    files: dict[str, str]  # the sha256 of every other file
    provenance: Provenance | None = None


class BundledEntry(Struct, frozen=True):
    """An entry whose answers and grades are in `files`: by `evidence`, `READER/answers` and `READER/JUDGE/grades`.

    Held-out rows that only `splits/scores` still has are in the entry itself.
    """

    entry: Entry
    files: dict[str, str]


class BundledSplit(Struct, frozen=True):
    """One split's results without any text of the dataset: ids, types, sizes, usage and the ranks of evidence."""

    benchmark: str
    split: Split
    terms: BenchmarkSpec
    cases: list[CaseEntry]
    gold: list[Gold]
    entries: list[BundledEntry]
    notes: list[str]
    earlier: list["BundledSplit"] = []
    blind: dict[str, BlindTally] | UnsetType = UNSET  # only for questions with options

    @classmethod
    def of(cls, results: SplitResults, files: Callable[[Entry], Mapping[str, str]]) -> Self:
        entries = []
        for entry in results.entries:
            bare = entry.each(lambda one: replace(one, recalls=list(map(evidence_only, one.recalls, results.gold))))
            named = dict(files(entry))
            entries.append(BundledEntry(_with_rows(bare, named, lambda *_: ()), named))
        earlier: list[BundledSplit] = [cls.of(one, lambda _: {}) for one in results.earlier]
        spec = replace(results.spec, scorer_options={}, protocol_options={})
        cases, gold = list(map(_bare_case, results.cases)), list(map(_bare_gold, results.gold))
        blind = dict(blind_tallies(results)) or UNSET
        return cls(results.benchmark, results.split, spec, cases, gold, entries, list(results.notes), earlier, blind)

    def results(self, path: Callable[[str], Path]) -> SplitResults:
        """With the rows read from the bundle's files, which `path` finds by name."""

        def rows(name: str, shape: type[Any]) -> Sequence[Any]:
            return aligned(iter_rows(path(name), shape), self.gold, shape)

        entries = [_with_rows(bundled.entry, bundled.files, rows) for bundled in self.entries]
        return SplitResults(
            self.benchmark,
            self.split,
            self.terms,
            self.cases,
            self.gold,
            history=lambda _: (),
            entries=entries,
            notes=self.notes,
            earlier=[one.results(path) for one in self.earlier],
            blind=self.blind or {},
        )


def inside(folder: Path, name: str) -> Path:
    """The path of a file that a bundle names. Raises if it leads outside `folder`, as anyone may write a bundle."""
    parts = PurePosixPath(name).parts
    if (
        not parts
        or parts[0].startswith("/")
        or ".." in parts
        or {"\\", "\0"} & set(name)
        or PureWindowsPath(name).drive
    ):
        raise MembenchError(f"The bundle names {name!r:.120}, which is not a path inside its folder.")
    return folder.joinpath(*parts)


def _with_rows(entry: Entry, files: Mapping[str, str], read: Callable[[str, type[Any]], Sequence[Any]]) -> Entry:
    def rows(key: str, shape: type[Answer | Grade], own: Sequence[Any]) -> Sequence[Any]:
        return read(files[key], shape) if key in files else own

    readings = [
        replace(
            reading,
            answers=rows(f"{reading.reader}/answers", Answer, reading.answers),
            gradings=[
                replace(one, grades=rows(f"{reading.reader}/{one.judge}/grades", Grade, one.grades))
                for one in reading.gradings
            ],
        )
        for reading in entry.readings
    ]
    return replace(entry, evidence=rows("evidence", Grade, entry.evidence), readings=readings)


def _bare_case(case: CaseEntry) -> CaseEntry:
    questions = (one.without_text(dated=False) for one in case.questions)
    return CaseEntry(case.id, case.history, case.items, case.tokens, tuple(questions), prefixes=case.prefixes)


def _bare_gold(gold: Gold) -> Gold:
    return Gold(
        gold.question_id,
        gold.question_type,
        evidence=gold.evidence,
        abstention=gold.abstention,
        headline=gold.headline,
        erratum=gold.erratum and "listed",
        can_leak=gold.can_leak,
    )
