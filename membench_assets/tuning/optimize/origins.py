"""Remembers what each optimized prompt started from.

A reader that adopts one is still optimized from there. Otherwise adopting a prompt would outdate the search that
found it, and the next search would pile its examples on those of the last.
"""

from pathlib import Path

from membench_assets.config import Workspace
from membench_assets.store.files import fingerprint, read_text, write_text


def remember_origin(workspace: Workspace, prompt: str, start: str) -> None:
    if prompt != start:
        write_text(_path(workspace, prompt), start)


def origin_of(workspace: Workspace, prompt: str) -> str:
    path = _path(workspace, prompt)
    return read_text(path) if path.exists() else prompt


def _path(workspace: Workspace, prompt: str) -> Path:
    return workspace.results / ".prompt-origins" / f"{fingerprint(prompt)[:32]}.txt"
