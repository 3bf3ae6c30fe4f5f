"""Prints the two scores of `locomo`, and writes EasyLocomo's files."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import click
from msgspec import structs

from membench_assets.adhoc.locomo import OURS, THEIRS
from membench_assets.assets.graph import Graph
from membench_assets.benchmarks.locomo import TYPES
from membench_assets.progress import say
from membench_assets.reporting.formats import with_interval
from membench_assets.reporting.results import Results, SplitResults
from membench_assets.reporting.rows import OVERALL, LeaderboardRow
from membench_assets.reporting.tables.leaderboard import leaderboard
from membench_assets.reporting.text import Table, render
from membench_assets.stages.exports import Answered
from membench_assets.stages.exports.easylocomo import write_easylocomo

_LABELS = {OURS: "membench\nno hints", THEIRS: "EasyLocomo\nwith its hints"}


def show(folder: Path, graph: Graph, results: Results) -> None:
    splits = {one.benchmark: one for one in results.splits if one.gold and one.entries and one.entries[0].readings}
    if not splits:
        return
    click.echo(render([_table(splits)], "table"))
    if THEIRS in splits:
        for path in _write_files(graph, splits[THEIRS], folder.expanduser()):
            say(f"Wrote {path}")


def _write_files(graph: Graph, results: SplitResults, folder: Path) -> list[Path]:
    """Write EasyLocomo's three files, unless this run scored nothing."""
    [reading], dataset = results.entries[0].readings, graph.datasets[THEIRS].read()
    grades = {grading.judge: grading.grades for grading in reading.gradings}
    if all(grade.score is None for rows in grades.values() for grade in rows):
        return []
    answered = Answered(results.gold, reading.answers, grades, dataset.cases, dataset.gold, results.history)
    return write_easylocomo(answered, folder, (reading.model or "").partition(":")[2])


def _table(splits: dict[str, SplitResults]) -> Table:
    scores = {name: _pooled_f1(results) for name, results in splits.items()}
    parts = {f"{number} {name}": name for number, name in TYPES.items()} | {OVERALL: OVERALL}

    def shown(row: LeaderboardRow | None) -> list[str]:
        return [with_interval(row), f"{row.n:,}"] if row else ["-", "-"]

    rows = [
        [label, *(text for by_part in scores.values() for text in shown(by_part.get(part)))]
        for label, part in parts.items()
        if any(part in by_part for by_part in scores.values())
    ]
    header = ["category", *(text for name in scores for text in (_LABELS[name], "n"))]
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
