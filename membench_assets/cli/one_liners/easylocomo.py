"""LoCoMo as EasyLocomo asks and scores it, beside membench's own way. Prompts that the two share are asked once."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from typing import Any

import click
from msgspec import structs

from membench_assets.adhoc.shorthand import Entry, blaming, dataset_entry, entry_name, model_entry, name_of
from membench_assets.assets.graph import Graph
from membench_assets.benchmarks import create_benchmark
from membench_assets.benchmarks.base import Materials
from membench_assets.benchmarks.locomo import TYPES
from membench_assets.cli.one_liners.configs import listed
from membench_assets.config import Workspace
from membench_assets.errors import MembenchError
from membench_assets.progress import say
from membench_assets.reporting.formats import with_interval
from membench_assets.reporting.results import Results, SplitResults
from membench_assets.reporting.rows import OVERALL, LeaderboardRow
from membench_assets.reporting.tables.leaderboard import leaderboard
from membench_assets.reporting.text import Table, render
from membench_assets.stages.exports import Answered
from membench_assets.stages.exports.easylocomo import write_easylocomo

OURS, THEIRS = "locomo", "easylocomo"

_MAX_CONTEXT = 32_768  # EasyLocomo's default
_LABELS = {OURS: "membench\nno hints", THEIRS: "EasyLocomo\nwith its hints"}


def locomo_config(
    model: str,
    categories: Sequence[str],
    batch_size: int,
    max_context: int | None,
    max_tokens: int,
    no_context: bool,
    data_file: Path | None,
    limit: int | None,
) -> dict[str, Any]:
    with blaming("--model"):
        is_local = model_entry(model)["model"].startswith("local:")
    with blaming("--max-context"):
        window = max_context or (None if is_local else _MAX_CONTEXT)
        reader = model_entry(model, max_context=window, max_tokens=max_tokens, concurrency=batch_size)
    if no_context:
        reader["prompt"] = str(files("membench_assets") / "prompts" / "no_context.txt")
    with blaming("--data-file"):
        _, source = dataset_entry(data_file or OURS, {"format": data_file and "locomo", "cases": limit})
        present = _types_in(source) if data_file else list(TYPES.values())
    with blaming("--category"):
        types = _chosen(source, categories, present)
    hinted = source | {"question_types": types, "hints": True, "adversarial": "choice"}
    headline = [name for name in types if name != "adversarial"]
    system = "none" if no_context else "full"
    return {
        "benchmarks": ({OURS: source | {"question_types": headline}} if headline else {}) | {THEIRS: hinted},
        "systems": {system: {"kind": system}},
        "readers": {entry_name(name_of(reader)): reader},
    }


def _types_in(source: Entry) -> list[str]:
    cases = create_benchmark(OURS, source).load(Materials(Workspace(Path.cwd())))
    found = {gold.question_type for case in cases for gold in case.gold}
    return [name for name in TYPES.values() if name in found]


def _chosen(source: Entry, categories: Sequence[str], present: list[str]) -> list[str]:
    benchmark = create_benchmark(OURS, source)
    chosen = {benchmark.type_name(written) for written in listed(categories)}
    if strange := chosen.difference(present):
        known = ", ".join(f"{number} ({name})" for number, name in TYPES.items() if name in present)
        raise MembenchError(f"there is no category `{min(strange)}`; choose from {known}")
    return [name for name in present if name in chosen or not chosen]


def show(folder: Path, graph: Graph, results: Results) -> None:
    splits = {one.benchmark: one for one in results.splits if one.gold and one.entries and one.entries[0].readings}
    if not splits:
        return
    click.echo(render([_table(splits)], "table"))
    if THEIRS in splits:
        for path in _write_files(graph, splits[THEIRS], folder.expanduser()):
            say(f"Wrote {path}")


def _write_files(graph: Graph, results: SplitResults, folder: Path) -> list[Path]:
    """Earlier files stay when this run scored nothing."""
    [reading], dataset = results.entries[0].readings, graph.datasets[THEIRS].read()
    grades = {grading.judge: grading.grades for grading in reading.gradings}
    if all(grade.score is None for rows in grades.values() for grade in rows):
        return []
    answered = Answered(results.gold, reading.answers, grades, dataset.cases, dataset.gold, results.history)
    return write_easylocomo(answered, folder, (reading.model or "").partition(":")[2])


def _table(splits: dict[str, SplitResults]) -> Table:
    scores = {name: _pooled_f1(results) for name, results in splits.items()}
    parts = {f"{number} {name}": name for number, name in TYPES.items()} | {OVERALL: OVERALL}

    def cells(row: LeaderboardRow | None) -> list[str]:
        return [with_interval(row), f"{row.n:,}"] if row else ["-", "-"]

    rows = [
        [label, *(cell for by_part in scores.values() for cell in cells(by_part.get(part)))]
        for label, part in parts.items()
        if any(part in by_part for by_part in scores.values())
    ]
    header = ["category", *(cell for name in scores for cell in (_LABELS[name], "n"))]
    reading = next(iter(splits.values())).entries[0].readings[0]
    return Table(f"LoCoMo F1 of {reading.model}; 95% intervals", header, rows, notes=list(_notes(splits, scores)))


def _pooled_f1(results: SplitResults) -> dict[str, LeaderboardRow]:
    pooled = replace(results, gold=[structs.replace(gold, headline=True) for gold in results.gold])
    return {row.question_type: row for row in leaderboard(pooled) if row.main and row.metric == "f1"}


def _notes(splits: dict[str, SplitResults], scores: dict[str, dict[str, LeaderboardRow]]) -> Iterator[str]:
    meanings = {
        OURS: "membench's overall is of {}, and no prompt gives the category away.",
        THEIRS: "EasyLocomo's overall pools {}, with a hint on category 2 and a two-way choice on category 5.",
    }
    for name, by_part in scores.items():
        numbers = [number for number, kind in TYPES.items() if kind in by_part]
        yield meanings[name].format(f"categor{'ies' if numbers[1:] else 'y'} {', '.join(numbers)}")
        if (overall := by_part.get(OVERALL)) and overall.gaps:
            yield f"It is incomplete, with {overall.gaps}. Its range counts them as wrong, then as right."
    answers = list(splits.values())[-1].entries[0].readings[0].answers
    if cut := sum(answer.dropped > 0 for answer in answers):
        yield f"For {cut:,} of {len(answers):,} questions, the oldest turns did not fit --max-context."
    if any(answer.status == "cut_off" for answer in answers):
        yield "A reply that is cut off has no score. Raise --max-tokens."
