"""Atomic writes, JSONL rows and content hashes."""

import gzip
import hashlib
import uuid
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from membench_assets.errors import MembenchError

T = TypeVar("T")

MAX_UNPACKED_BYTES = 1 << 30


def fingerprint(value: Any) -> str:
    """The sha256 of a JSON value, whatever the order of its keys."""
    return hashlib.sha256(msgspec.json.encode(value, order="deterministic")).hexdigest()


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write to, and rename it to `path` unless the block raises."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_json(path: Path, value: Any) -> None:
    write_bytes(path, as_json(value))


def as_json(value: Any) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value)) + b"\n"


def packed(value: Any) -> bytes:
    return gzip.compress(msgspec.json.encode(value), compresslevel=6, mtime=0)


def read_packed(path: Path, shape: type[T]) -> T:
    try:
        with gzip.open(path) as file:
            content = file.read(MAX_UNPACKED_BYTES + 1)
        if len(content) > MAX_UNPACKED_BYTES:
            raise MembenchError(f"{path} unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GiB.")
        return msgspec.json.decode(content, type=shape)
    except (OSError, EOFError, zlib.error, msgspec.DecodeError) as error:
        raise MembenchError(f"{path} is missing or damaged: {error}") from None


def write_rows(path: Path, rows: Iterable[Any]) -> None:
    encoder = msgspec.json.Encoder()
    with replacing(path) as partial, partial.open("wb") as file:
        file.writelines(encoder.encode(row) + b"\n" for row in rows)


def newer_format(path: Path) -> MembenchError:
    return MembenchError(f"{path} was written by a newer membench. Upgrade to open it.")


def read_json(path: Path, shape: type[T]) -> T:
    """Read a JSON file that membench wrote."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=shape)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise MembenchError(f"{path} is damaged: {error}") from None


def read_stored(path: Path, shape: type[T], newest: int) -> T | None:
    """Read a JSON file with a `format` number, which must be at most `newest`. None if there is no file."""
    if not path.exists():
        return None
    if isinstance(written := read_json(path, dict[str, object]).get("format"), int) and written > newest:
        raise newer_format(path)
    return read_json(path, shape)


def iter_rows(path: Path, shape: type[T]) -> Iterator[T]:
    """Read a JSONL file that membench wrote, one row at a time."""
    decoder = msgspec.json.Decoder(shape)
    with path.open("rb") as file:
        for number, line in enumerate(file, start=1):
            try:
                yield decoder.decode(line)
            except (msgspec.DecodeError, UnicodeDecodeError) as error:
                raise MembenchError(f"{path}:{number} is damaged: {error}") from None


def read_rows(path: Path, shape: type[T]) -> list[T]:
    return list(iter_rows(path, shape))


def read_text(path: Path) -> str:
    """Read a small text file that a user saved: a prompt or a list of ids."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise MembenchError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        raise MembenchError(f"{path}: byte {error.start} is not UTF-8. Save the file as UTF-8.") from None


def recipe_folder(parent: Path, recipe: Any, former: Any = None) -> Path:
    """The folder that is named after a recipe. It takes over the one named after `former`, if it is not there yet."""
    folder, old = (parent / fingerprint(one)[:32] for one in (recipe, former or recipe))
    if not folder.exists():
        with suppress(FileNotFoundError):
            old.rename(folder)
    return folder
