"""The append-only record of splits, locks and looks at held-out questions. Each line names the one before it."""

from collections.abc import Iterator, Sequence
from typing import Literal, TypeVar

import msgspec
from filelock import FileLock
from msgspec import Struct
from msgspec.structs import replace

from membench_assets.clock import now
from membench_assets.config import Workspace
from membench_assets.errors import MembenchError
from membench_assets.store.files import fingerprint, newer_format, read_text, write_text
from membench_assets.types import CaseEntry

FORMAT = 1


class SplitDeclared(Struct, frozen=True, tag="split"):
    benchmark: str
    dataset: str  # see `dataset_id`
    tuning: tuple[str, ...]  # case ids; every other case is held out


class Locked(Struct, frozen=True, tag="lock"):
    system: str
    round: int
    lock: str  # the lock's hash


class Look(Struct, frozen=True, omit_defaults=True, tag="look"):
    """The first time that a configuration, or a person, met questions that are or may become held out."""

    benchmark: str
    dataset: str
    split: Literal["heldout", "all"]
    how: Literal["run", "import", "read"]
    system_hash: str  # of the settings and code, so that a new name is not a new configuration
    reader_hash: str | None = None
    system: str | None = None
    round: int | None = None
    reader: str | None = None

    @property
    def identity(self) -> "Look":
        return replace(self, system=None, round=None, reader=None)


Event = SplitDeclared | Locked | Look
E = TypeVar("E", SplitDeclared, Locked, Look)


class Line(Struct, frozen=True):
    format: int
    time: str
    event: Event
    previous: str | None
    hash: str

    @property
    def true_hash(self) -> str:
        return fingerprint([self.format, self.time, self.event, self.previous])


def dataset_id(cases: Sequence[CaseEntry]) -> str:
    """A hash of the case ids and question texts. It stays the same under another name, prompt or hint."""
    return fingerprint(sorted((case.id, sorted(question.text for question in case.questions)) for case in cases))


class Ledger:
    """`splits/ledger.jsonl`, as it stood when this object was made or last wrote to it."""

    def __init__(self, workspace: Workspace) -> None:
        self.path = workspace.splits / "ledger.jsonl"
        self._guard = workspace.guard("ledger")
        self.lines = list(self._read())

    def events(self, kind: type[E]) -> list[E]:
        return [line.event for line in self.lines if isinstance(line.event, kind)]

    def splits(self, benchmark: str, dataset: str | None) -> list[SplitDeclared]:
        return [one for one in self.events(SplitDeclared) if one.benchmark == benchmark or one.dataset == dataset]

    def looks(self, benchmark: str, dataset: str | None) -> list[Look]:
        """The looks under this name, or at the same questions under another."""
        return [one for one in self.events(Look) if one.benchmark == benchmark or one.dataset == dataset]

    def record(self, event: Event) -> Line:
        """Append an event unless it is there already, and return its line."""
        with FileLock(self._guard):
            self.lines = list(self._read())
            if known := self._line_of(event):
                return known
            line = Line(FORMAT, now(), event, self.lines[-1].hash if self.lines else None, "")
            line = replace(line, hash=line.true_hash)
            # Written whole and renamed, so that a kill or a full disk cannot leave half a line.
            before = read_text(self.path).rstrip() + "\n" if self.lines else ""
            write_text(self.path, before + msgspec.json.encode(line).decode() + "\n")
            self.lines.append(line)
            return line

    def problems(self) -> Iterator[str]:
        """Each edited line and each break in the chain. Lines cut from the end are found by `check_ledger`."""
        previous = None
        for number, line in enumerate(self.lines, start=1):
            if line.hash != line.true_hash:
                yield f"entry {number} of the ledger was edited"
            elif line.previous != previous:
                yield f"entries were removed or moved before entry {number} of the ledger"
            previous = line.hash

    def _line_of(self, event: Event) -> Line | None:
        for line in reversed(self.lines):
            match line.event, event:
                case Look() as earlier, Look() as look if earlier.identity == look.identity:
                    return line
                case SplitDeclared() as earlier, SplitDeclared() as split if earlier.benchmark == split.benchmark:
                    return line if earlier == split else None  # going back to an older split is a change too
                case Locked() as earlier, Locked() as lock if earlier == lock:
                    return line
        return None

    def _read(self) -> Iterator[Line]:
        for number, text in enumerate(read_text(self.path).split("\n") if self.path.exists() else (), start=1):
            if not text.strip():
                continue
            try:
                line = msgspec.json.decode(text, type=Line)
            except msgspec.DecodeError as error:
                raise MembenchError(f"{self.path}:{number} is damaged: {error}. Restore it from git.") from None
            if line.format > FORMAT:
                raise newer_format(self.path)
            yield line
