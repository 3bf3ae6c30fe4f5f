"""The versions of a user's own Dagster assets that a project depends on, as a run in Dagster last saw them."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from filelock import FileLock

from membench_assets.config import Workspace
from membench_assets.store.files import read_json, write_json


def upstream_versions(workspace: Workspace, keys: Iterable[str]) -> dict[str, str | None]:
    """None for an asset that no run has seen built."""
    known = _known(workspace)
    return {key: known.get(key) for key in keys}


def note_upstream(workspace: Workspace, versions: Mapping[str, str]) -> None:
    with FileLock(workspace.guard("upstream")):
        if (known := _known(workspace)) != (present := known | dict(versions)):
            write_json(_path(workspace), dict(sorted(present.items())))


def _known(workspace: Workspace) -> dict[str, str]:
    return read_json(_path(workspace), dict[str, str]) if _path(workspace).exists() else {}


def _path(workspace: Workspace) -> Path:
    return workspace.splits / "upstream.json"  # in git, as a lock rests on these versions
