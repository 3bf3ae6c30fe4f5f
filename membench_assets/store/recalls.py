"""Recalls that were slow or paid for outside the call cache, kept by recipe and history as each question ends."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from membench_assets.errors import MembenchError
from membench_assets.store.files import fingerprint, read_json, recipe_folder, write_json
from membench_assets.types import Query, Recall, Usage

FORMAT = 1


class KeptRecalls(Struct, frozen=True):
    ingest: Usage
    by_query: dict[str, tuple[Recall, Usage]]
    format: int = FORMAT
    run: str | None = None  # the `--overwrite` that made them


def query_key(query: Query, trial: int, prefix: str | None = None) -> str:
    """`prefix` is the hash of what the memory held, if it was not the same for all of a history's questions."""
    return fingerprint([str(query), query.date, trial, *([query.user, prefix] if query.user or prefix else [])])


class RecallStore:
    """A file for each history. While one is being asked, each new recall is a line of a journal beside it."""

    def __init__(self, cache: Path, recall_recipe: dict[str, Any], former: Any = None) -> None:
        self._folder = recipe_folder(cache / "recalls", recall_recipe, former)

    def get(self, history_hash: str, run: str | None = None) -> KeptRecalls | None:
        """With `run`, only those that it made."""
        path, kept = self._path(history_hash), None
        with suppress(FileNotFoundError, MembenchError):
            kept = read_json(path, KeptRecalls)
        for new in _journalled(path.with_suffix(".jsonl")):
            # Recalls for other queries stay, since other cases may share the history. An overwrite drops older ones.
            if kept and new.run in (None, kept.run):
                kept.by_query.update(new.by_query)
                new = replace(kept, ingest=new.ingest)
            kept = new
        return kept if kept and run in (None, kept.run) else None

    @contextmanager
    def adding(
        self, history_hash: str, run: str | None, check: Callable[[], None]
    ) -> Iterator[Callable[[str, Recall, Usage, Usage], None]]:
        """Yields a function that keeps one recall at once. If `check` raises at the end, none of them is kept."""
        journal = self._path(history_hash).with_suffix(".jsonl")
        self._folder.mkdir(parents=True, exist_ok=True)

        def keep(key: str, recall: Recall, usage: Usage, ingest: Usage) -> None:
            with journal.open("ab") as file:  # the line break comes first, to end a line that a kill cut short
                file.write(b"\n" + msgspec.json.encode(KeptRecalls(ingest, {key: (recall, usage)}, run=run)))

        self._fold(history_hash)
        try:
            yield keep
        finally:
            try:
                check()
            except MembenchError:
                journal.unlink(missing_ok=True)
                raise
            self._fold(history_hash)

    def _fold(self, history_hash: str) -> None:
        path = self._path(history_hash)
        if path.with_suffix(".jsonl").exists():
            if kept := self.get(history_hash):
                write_json(path, kept)
            path.with_suffix(".jsonl").unlink(missing_ok=True)

    def _path(self, history_hash: str) -> Path:
        return self._folder / f"{history_hash[:32]}.json"


def _journalled(journal: Path) -> Iterator[KeptRecalls]:
    with suppress(FileNotFoundError), journal.open("rb") as lines:
        for line in lines:
            with suppress(msgspec.DecodeError, UnicodeDecodeError):
                yield msgspec.json.decode(line, type=KeptRecalls)
