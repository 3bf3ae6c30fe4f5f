"""Searches whose next step waits for Dagster's daemon. Each is a file, so the daemon may start later."""

import uuid
from pathlib import Path

from msgspec import Struct

from membench_assets.config import Workspace
from membench_assets.store.files import fingerprint, read_json, write_json
from membench_assets.tuning.evolve.record import FORMAT, SearchFolder


class QueuedSearch(Struct, frozen=True):
    id: str
    folder: str
    format: int = FORMAT


def enqueue(record: SearchFolder) -> None:
    write_json(_path(record), QueuedSearch(uuid.uuid4().hex, record.shown))


def dequeue(record: SearchFolder) -> None:
    _path(record).unlink(missing_ok=True)


def queued_searches(workspace: Workspace) -> list[QueuedSearch]:
    return [read_json(path, QueuedSearch) for path in sorted(_folder(workspace).glob("*.json"))]


def _folder(workspace: Workspace) -> Path:
    return workspace.results / ".queue"


def _path(record: SearchFolder) -> Path:
    return _folder(record.workspace) / f"{fingerprint(record.shown)[:32]}.json"
