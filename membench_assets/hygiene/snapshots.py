"""Tuning results that are kept after their settings have left the config: beside a lock, and as trials."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from msgspec import Struct, structs

from membench_assets.reporting.results import Entry
from membench_assets.store.files import newer_format, packed, read_packed, write_bytes
from membench_assets.types import Recall

FORMAT = 1


class _Snapshot(Struct, frozen=True):
    format: int
    benchmarks: dict[str, Entry]


def write_snapshot(path: Path, entries: Mapping[str, Entry]) -> None:
    write_bytes(path, packed_snapshot(entries))


def packed_snapshot(entries: Mapping[str, Entry]) -> bytes:
    """Snapshots get committed and published, so they leave out recalled text, which can be the dataset's own."""

    def bare(entry: Entry) -> Entry:
        return replace(entry, recalls=list(map(without_text, entry.recalls)))

    return packed(_Snapshot(FORMAT, {name: entry.each(bare) for name, entry in entries.items()}))


def without_text(recall: Recall) -> Recall:
    passages = tuple(structs.replace(one, text="") if one.text else one for one in recall.passages)
    return structs.replace(recall, passages=passages, prompt=recall.prompt and "")


def read_snapshot(path: Path) -> dict[str, Entry]:
    snapshot = read_packed(path, _Snapshot)
    if snapshot.format > FORMAT:
        raise newer_format(path)
    return snapshot.benchmarks
