"""Saved memories: one folder for each ingest recipe and history, shared by every system that has them."""

import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock
from msgspec import Struct
from msgspec.structs import replace

from membench_assets.errors import MembenchError
from membench_assets.store.files import read_json, recipe_folder, write_json
from membench_assets.store.manifest import Stamp
from membench_assets.types import Usage

FORMAT = 1


class _Saved(Struct, frozen=True):
    format: int
    usage: Usage
    files: dict[str, Stamp]
    costly: bool = False
    run: str | None = None  # the `--overwrite` that made it


class MemoryStore:
    def __init__(self, cache: Path, ingest_recipe: dict[str, Any], *, costly: bool = False, former: Any = None) -> None:
        """`costly` marks memories that may have been paid for outside the call cache."""
        self._costly = costly
        self._folder = recipe_folder(cache / "memories", ingest_recipe, former)
        self.name = self._folder.name

    def state(self, history_hash: str) -> Path:
        """The folder that a memory's `save` wrote."""
        return self._folder / history_hash[:32] / "state"

    def usage(self, history_hash: str, run: str | None = None) -> Usage | None:
        """What the ingest took, or None unless the memory is saved and whole, and by `run` if one is named."""
        state = self.state(history_hash)
        with suppress(FileNotFoundError, MembenchError):
            saved = read_json(state.with_name("memory.json"), _Saved)
            if run in (None, saved.run) and all(stamp.matches(state / name) for name, stamp in saved.files.items()):
                return saved.usage
        return None

    def mark_if_costly(self, history_hash: str) -> None:
        """Correct a paid memory that is on record as free, which `clean` would remove."""
        record = self.state(history_hash).with_name("memory.json")
        if self._costly and not (saved := read_json(record, _Saved)).costly:
            write_json(record, replace(saved, costly=True))

    def put(self, history_hash: str, save: Callable[[Path], None], usage: Usage, run: str | None = None) -> None:
        final = self.state(history_hash).parent
        self._folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._folder, suffix=".partial", ignore_cleanup_errors=True) as partial:
            state = Path(partial, "state")
            state.mkdir()
            save(state)
            files = {path.relative_to(state).as_posix(): Stamp.of(path) for path in state.rglob("*") if path.is_file()}
            write_json(state.with_name("memory.json"), _Saved(FORMAT, usage, files, self._costly, run))
            with FileLock(self._folder / ".lock"):
                if self.usage(history_hash, run) is None:  # else another run saved the same memory first
                    shutil.rmtree(final, ignore_errors=True)
                    state.parent.rename(final)


def is_costly(folder: Path) -> bool:
    """Whether making this store's memories again may cost more than cached calls. An unreadable one counts."""
    try:
        return any(read_json(path, _Saved).costly for path in folder.glob("*/memory.json"))
    except MembenchError:
        return True
