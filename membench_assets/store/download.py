"""Pinned files: from `MEMBENCH_MIRROR`, or downloaded once, and checked by hash either way."""

import gzip
import os
import time
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from membench_assets.config import Workspace
from membench_assets.errors import MembenchError
from membench_assets.progress import say, track
from membench_assets.store.files import file_hash, replacing

_MEBIBYTE = 1 << 20
_TIMEOUT_SECONDS = (10, 60)  # to connect, and between bytes
_PAUSES_SECONDS = (0.5, 2.0)  # after attempts that brought nothing new


@dataclass(frozen=True)
class Pin:
    """One exact file. `mirror_path` is its place in a mirror and among a project's downloads."""

    url: str
    sha256: str
    mirror_path: str
    size: int

    def matches(self, path: Path) -> bool:
        return path.stat().st_size == self.size and file_hash(path) == self.sha256


def fetch(pin: Pin, workspace: Workspace, download: Callable[[Pin, Path], None] | None = None) -> Path:
    """The path of the pinned file. A mirror may hold it gzipped; an interrupted download goes on where it stopped.

    `download` stands in for HTTP: it checks the file and writes it to the path that it is given.
    """
    mirror = mirror_folder(workspace)
    if mirror and (mirror / pin.mirror_path).is_file():
        return _checked(pin, mirror / pin.mirror_path)
    target = workspace.cache / "downloads" / pin.mirror_path
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{target}.lock"):
        if target.is_file():
            return _checked(pin, target)
        if mirror and (packed := mirror / f"{pin.mirror_path}.gz").is_file():
            _unpack(pin, packed, target)
        else:
            (download or _download)(pin, target)
    return target


def mirror_folder(workspace: Workspace) -> Path | None:
    named = os.environ.get("MEMBENCH_MIRROR")
    if not named:
        return None
    folder = workspace.path(named)
    if not folder.is_dir():
        raise MembenchError(f"MEMBENCH_MIRROR names {folder}, which is not a folder.")
    return folder


def _mismatch(pin: Pin, path: Path) -> MembenchError:
    return MembenchError(
        f"{path} is not the pinned file, which has {pin.size:,} bytes and sha256 {pin.sha256}. "
        f"Delete it, or replace it with {pin.url}."
    )


def _checked(pin: Pin, path: Path) -> Path:
    if not pin.matches(path):
        raise _mismatch(pin, path)
    return path


def _unpack(pin: Pin, packed: Path, target: Path) -> None:
    with replacing(target) as partial:
        try:
            with gzip.open(packed) as source, partial.open("wb") as file:
                while file.tell() <= pin.size and (block := source.read(_MEBIBYTE)):
                    file.write(block)
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise _mismatch(pin, packed) from None
        if not pin.matches(partial):
            raise _mismatch(pin, packed)


def _download(pin: Pin, target: Path) -> None:
    import requests

    partial = target.with_name(f"{target.name}.download")
    partial.touch()
    say(f"Downloading {pin.url} ({pin.size / _MEBIBYTE:,.1f} MiB)")
    advice = (
        f"Run again to resume, or fetch it yourself and save it as {target}, "
        f"or as {pin.mirror_path} in a folder that MEMBENCH_MIRROR names."
    )
    pauses = list(_PAUSES_SECONDS)
    furthest = partial.stat().st_size
    while partial.stat().st_size < pin.size:
        try:
            _continue(pin, partial)
            break
        except requests.RequestException as error:
            if partial.stat().st_size > furthest:
                furthest = partial.stat().st_size
                continue
            status = None if error.response is None else error.response.status_code
            if not pauses or (status and status < 500 and status != 429):
                cause = f"HTTP {status}" if status else type(error).__name__
                raise MembenchError(f"Cannot download {pin.url} ({cause}). {advice}") from error
            time.sleep(pauses.pop(0))
    if not pin.matches(partial):
        partial.unlink()
        raise MembenchError(f"What {pin.url} sent does not have the pinned sha256 {pin.sha256}. {advice}")
    partial.replace(target)


def _continue(pin: Pin, partial: Path) -> None:
    import requests

    have = partial.stat().st_size
    # Ranges count the bytes as sent, so they must not be compressed on the way.
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
    with requests.get(pin.url, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS) as response:
        response.raise_for_status()
        with partial.open("ab" if response.status_code == 206 else "wb") as file:  # a server may ignore the range
            left = (pin.size - file.tell()) // _MEBIBYTE + 1
            for block in track(response.iter_content(_MEBIBYTE), f"MiB of {pin.mirror_path}", left):
                file.write(block)
                if file.tell() > pin.size:
                    return
