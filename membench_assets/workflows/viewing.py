"""Results as a person asks to see them: some benchmarks, earlier trials, the held-out questions."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from membench_assets.assets.gather import gather, reveal
from membench_assets.assets.graph import Graph
from membench_assets.assets.trials import list_trials
from membench_assets.engine.state import States
from membench_assets.errors import MembenchError
from membench_assets.progress import say
from membench_assets.registry import check_known
from membench_assets.reporting.results import Entry, Results, SplitResults
from membench_assets.reporting.statistics.compare import Comparison, compare
from membench_assets.reporting.statistics.sides import Side, sides_of
from membench_assets.store.manifest import read_manifest

Row = TypeVar("Row")


def chosen_benchmarks(graph: Graph, names: Collection[str]) -> list[str]:
    """The benchmarks named, or else all. Raises on an unknown name."""
    check_known("benchmark", graph.project.benchmarks, *names)
    return graph.project.narrowed(names or None)


def view(graph: Graph, benchmarks: Collection[str] = (), split: str | None = None) -> Results:
    """The up-to-date results, without held-out text. Raises if there are none."""
    results = gather(graph, States(), chosen_benchmarks(graph, benchmarks) if benchmarks else None)
    splits = [one for one in results.splits if (one.entries or one.earlier) and split in (None, one.split)]
    if not splits:
        fix = (
            f"Run `membench run{f' --limit {graph.limit}' if graph.limit else ''}`."
            if graph.systems
            else "The config has no system or import that gives any."
        )
        raise MembenchError(f"There are no up-to-date results{f' on `{split}`' if split else ''}. {fix}")
    return replace(results, splits=splits)


def say_missing(results: Results) -> None:
    if missing := results.missing:
        more = f" and {len(missing) - 1:,} more" if missing[1:] else ""
        say(f"Left out until `membench run`: {missing[0]}{more}.")


def with_text(graph: Graph, results: Results, benchmarks: Collection[str] | None = None) -> Results:
    """With the held-out text of these benchmarks, or else of all. The ledger counts a look at each."""
    splits = [
        reveal(graph, one) if benchmarks is None or one.benchmark in benchmarks else one for one in results.splits
    ]
    return replace(results, splits=splits)


def sides_for(graph: Graph, results: Results, *selectors: str) -> list[Side]:
    """Every column of the results, and the trials of the systems that the selectors name with a version.

    Raises if a selector means a system's present results, and those are outdated.
    """
    versioned = {name.partition("@")[0].strip() for name in selectors if "@" in name}
    sides = [side for one in results.splits for side in sides_of(one, list(trials_of(graph, one, versioned)))]
    present = {name for side in sides if "latest" in side.versions for name in (side.system, side.reader, side.judge)}
    for name in (one.partition("/")[0].strip().removesuffix("@latest") for one in selectors):
        why = next((one for one in results.missing if f"/{name}/" in one), None)
        if why and name in graph.system_names and name not in present:
            raise MembenchError(f"`{name}` has no up-to-date results ({why}). Run `membench run`.")
    return sides


def compared(
    graph: Graph, results: Results, a: str, b: str, *, metric: str | None = None, heldout: bool = False
) -> tuple[list[Comparison], Results]:
    """With `heldout`, the questions won and lost there are named too, and the results come back with their text."""
    rows = compare(sides_for(graph, results, a, b), a, b, metric=metric)
    if heldout:  # only now, so that a mistyped name costs no look
        results = with_text(graph, results, {row.benchmark for row in rows if row.split == "heldout"})
        rows = compare(sides_for(graph, results, a, b), a, b, metric=metric)
    return rows, results


def trials_of(graph: Graph, results: SplitResults, systems: Collection[str]) -> Iterator[tuple[int, SplitResults]]:
    """The kept trials of these systems, each on those of its questions that the split still has."""
    if results.split == "heldout":
        return
    present = read_manifest(graph.questions(results.benchmark, results.split).output)
    for trial in list_trials(graph.workspace, results.benchmark):
        if trial.split in (results.split, None) and trial.system in systems:
            past = _on_present_questions(trial.entry(graph.workspace), results)
            changed = not present or trial.questions != present.version
            note = f"{'an earlier' if trial.split else 'an unknown'} version of the questions"
            yield trial.number, replace(past, notes=[note]) if changed else past


def _on_present_questions(entry: Entry, results: SplitResults) -> SplitResults:
    gold = {one.question_id: one for one in results.gold}
    ids = [row.question_id for row in entry.recalls or entry.readings[0].answers]

    def kept(rows: Sequence[Row]) -> list[Row]:
        return [row for row, id in zip(rows, ids, strict=False) if id in gold]

    def narrowed(repeat: Entry) -> Entry:
        readings = [
            replace(one, answers=kept(one.answers), gradings=[replace(g, grades=kept(g.grades)) for g in one.gradings])
            for one in repeat.readings
        ]
        return replace(repeat, recalls=kept(repeat.recalls), evidence=kept(repeat.evidence), readings=readings)

    return replace(results, gold=[gold[id] for id in ids if id in gold], entries=[entry.each(narrowed)])
