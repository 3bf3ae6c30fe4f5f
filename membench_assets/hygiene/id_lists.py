"""Reads a user's list of case ids: JSON, or text with an id in each line or cell."""

import csv
import re
from collections.abc import Collection
from pathlib import Path

import msgspec

from membench_assets.errors import MembenchError
from membench_assets.store.files import read_text

MAX_BYTES = 64 << 20

_Ids = list[str | int]


def read_ids(path: Path, known: Collection[str]) -> set[str]:
    """Lines above the first id are taken for a title and a header, unless they look like ids themselves."""
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise MembenchError(f"{path} is larger than the limit of {MAX_BYTES >> 20} MiB for a list of ids.")
    text = read_text(path).strip()
    by_spelling = {case_id.casefold(): case_id for case_id in known} | {case_id: case_id for case_id in known}
    shapes = {_shape(case_id) for case_id in known}
    is_json = text.startswith(("[", "{"))
    ids: set[str] = set()
    for place, written in _json_ids(path, text) if is_json else _text_ids(text):
        if case_id := by_spelling.get(written) or by_spelling.get(written.casefold()):
            ids.add(case_id)
        elif ids or is_json or _looks_like_an_id(written, shapes, by_spelling):
            raise MembenchError(
                f"{path}{place}: `{written:.80}` is not a case of this benchmark, such as `{min(known)}`."
            )
    if not ids:
        raise MembenchError(f"{path} names no case of this benchmark. Their ids look like `{min(known)}`.")
    return ids


def _looks_like_an_id(written: str, shapes: Collection[str], known: Collection[str]) -> bool:
    """Whether this is a mistyped id, or a real one with a bullet or markup around it. A bare number is neither."""
    if _shape(written) in shapes and re.search(r"\d", written):
        return True
    return any(word in known and not word.isdigit() for word in re.findall(r"\w+(?:[-.:]\w+)*", written.casefold()))


def _shape(case_id: str) -> str:
    return re.sub(r"[0-9a-f]*\d[0-9a-f]*", "0", case_id.casefold())


def _json_ids(path: Path, text: str) -> list[tuple[str, str]]:
    """A list, or an object with exactly one list in it."""
    try:
        value = msgspec.json.decode(text)
        lists = [one for one in value.values() if isinstance(one, list)] if isinstance(value, dict) else [value]
        if len(lists) != 1:
            raise MembenchError(f"{path} holds {len(lists)} lists; it needs exactly one, of case ids.")
        return [(f", entry {n}", str(one).strip()) for n, one in enumerate(msgspec.convert(lists[0], _Ids), start=1)]
    except (msgspec.DecodeError, RecursionError) as error:
        raise MembenchError(f"{path} is not a JSON list of case ids: {error}") from None


def _text_ids(text: str) -> list[tuple[str, str]]:
    cells = []
    for number, line in enumerate(text.splitlines(), start=1):
        if not line.lstrip().startswith("#"):
            row = next(csv.reader([re.sub(r"[;\t|]", ",", line)], skipinitialspace=True), [])
            cells += [(f":{number}", cell.strip()) for cell in row if cell.strip()]
    return cells
