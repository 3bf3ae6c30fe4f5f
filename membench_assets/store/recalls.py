"""Recalls that were slow or paid for outside the call cache, kept by recipe and history as each case ends."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Struct

from membench_assets.errors import MembenchError
from membench_assets.store.files import fingerprint, read_json, recipe_folder, write_json
from membench_assets.types import Query, Recall, Usage

FORMAT = 1


class KeptRecalls(Struct, frozen=True):
    ingest: Usage
    by_query: dict[str, tuple[Recall, Usage]]
    format: int = FORMAT
    run: str | None = None  # the `--overwrite` that made them


def query_key(query: Query, trial: int) -> str:
    return fingerprint([str(query), query.date, trial])


class RecallStore:
    def __init__(self, cache: Path, recall_recipe: dict[str, Any], former: Any = None) -> None:
        self._folder = recipe_folder(cache / "recalls", recall_recipe, former)

    def get(self, history_hash: str, run: str | None = None) -> KeptRecalls | None:
        """With `run`, only those that it made."""
        with suppress(FileNotFoundError, MembenchError):
            kept = read_json(self._path(history_hash), KeptRecalls)
            return kept if run in (None, kept.run) else None
        return None

    def add(self, history_hash: str, new: KeptRecalls) -> None:
        """Recalls for other queries stay, since other cases may share the history. An overwrite drops older ones."""
        if old := self.get(history_hash, new.run):
            new = KeptRecalls(new.ingest, old.by_query | new.by_query, run=old.run)
        write_json(self._path(history_hash), new)

    def _path(self, history_hash: str) -> Path:
        return self._folder / f"{history_hash[:32]}.json"
