"""Locks: frozen copies of a system, its readers and its data. Each allows one round on the held-out split."""

import hashlib
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from filelock import FileLock
from msgspec import Struct
from msgspec.structs import replace

from membench_assets.clock import now
from membench_assets.config import Workspace
from membench_assets.errors import MembenchError
from membench_assets.hygiene.events import Locked
from membench_assets.hygiene.ledger import Ledger
from membench_assets.hygiene.snapshots import packed_snapshot, read_snapshot
from membench_assets.reporting.results import Entry
from membench_assets.store.files import as_json, fingerprint, read_stored
from membench_assets.store.git import work_tree
from membench_assets.store.provenance import Provenance

FORMAT = 2


class LockedReader(Struct, frozen=True):
    settings: dict[str, Any]
    prompts: dict[str, str]  # the text, for each benchmark that it reads


class LockedBenchmark(Struct, frozen=True):
    """The settings of a benchmark that change what a reader is sent or may reply."""

    overflow: str
    max_tokens: int | None


class LockedData(Struct, frozen=True):
    """The held-out split of a benchmark."""

    hash: str  # of its questions, gold and histories
    settings: dict[str, Any]  # those that shape them, such as hints and a sample's seed


class LockedConfiguration(Struct, frozen=True, omit_defaults=True):
    """Everything that decides a system's answers."""

    settings: dict[str, Any]
    code: dict[str, Any]
    readers: dict[str, LockedReader]
    benchmarks: dict[str, LockedBenchmark]
    imported: dict[str, str | None] = {}  # see `systems.code.late_imports`
    data: dict[str, LockedData] = {}


class Lock(Struct, frozen=True, omit_defaults=True):
    format: int
    system: str
    round: int
    made: str
    frozen: LockedConfiguration
    rests_on: tuple[str, ...]  # the keys of the tuning assets and searches behind it
    snapshot: str  # the sha256 of the tuning results beside it
    hash: str
    forced: tuple[str, ...] = ()  # what was wrong with those results, if it was made despite that
    provenance: Provenance | None = None
    tag: str = ""  # ends its file's name, so that two branches never write the same file
    locked_as: int | None = None  # its number in its file, if a merge has given it another; never stored

    @property
    def true_hash(self) -> str:
        return fingerprint(replace(self, hash="", round=self.locked_as or self.round, locked_as=None))

    @property
    def name(self) -> str:
        return f"round-{self.round}"

    def path(self, workspace: Workspace) -> Path:
        stem = "-".join(filter(None, (f"round-{self.locked_as or self.round}", self.tag)))
        return workspace.splits / "locks" / self.system / f"{stem}.json"

    def snapshot_path(self, workspace: Workspace) -> Path:
        return self.path(workspace).with_suffix(".tuning.json.gz")

    def tuning_results(self, workspace: Workspace) -> dict[str, Entry]:
        """The tuning results by benchmark, as they stood when the lock was made."""
        return read_snapshot(self.snapshot_path(workspace))

    def problem(self, ledger: Ledger) -> str | None:
        """Why this lock may not run: it was edited, or the ledger lacks it. None if it may."""
        if self.hash != self.true_hash:
            return "was edited after it was made"
        return None if self.hash in ledger.rounds() else "is not in the ledger"


def read_locks(ledger: Ledger) -> list[Lock]:
    """Every lock, by system and round."""
    workspace, rounds, locks = ledger.workspace, ledger.rounds(), []
    for path in (workspace.splits / "locks").glob("*/round-*.json"):
        with ledger.reading():
            lock = read_stored(path, Lock, FORMAT)
            if not lock or lock.path(workspace) != path:
                raise MembenchError(f"{path} is not where it was made. A lock cannot be moved or copied.")
            number = rounds[lock.hash].round if lock.hash in rounds else lock.round
            locks.append(lock if number == lock.round else replace(lock, round=number, locked_as=lock.round))
    return sorted(locks, key=lambda lock: (lock.system, lock.round))


def write_lock(
    workspace: Workspace,
    system: str,
    frozen: LockedConfiguration,
    rests_on: tuple[str, ...],
    tuning: Mapping[str, Entry],
    *,
    forced: Sequence[str] = (),
    provenance: Provenance | None = None,
) -> Lock:
    """Start the system's next round. The ledger numbers it, so deleting a lock does not free its number."""
    with FileLock(workspace.guard("splits")):
        ledger, snapshot = Ledger(workspace), packed_snapshot(tuning)
        earlier: list[Locked | Lock] = [*ledger.rounds().values(), *read_locks(ledger)]
        number = 1 + max((one.round for one in earlier if one.system == system), default=0)
        lock = Lock(
            FORMAT,
            system,
            number,
            now(),
            frozen,
            rests_on,
            snapshot=hashlib.sha256(snapshot).hexdigest(),
            hash="",
            forced=tuple(forced),
            provenance=provenance,
            tag=uuid.uuid4().hex[:8] if work_tree(workspace.root) else "",
        )
        lock = replace(lock, hash=lock.true_hash)
        files = {lock.snapshot_path(workspace): snapshot, lock.path(workspace): as_json(lock)}
        ledger.record(Locked(system, number, lock.hash), files)
        return lock
