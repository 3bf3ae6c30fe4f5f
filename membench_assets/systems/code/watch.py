"""The files that a system, a loader or a scorer names under `watch`: prompts, weights, and whatever else it reads."""

import glob
from collections.abc import Iterable, Iterator
from pathlib import Path

from membench_assets.config import Workspace
from membench_assets.errors import MembenchError
from membench_assets.store.files import fingerprint
from membench_assets.store.manifest import cached_hash
from membench_assets.systems.code.sources import SourceFile


def watched_hashes(written: Iterable[str], workspace: Workspace) -> dict[str, str]:
    """One hash for each file, folder or pattern."""
    hashes = {}
    for pattern in written:
        if not (files := dict(_matches(pattern, workspace))):
            raise MembenchError(f"watch: `{pattern}` matches no file in {workspace.root}.")
        hashes[pattern] = fingerprint({name: _hash(path) for name, path in files.items()})
    return hashes


def files_in(written: str, workspace: Workspace) -> list[Path]:
    """Those that count in a folder."""
    return sorted(path for _, path in _matches(written, workspace))


def _matches(pattern: str, workspace: Workspace) -> Iterator[tuple[str, Path]]:
    """Each file, by a name that is the same in a clone. What runs write is left out, or each would outdate itself."""
    written = Path(pattern.replace("\\", "/")).expanduser()
    root, outputs = workspace.root, workspace.outputs
    for place in [str(written)] if (root / written).exists() else _glob(str(written), root):
        inside = _glob("**", root / place) if (root / place).is_dir() else [""]
        for name in (Path(place, one) for one in inside):
            path = root / name
            if path.is_file() and "__pycache__" not in name.parts and not any(map(path.is_relative_to, outputs)):
                yield (name.relative_to(written) if name.is_relative_to(written) else name).as_posix(), path


def _glob(pattern: str, folder: Path) -> list[str]:
    return glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207  it leaves out hidden files


def _hash(path: Path) -> str:
    return SourceFile.read(path).hash if path.suffix == ".py" else cached_hash(path)
