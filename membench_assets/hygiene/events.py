"""What the ledger records. A new field is left out at its default, or the hashes of old entries would change."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from membench_assets.store.files import fingerprint


class SplitDeclared(Struct, frozen=True, tag="split"):
    benchmark: str
    dataset: str  # see `dataset_id`
    tuning: tuple[str, ...]  # case ids; every other case is held out


class Locked(Struct, frozen=True, tag="lock"):
    system: str
    round: int  # as it was locked; see `Ledger.rounds`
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
    overwrite: str | None = None  # the run that asked again

    @property
    def identity(self) -> "Look":
        return replace(self, system=None, round=None, reader=None)


class Scored(Struct, frozen=True, omit_defaults=True, tag="score"):
    """A round's evidence recall, or one judge's grades of one reader. The rows are in `splits/scores`."""

    benchmark: str
    dataset: str
    lock: str
    data: str  # the version of the held-out questions, gold and histories
    results: str  # a hash of the files that it was read from
    score: str  # the sha256 of its file
    sheet: str  # and of the file that lists its questions
    complete: bool
    reader: str | None = None
    judge: str | None = None
    from_format_1: bool = False  # an upgrade found it on disk
    imported: dict[str, str | None] = {}  # late imports that the lock does not list
    repeat: int = 1


Event = SplitDeclared | Locked | Look | Scored


class Line(Struct, frozen=True, omit_defaults=True):
    """An entry. It names the latest entries of its day, so none of them can be removed or edited unseen."""

    format: int
    time: str
    event: Event
    previous: str | None
    hash: str
    merged: tuple[str, ...] = ()  # the other latest entries, after a merge

    @property
    def after(self) -> tuple[str, ...]:
        return (self.previous, *self.merged) if self.previous else self.merged

    @property
    def true_hash(self) -> str:
        return fingerprint([self.format, self.time, self.event, self.previous, *self.merged])
