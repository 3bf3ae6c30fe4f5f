"""The record beside each artifact: how it was made, from what, and the hashes of its files."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from membench_assets.store.files import file_hash, newer_format
from membench_assets.store.provenance import Provenance
from membench_assets.types import Status

FORMAT = 1


class Stamp(Struct, frozen=True):
    """A file's hash. While its size and time stay the same, it is not read again."""

    sha256: str
    size: int
    modified: int

    @classmethod
    def of(cls, path: Path) -> "Stamp":
        stat = path.stat()
        return cls(file_hash(path), stat.st_size, stat.st_mtime_ns)

    def matches(self, path: Path) -> bool:
        try:
            stat = path.stat()
            return stat.st_size == self.size and (stat.st_mtime_ns == self.modified or cached_hash(path) == self.sha256)
        except OSError:
            return False


def cached_hash(path: Path) -> str:
    """Hash a file once for each state of it: after a project is copied, every step would hash all its inputs."""
    stat = path.stat()
    return _hash_once(path, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)


@lru_cache(maxsize=1 << 14)
def _hash_once(path: Path, *state: int) -> str:
    return file_hash(path)


class Manifest(Struct, frozen=True, kw_only=True):
    """Paths are relative to the project."""

    format: int = FORMAT
    asset: str
    benchmark: str | None
    recipe: dict[str, Any]
    recipe_hash: str
    inputs: dict[str, str | None]  # each parent's version; None for one that a table went without
    sources: dict[str, Stamp]  # the user's files that it was made from
    files: dict[str, Stamp]  # the output
    side_files: dict[str, Stamp]  # latency, cost and errors: checked like the output, but no part of its version
    version: str
    rows: int
    gaps: dict[Status, int]  # its own rows that are not `ok`; those that it inherits are counted where they arose
    made: str  # when, in UTC
    membench: str  # the release that made it
    facts: dict[str, Any]
    provenance: Provenance | None = None

    @property
    def retry(self) -> int:
        """The number of rows that the next run retries."""
        return sum(count for status, count in self.gaps.items() if status.retryable)


def manifest_path(output: Path) -> Path:
    return output.with_name(f"{output.stem}.manifest.json")


def read_manifest(output: Path) -> Manifest | None:
    """The manifest beside `output`. Without a readable one, the artifact counts as missing."""
    path = manifest_path(output)
    try:
        stored = msgspec.json.decode(path.read_bytes(), type=dict[str, Any])
        if isinstance(stored.get("format"), int) and stored["format"] > FORMAT:
            raise newer_format(path)
        return msgspec.convert(stored, Manifest)
    except (FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError):
        return None
