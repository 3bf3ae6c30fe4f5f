"""Loads the `dataset` argument through a generated project, which keeps it for the next call."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import msgspec
import polars as pl

from membench_assets.adhoc.project import Config, open_project
from membench_assets.adhoc.shorthand import dataset_entry, first_histories, reach_own_code
from membench_assets.benchmarks.base import Benchmark, BenchmarkSpec
from membench_assets.config import Workspace, blaming
from membench_assets.errors import MembenchError
from membench_assets.stages.question_set import QuestionSet
from membench_assets.store.files import write_rows
from membench_assets.workflows.refresh import refresh, run_here, silent

# A benchmark's name, a file, an entry as in the config, or rows.
Dataset: TypeAlias = str | PathLike[str] | Mapping[str, Any] | pl.DataFrame | Iterable[Mapping[str, Any]]


@dataclass(frozen=True)
class LoadedDataset:
    name: str
    workspace: Workspace
    settings: Benchmark
    spec: BenchmarkSpec
    questions: QuestionSet
    own_rows: Mapping[str, Mapping[str, Any]]  # by case


@contextmanager
def open_dataset(dataset: Dataset, folder: Path, histories: int | None, **settings: Any) -> Iterator[LoadedDataset]:
    """Load the questions that `settings` choose from the first `histories`. `folder` is locked until the block ends."""
    with blaming("dataset"):
        rows = [] if isinstance(dataset, str | PathLike | Mapping) else _rows(dataset)
    config = partial(_config, rows or dataset, folder, histories, settings)
    with open_project(folder, config, datasets_only=True) as graph:
        [(name, source)] = graph.datasets.items()
        artifact = graph.questions(name, "all")
        refresh(graph, run_here, targets=[artifact], log=silent)
        if not (questions := artifact.read()).gold:
            raise MembenchError(f"No question of {name} fits these filters.")
        own_rows = dict(zip((case.id for case in source.read().cases), rows, strict=True)) if rows else {}
        yield LoadedDataset(name, graph.workspace, source.settings, source.spec, questions, own_rows)


def _config(dataset: Any, folder: Path, histories: int | None, settings: Mapping[str, Any]) -> Config:
    settings = {key: value for key, value in settings.items() if value is not None}
    with blaming("dataset"):
        if isinstance(dataset, Mapping):
            settings = {**dataset, **settings}
            written = Path(settings.pop("path")) if "path" in settings else settings.pop("dataset", None)
            if written is None and ":" in str(settings.get("format")):  # a loader need have no `path`
                written = settings.pop("format")
            if written is None:
                raise MembenchError("a mapping needs a `dataset` or a `path`; give rows as a list of mappings")
        elif isinstance(dataset, list):
            written = folder.expanduser() / "rows.jsonl"
            # Fields that JSON cannot hold are only there for evaluators, which get the rows themselves.
            write_rows(written, (msgspec.to_builtins(dict(row), enc_hook=_plain, str_keys=True) for row in dataset))
        else:
            written = dataset if isinstance(dataset, str) else Path(dataset)
        if "tuning" in settings:
            raise MembenchError("splits need a project, with its locks and ledger. Start one with `membench init`")
        name, entry = dataset_entry(written, settings)
        if ":" in str(entry.get("scorers")):
            reach_own_code()
    # Through JSON, since YAML cannot hold a path or a set.
    entry = msgspec.json.decode(msgspec.json.encode(first_histories(entry, histories), enc_hook=str))
    return {"benchmarks": {name: entry}}


def _rows(dataset: Any) -> list[Mapping[str, Any]]:
    if not isinstance(dataset, pl.DataFrame | Iterable):
        raise MembenchError(f"expected a name, a file or rows, not {dataset!r:.80}")
    rows: list[Any] = dataset.to_dicts() if isinstance(dataset, pl.DataFrame) else list(dataset)
    if not rows:
        raise MembenchError("there are no rows")
    if strange := [row for row in rows if not isinstance(row, Mapping)]:
        raise MembenchError(f"expected a mapping for each row, not {strange[0]!r:.80}")
    return rows


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else repr(value)
