"""Finds the logs in what a user has: a file, a folder or a zip."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

from membench_assets.errors import MembenchError

MAX_BYTES = 4 << 30  # of the logs in one file, folder or zip; images and other files do not count

EXPORTED = re.compile(r"conversations([-_]\d+)?( ?\(\d+\))?\.(json|json\.gz|zip)", re.IGNORECASE)
_LOG = re.compile(r"[^.].*\.(jsonl|ndjson|json)(\.gz)?", re.IGNORECASE)  # macOS adds `._NAME` to its zips

File = Path | zipfile.Path


def log_files(path: Path) -> list[File]:
    """An export's files of conversations, or if there are none, every JSON file."""
    if path.is_dir():
        inside = sorted(one for one in path.rglob("*") if one.is_file() and not _hidden(one.relative_to(path)))
        chosen = [one for one in inside if EXPORTED.fullmatch(one.name)]
        found = [file for one in chosen or filter(_is_log, inside) for file in _files(one)]
    else:
        found = list(_files(path))
    if not found:
        raise MembenchError(f"{path} holds no conversations.json, and no other JSON or JSONL file.")
    if sum(size for _, size in found) > MAX_BYTES:
        raise MembenchError(f"The logs in {path} pass the limit of {MAX_BYTES >> 30} GiB. Give a part of them.")
    return [file for file, _ in found]


def _files(path: Path) -> Iterator[tuple[File, int]]:
    if path.suffix.lower() != ".zip":
        yield path, path.stat().st_size
        return
    try:
        archive = zipfile.ZipFile(path)
    except zipfile.BadZipFile:
        raise MembenchError(f"{path} is not a whole zip file. Was its download cut short?") from None
    inside = [(zipfile.Path(archive, one.filename), one) for one in archive.infolist()]
    logs = sorted((pair for pair in inside if _is_log(pair[0])), key=lambda pair: pair[1].filename)
    chosen = [pair for pair in logs if EXPORTED.fullmatch(pair[0].name)]
    if not chosen and any(file.name.lower().endswith(".zip") for file, _ in inside):
        raise MembenchError(f"{path} holds further zips. Unpack it, and name the one with the conversations.")
    for file, entry in chosen or logs:
        if entry.flag_bits & 1:
            raise MembenchError(f"{path} has a password. Unpack it, and name the folder.")
        yield file, entry.file_size


def _is_log(file: File) -> bool:
    return bool(_LOG.fullmatch(file.name))


def _hidden(path: Path) -> bool:
    return any(part.startswith(".") for part in path.parts)
