"""Writes cases as a JSON file that a person can edit: the questions first, and an item on each line."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import msgspec

from membench_assets.errors import MembenchError
from membench_assets.store.files import file_hash, replacing
from membench_assets.store.records import MAX_RECORD_CHARS


def write_cases(path: Path, rows: Iterable[Mapping[str, Any]], unedited: Callable[[Path], bool] | None = None) -> str:
    """Raises rather than replace a file that holds something else, unless it is `unedited`. Returns its sha256."""
    with replacing(path) as partial:
        with partial.open("w", encoding="utf-8", newline="\n") as file:
            file.write("[")
            for number, row in enumerate(rows):
                file.writelines((",\n" if number else "\n", _case(row)))
            file.write("\n]\n")
        written = file_hash(partial)
        if path.exists() and file_hash(path) != written and not (unedited and unedited(path)):
            raise would_replace(path)
    return written


def check_name(path: Path) -> None:
    if path.suffix.lower() in (".csv", ".tsv", ".gz", ".zip"):
        raise MembenchError(f"--output: the file is plain JSON, so its name cannot end in {path.suffix}.")


def would_replace(path: Path) -> MembenchError:
    return MembenchError(f"{path} holds something else, perhaps your edits. Remove it, or name another with --output.")


def _case(row: Mapping[str, Any]) -> str:
    fields = (f"  {_json(key)}: {_value(row[key])}" for key in sorted(row, key=lambda key: key == "history"))
    text = "{\n" + ",\n".join(fields) + "\n}"
    if len(text) >= MAX_RECORD_CHARS:
        raise MembenchError(
            f"The case `{row.get('id')}` passes the limit of {MAX_RECORD_CHARS:,} characters. Cut it with --sessions."
        )
    return text


def _value(value: Any) -> str:
    if isinstance(value, list) and value:
        return "[\n" + ",\n".join(f"    {_json(one)}" for one in value) + "\n  ]"
    return _json(value)


def _json(value: Any) -> str:
    return msgspec.json.format(msgspec.json.encode(value), indent=0).decode()
