"""The files of a new project: those of the sample project, without its locks."""

from pathlib import Path

from membench_assets.config import Workspace
from membench_assets.errors import MembenchError
from membench_assets.store.files import write_bytes, write_text

_FILES = ("data/sample.json", "workspace.yaml", "membench.yaml")
_IGNORED = (".env", ".membench/", "__pycache__/", "data/cache/", "data/dagster/", "data/results/")

_PACKAGE = Path(__file__).parents[1]
# The wheel carries the files inside the package; a checkout has them beside it.
_SAMPLE = _PACKAGE / "sample" if (_PACKAGE / "sample").is_dir() else _PACKAGE.parent


def write_starter(workspace: Workspace) -> None:
    for name in reversed(_FILES):
        if (workspace.root / name).exists():
            raise MembenchError(f"{workspace.root / name} exists already. Choose another folder.")
    for name in _FILES:
        write_bytes(workspace.root / name, (_SAMPLE / name).read_bytes())
    ignore = workspace.root / ".gitignore"
    lines = ignore.read_text(encoding="utf-8").splitlines() if ignore.exists() else []
    write_text(ignore, "\n".join([*lines, *(line for line in _IGNORED if line not in lines)]) + "\n")
