"""The project behind a one-line command or a call from Python."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from membench_assets.config import Workspace
from membench_assets.progress import say


def read_keys() -> None:
    """Do this before a model's settings are made: `.env` may name its endpoint."""
    Workspace(Path.cwd()).load_env()


@contextmanager
def alone_in(folder: Path) -> Iterator[None]:
    """Each use of a folder writes its config anew, so two at once would outdate each other's results."""
    lock = FileLock(Workspace(folder.expanduser()).guard("generated"))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        say(f"Waiting for another run in {folder}. To run side by side, give each its own cache folder.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
