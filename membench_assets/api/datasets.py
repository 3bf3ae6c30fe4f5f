"""Loads what `dataset` names, by the graph's own artifacts, so that it is loaded once."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import msgspec
import polars as pl

from membench_assets.adhoc.held_out import note_held_out
from membench_assets.adhoc.shorthand import Entry, blaming, dataset_entry
from membench_assets.assets.graph import Graph
from membench_assets.assets.project import Project
from membench_assets.benchmarks.base import Benchmark, BenchmarkSpec
from membench_assets.config import Workspace
from membench_assets.config.generated import generated_project
from membench_assets.errors import MembenchError
from membench_assets.stages.question_set import QuestionSet
from membench_assets.store.files import write_rows
from membench_assets.workflows.refresh import refresh, run_here, silent

# A benchmark's name, a file, an entry as in the config, or rows.
Dataset: TypeAlias = str | PathLike[str] | Mapping[str, Any] | pl.DataFrame | Iterable[Mapping[str, Any]]


@dataclass(frozen=True)
class Source:
    name: str
    entry: Entry
    rows: list[Mapping[str, Any]]  # where the dataset was given as rows


@dataclass(frozen=True)
class Loaded:
    name: str
    workspace: Workspace
    settings: Benchmark
    spec: BenchmarkSpec
    asked: QuestionSet
    own_rows: Mapping[str, Mapping[str, Any]]  # by case


def source_of(dataset: Dataset, folder: Path, **settings: Any) -> Source:
    settings = {key: value for key, value in settings.items() if value is not None}
    rows: list[Mapping[str, Any]] = []
    with blaming("dataset"):
        if isinstance(dataset, Mapping):
            settings = {**dataset, **settings}
            written = Path(settings.pop("path")) if "path" in settings else settings.pop("dataset", None)
            if written is None:
                raise MembenchError("a mapping needs a `dataset` or a `path`; give rows as a list of mappings")
        elif isinstance(dataset, str | PathLike):
            written = dataset if isinstance(dataset, str) else Path(dataset)
        else:
            rows, written = _rows(dataset), folder.expanduser() / "rows.jsonl"
            # Fields that JSON cannot hold are only there for evaluators, which get the rows themselves.
            write_rows(written, (msgspec.to_builtins(dict(row), enc_hook=_plain, str_keys=True) for row in rows))
        if "tuning" in settings:
            raise MembenchError("splits need a project, with its locks and ledger. Start one with `membench init`")
        return Source(*dataset_entry(written, settings), rows)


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


def load(source: Source, folder: Path) -> Loaded:
    benchmarks = {source.name: source.entry}
    graph = Graph(Project(generated_project({"benchmarks": _as_yaml_holds(benchmarks)}, folder)))
    note_held_out(graph, look=True)
    questions = graph.questions(source.name, "all")
    refresh(graph, run_here, targets=[questions], log=silent)
    asked, dataset = questions.read(), questions.dataset
    if not asked.gold:
        raise MembenchError(f"No question of {source.name} fits these filters.")
    own_rows = dict(zip((case.id for case in dataset.read().cases), source.rows, strict=True)) if source.rows else {}
    return Loaded(source.name, graph.workspace, dataset.settings, dataset.spec, asked, own_rows)


def _as_yaml_holds(settings: Any) -> Any:
    return msgspec.json.decode(msgspec.json.encode(settings, enc_hook=str))
