"""Reads BEAM's two layouts, parquet and the authors' folders, as the same records."""

import ast
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from membench_assets.errors import MembenchError
from membench_assets.store.records import Record, read_records

COLUMNS = ("conversation_id", "chat", "probing_questions")

_CHAT = ("chat.json", "chat.json.gz")
_QUESTIONS = ("probing_questions/probing_questions.json", "probing_questions.json", "probing_questions.json.gz")
_MAX_QUESTIONS_CHARS = 4 << 20  # a hundred times the usual; a Python literal takes far more memory than its text


def natural_order(name: str) -> list[str]:
    """A sort key by which `2` comes before `10`."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name)]


def sources_in(path: Path) -> list[Path]:
    """A file or one conversation's folder as it is; else the conversations' folders or parquet files in it."""
    if not path.is_dir() or _first_of(path, _CHAT):
        return [path]
    inside = sorted(path.iterdir(), key=lambda entry: natural_order(entry.name))
    found = [entry for entry in inside if _first_of(entry, _CHAT)] or [entry for entry in inside if _is_parquet(entry)]
    if not found:
        raise MembenchError(
            f"{path} holds no BEAM conversations. Name the folder of one size, such as chats/100K, or a parquet file."
        )
    return found


def files_of(source: Path) -> list[Path]:
    if not source.is_dir():
        return [source]
    files = [file for names in (_CHAT, _QUESTIONS) if (file := _first_of(source, names))]
    if len(files) < 2:
        raise MembenchError(f"{source} has no {_QUESTIONS[0]} beside its chat.")
    return files


def conversations(source: Path) -> Iterator[Record]:
    """One record for each conversation, with `COLUMNS` as its fields and its questions parsed."""
    if source.is_dir():
        chat, questions = ([record.fields for record in read_records(file)] for file in files_of(source))
        by_ability = {ability: rows for fields in questions for ability, rows in fields.items()}
        yield Record(dict(zip(COLUMNS, (source.name, chat, by_ability), strict=True)), str(source))
        return
    for record in _parquet_rows(source) if _is_parquet(source) else read_records(source, COLUMNS):
        if isinstance(written := record.fields.get("probing_questions"), str):
            record.fields["probing_questions"] = _literal(written, record)
        yield record


def _first_of(folder: Path, names: tuple[str, ...]) -> Path | None:
    return next((folder / name for name in names if (folder / name).is_file()), None)


def _is_parquet(path: Path) -> bool:
    return path.suffix.lower() == ".parquet"


def _parquet_rows(path: Path) -> Iterator[Record]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path) as file:
            for number, batch in enumerate(file.iter_batches(batch_size=1, columns=list(COLUMNS)), start=1):
                yield Record(batch.to_pylist()[0], f"{path}, row {number}")
    except (OSError, pa.ArrowException) as error:
        raise MembenchError(f"Cannot read {path} as parquet: {error}") from None


def _literal(written: str, record: Record) -> Any:
    """Parse the questions: a Python literal in the release, and often JSON in copies of it."""
    if len(written) > _MAX_QUESTIONS_CHARS:
        raise record.error(f"`probing_questions` passes the limit of {_MAX_QUESTIONS_CHARS:,} characters")
    try:
        return json.loads(written) if re.match(r'\s*\{\s*"', written) else ast.literal_eval(written.strip())
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError) as error:
        raise record.error(f"`probing_questions` is neither a Python literal nor JSON: {error}") from None
