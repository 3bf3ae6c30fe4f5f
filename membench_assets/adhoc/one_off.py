"""The project behind a one-line command or a call from Python."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from membench_assets.benchmarks import create_benchmark
from membench_assets.benchmarks.base import Benchmark
from membench_assets.config import Workspace
from membench_assets.errors import MembenchError
from membench_assets.assets.project import Project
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


def warn_of_held_out(benchmarks: Mapping[str, Mapping[str, Any]]) -> None:
    """A generated project has a ledger of its own, so that of the project around it would miss this look."""
    try:
        project = Project(Workspace.find())
    except MembenchError:  # there is none, or its own commands will say what is wrong with it
        return

    def source(benchmark: Benchmark) -> object:
        path = getattr(benchmark, "path", None)
        return project.workspace.path(path).resolve() if path else (type(benchmark), getattr(benchmark, "dataset", ""))

    asked = {source(create_benchmark(name, entry)) for name, entry in benchmarks.items()}
    for name, benchmark in project.benchmarks.items():
        if "heldout" in project.splits(name) and source(benchmark) in asked:
            say(
                f"warning: this project holds out questions of `{name}`. This run knows no split, and the project's "
                "ledger does not count it. Choose no setting by its results."
            )
