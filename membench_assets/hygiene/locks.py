"""Locks: frozen copies of a system and its readers. Each allows one round on the held-out split."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock
from msgspec import Struct

from membench_assets.clock import now
from membench_assets.config import Workspace
from membench_assets.errors import MembenchError
from membench_assets.hygiene.ledger import Ledger, Locked
from membench_assets.hygiene.snapshots import read_snapshot, write_snapshot
from membench_assets.reporting.results import Entry
from membench_assets.store.files import file_hash, fingerprint, newer_format, read_json, write_json

FORMAT = 1


class LockedReader(Struct, frozen=True):
    settings: dict[str, Any]
    prompts: dict[str, str]  # the text, for each benchmark that it reads


class LockedBenchmark(Struct, frozen=True):
    """The settings of a benchmark that change what a reader is sent or may reply."""

    overflow: str
    max_tokens: int | None


class LockedConfiguration(Struct, frozen=True):
    """Everything that decides a system's answers."""

    settings: dict[str, Any]
    code: dict[str, Any]
    readers: dict[str, LockedReader]
    benchmarks: dict[str, LockedBenchmark]


class Lock(Struct, frozen=True):
    format: int
    system: str
    round: int
    made: str
    frozen: LockedConfiguration
    rests_on: tuple[str, ...]  # the keys of the tuning assets and searches behind it
    snapshot: str  # the sha256 of the tuning results beside it
    hash: str

    @property
    def true_hash(self) -> str:
        return fingerprint(msgspec.structs.replace(self, hash=""))

    @property
    def name(self) -> str:
        return f"round-{self.round}"

    def path(self, workspace: Workspace) -> Path:
        return workspace.splits / "locks" / self.system / f"{self.name}.json"

    def snapshot_path(self, workspace: Workspace) -> Path:
        return self.path(workspace).with_suffix(".tuning.json.gz")

    def tuning_results(self, workspace: Workspace) -> dict[str, Entry]:
        """The tuning results by benchmark, as they stood when the lock was made."""
        return read_snapshot(self.snapshot_path(workspace))

    def problem(self, ledger: Ledger) -> str | None:
        """Why this lock may not run: it was edited, or the ledger lacks it. None if it may."""
        if self.hash != self.true_hash:
            return "was edited after it was made"
        return None if Locked(self.system, self.round, self.hash) in ledger.events(Locked) else "is not in the ledger"


def read_locks(workspace: Workspace) -> list[Lock]:
    """Every lock, by system and round."""
    locks = []
    for path in (workspace.splits / "locks").glob("*/round-*.json"):
        lock = read_json(path, Lock)
        if lock.format > FORMAT:
            raise newer_format(path)
        if lock.path(workspace) != path:
            raise MembenchError(f"{path} is round {lock.round} of `{lock.system}`. A lock cannot be moved or copied.")
        locks.append(lock)
    return sorted(locks, key=lambda lock: (lock.system, lock.round))


def write_lock(
    workspace: Workspace,
    system: str,
    frozen: LockedConfiguration,
    rests_on: tuple[str, ...],
    tuning: Mapping[str, Entry],
) -> Lock:
    """Start the system's next round. The ledger numbers it, so deleting a lock does not free its number."""
    with FileLock(workspace.guard("splits")):
        ledger = Ledger(workspace)
        earlier: list[Locked | Lock] = [*ledger.events(Locked), *read_locks(workspace)]
        number = 1 + max((one.round for one in earlier if one.system == system), default=0)
        lock = Lock(FORMAT, system, number, now(), frozen, rests_on, snapshot="", hash="")
        write_snapshot(lock.snapshot_path(workspace), tuning)
        lock = msgspec.structs.replace(lock, snapshot=file_hash(lock.snapshot_path(workspace)))
        lock = msgspec.structs.replace(lock, hash=lock.true_hash)
        ledger.record(Locked(system, number, lock.hash))
        write_json(lock.path(workspace), lock)
        return lock
