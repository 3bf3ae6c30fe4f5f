"""What the commands that read someone else's answers share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from membench_assets.assets.graph import Graph
from membench_assets.config.file import first_problem
from membench_assets.engine.planning import open_planning
from membench_assets.engine.state import States
from membench_assets.errors import MembenchError
from membench_assets.registry import unknown
from membench_assets.stages.imports import Import
from membench_assets.stages.question_set import QuestionSet


def one_benchmark(graph: Graph, named: str | None) -> str:
    known = graph.project.benchmarks
    if named is None and len(known) > 1:
        raise MembenchError(f"Say which benchmark is meant: --benchmark with one of {', '.join(known)}.")
    if named is not None and named not in known:
        raise MembenchError(f"--benchmark: {unknown('benchmark', named, known)} (it must be in the config)")
    return named or next(iter(known))


def file_settings(graph: Graph, benchmark: str, file: Path, columns: Sequence[str], **others: Any) -> Import:
    """`columns` are as `--column` takes them."""
    if malformed := [pair for pair in columns if "=" not in pair]:
        raise MembenchError(f"--column {malformed[0]}: write FIELD=NAME, such as answer=reply.")
    mapping = {field.strip().lower(): name.strip() for field, _, name in (pair.partition("=") for pair in columns)}
    written = {"benchmark": benchmark, "path": graph.workspace.shown(file.resolve()), "columns": mapping or None}
    try:
        return Import.model_validate(written | others)
    except ValidationError as error:
        place, problem = first_problem(error)
        raise MembenchError(": ".join(filter(None, (".".join(map(str, place)), problem)))) from None


@contextmanager
def whole_dataset(graph: Graph, benchmark: str) -> Iterator[QuestionSet]:
    """As the last run stored it, or else loaded aside."""
    with open_planning(graph.workspace, States()) as planning:
        yield planning.read(graph.datasets[benchmark])
