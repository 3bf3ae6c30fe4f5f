"""Tuning results that are kept after their settings have left the config: beside a lock, and as trials."""

import gzip
import zlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import msgspec
from msgspec import Struct, structs

from membench_assets.errors import MembenchError
from membench_assets.reporting.results import Entry
from membench_assets.store.files import newer_format, write_bytes
from membench_assets.types import Recall

FORMAT = 1
MAX_BYTES = 1 << 30  # unpacked


class _Snapshot(Struct, frozen=True):
    format: int
    benchmarks: dict[str, Entry]


def write_snapshot(path: Path, entries: Mapping[str, Entry]) -> None:
    """Snapshots get committed and published, so they leave out recalled text, which can be the dataset's own."""
    bare = {name: replace(entry, recalls=list(map(without_text, entry.recalls))) for name, entry in entries.items()}
    write_bytes(path, gzip.compress(msgspec.json.encode(_Snapshot(FORMAT, bare)), compresslevel=6, mtime=0))


def without_text(recall: Recall) -> Recall:
    passages = tuple(structs.replace(one, text="") if one.text else one for one in recall.passages)
    return structs.replace(recall, passages=passages, prompt=recall.prompt and "")


def read_snapshot(path: Path) -> dict[str, Entry]:
    try:
        with gzip.open(path) as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise MembenchError(f"{path} unpacks to more than the limit of {MAX_BYTES >> 30} GiB.")
        snapshot = msgspec.json.decode(content, type=_Snapshot)
    except (OSError, EOFError, zlib.error, msgspec.DecodeError) as error:
        raise MembenchError(f"{path} is missing or damaged: {error}") from None
    if snapshot.format > FORMAT:
        raise newer_format(path)
    return snapshot.benchmarks
