"""Held-out scores as `splits/scores` keeps them: a grade for each question, and no text."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Self, TypeVar

from msgspec import Struct

from membench_assets.config import Workspace
from membench_assets.errors import MembenchError
from membench_assets.hygiene.bundle import BundledSplit
from membench_assets.hygiene.events import Scored
from membench_assets.hygiene.ledger import Ledger
from membench_assets.reporting.results import Entry, SplitResults
from membench_assets.store.files import fingerprint, packed, read_packed
from membench_assets.store.manifest import cached_hash
from membench_assets.types import Answer, Grade, Recall, Status

T = TypeVar("T")


class Part(Struct, frozen=True):
    """What one stage gave for each question, as a short hash. None marks a gap, which a later run may fill."""

    digests: list[str | None]
    overwrite: str | None = None  # the run that asked again, if one did

    @classmethod
    def of(cls, rows: Iterable[Recall | Answer | Grade], overwrite: str | None = None) -> Self:
        return cls(list(map(_digest, rows)), overwrite)

    def agrees_with(self, earlier: "Part") -> bool:
        """Whether it belongs to the same try. An overwrite is another, even if it gives the same."""
        pairs = zip(self.digests, earlier.digests, strict=True)
        return self.overwrite in (None, earlier.overwrite) and all(a == b for a, b in pairs if a and b)


class Score(Struct, frozen=True):
    """One column of a round: its evidence recall, or a reader's answers with at most one judge's grades."""

    entry: Entry
    questions: str  # a hash of their ids
    parts: dict[str, Part]  # from the recalls down to the column itself
    system: str  # the hashes of the recipes, so that a new name is nothing new
    reader: str | None = None
    judge: str | None = None
    judge_settings: dict[str, Any] | None = None  # an earlier release kept only the hash

    @property
    def to_retry(self) -> list[bool]:
        """For each question, whether the next run asks it again."""
        graded = self.entry.graded()
        return [row.status.retryable for row in (graded[0][1].grades if graded else self.entry.recalls)]


def _digest(row: Recall | Answer | Grade) -> str | None:
    if row.status.retryable or row.status in (Status.MISSING, Status.OVER_WINDOW, Status.TRUNCATED):
        return None  # the last two depend on how a server is set up
    if isinstance(row, Grade):  # its reason is no score, and a later scorer may add metrics
        return fingerprint([row.status, row.score, row.label])[:8]
    return fingerprint([row.status, row.hypothesis, row.follow_ups] if isinstance(row, Answer) else row)[:8]


def record_score(ledger: Ledger, score: Score, sheet: SplitResults, **event: Any) -> str:
    """Enter a score whose entry has no text, with the questions in `sheet`. Returns the hash of the ledger's entry."""
    contents = {"score": packed(score), "sheet": packed(BundledSplit.of(replace(sheet, entries=()), lambda _: {}))}
    hashes = {name: hashlib.sha256(content).hexdigest() for name, content in contents.items()}
    files = {_path(ledger.workspace, hashes[name]): content for name, content in contents.items()}
    event |= hashes | {"benchmark": sheet.benchmark, "complete": not any(score.to_retry)}
    return ledger.record(Scored(**event), files).hash


def read_score(workspace: Workspace, scored: Scored) -> Score:
    return _read(workspace, scored.score, Score)


def read_sheet(workspace: Workspace, scored: Scored) -> SplitResults:
    """The ids and types of the questions that it was scored on."""
    return _read(workspace, scored.sheet, BundledSplit).results(Path)


def score_problems(workspace: Workspace, events: Sequence[Scored]) -> Iterator[str]:
    named = {_path(workspace, sha256): sha256 for one in events for sha256 in (one.score, one.sheet)}
    for path, sha256 in named.items():
        if not _is_whole(path, sha256):
            yield f"{workspace.shown(path)}, a held-out score, was edited or removed"
    for path in sorted(set(workspace.splits.glob("scores/[!.]*.json.gz")) - named.keys()):
        yield f"the ledger has lost the score in {workspace.shown(path)}"


def _path(workspace: Workspace, sha256: str) -> Path:
    if not sha256.isalnum():  # anyone may have written a bundle's ledger
        raise MembenchError(f"The ledger in {workspace.splits} names the score {sha256!r:.80}, which is no hash.")
    return workspace.splits / "scores" / f"{sha256[:24]}.json.gz"


def _is_whole(path: Path, sha256: str) -> bool:
    return path.is_file() and cached_hash(path) == sha256


def _read(workspace: Workspace, sha256: str, shape: type[T]) -> T:
    if not _is_whole(path := _path(workspace, sha256), sha256):
        raise MembenchError(f"{workspace.shown(path)}, a held-out score, was edited or removed. Restore it from git.")
    content: T = _unpacked(path, shape)  # type: ignore[arg-type]
    return content


@lru_cache(maxsize=256)
def _unpacked(path: Path, shape: type[Any]) -> Any:
    return read_packed(path, shape)
