"""A loaded benchmark on disk. Questions, gold and histories are kept apart, and histories are read one by one."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from membench_assets.store.files import read_json, replacing, write_json, write_rows
from membench_assets.types import Case, CaseEntry, Gold, Item


class StoredHistory(Struct, frozen=True, omit_defaults=True):
    """The items, or the recipe that makes them again."""

    items: tuple[Item, ...] = ()
    recipe: dict[str, Any] | None = None


class DatasetFolder:
    def __init__(self, folder: Path) -> None:
        self.cases = folder / "cases.jsonl"
        self.gold = folder / "gold.jsonl"
        self._histories = folder / "histories.jsonl"
        self._index = folder / "offsets.json"

    @property
    def files(self) -> list[Path]:
        return [self.cases, self.gold, self._histories, self._index]

    def write(self, cases: Iterable[tuple[CaseEntry, Case]]) -> list[CaseEntry]:
        entries: list[CaseEntry] = []
        gold: list[Gold] = []
        offsets: dict[str, int] = {}
        with replacing(self._histories) as partial, partial.open("wb") as histories:
            for entry, case in cases:
                entries.append(entry)
                gold.extend(case.gold)
                if entry.history not in offsets:
                    offsets[entry.history] = histories.tell()
                    stored = StoredHistory(case.history) if case.recipe is None else StoredHistory(recipe=case.recipe)
                    histories.write(msgspec.json.encode(stored) + b"\n")
        write_json(self._index, offsets)
        write_rows(self.gold, gold)
        write_rows(self.cases, entries)
        self.__dict__.pop("_offsets", None)
        return entries

    def history(self, history_hash: str) -> StoredHistory:
        with self._histories.open("rb") as histories:
            histories.seek(self._offsets[history_hash])
            return msgspec.json.decode(histories.readline(), type=StoredHistory)

    @cached_property
    def _offsets(self) -> dict[str, int]:
        return read_json(self._index, dict[str, int])
