"""Reads whatever results are up to date into plain objects, and lists the rest as missing."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from msgspec.structs import replace

from membench_assets.graph.cells import RowsCell
from membench_assets.graph.datasets import Questions
from membench_assets.graph.grades import Grades
from membench_assets.graph.graph import Graph, Lane, ReaderLane
from membench_assets.graph.recalls import ingest_usage_path
from membench_assets.graph.state import States
from membench_assets.hygiene.ledger import Ledger
from membench_assets.hygiene.looks import count_configurations, heldout_notes
from membench_assets.reporting.results import Entry, Grading, Reading, Results, SplitResults
from membench_assets.stages.select import selection_recipe
from membench_assets.store.files import read_rows
from membench_assets.types import Answer, Gold, Grade, Recall, Status, Usage

Row = TypeVar("Row", Answer, Grade, Recall)


def gather(graph: Graph, states: States, benchmarks: Iterable[str] | None = None) -> Results:
    ledger = Ledger(graph.workspace)
    splits, missing = [], []
    for benchmark in graph.project.benchmarks if benchmarks is None else benchmarks:
        for split in graph.project.splits(benchmark):
            lanes = [
                lane for lane in graph.lanes if (lane.questions.benchmark, lane.questions.split) == (benchmark, split)
            ]
            if lanes and states[lanes[0].questions].usable:
                splits.append(_split_results(lanes[0].questions, lanes, states, ledger))
            for cell in dict.fromkeys(cell for lane in lanes for cell in (lane.questions, *lane.cells)):
                if not states[cell].usable:
                    missing.append(f"{cell}: {states[cell].outdated or 'not made before its round closed'}")
    return Results(splits, missing)


def gather_entry(lane: Lane, states: States, gold: Sequence[Gold]) -> Entry | None:
    """A lane's rows in the order of `gold`, or None if it has none."""
    recalls = lane.recalls if lane.recalls and states[lane.recalls].usable else None
    evidence = lane.evidence if lane.evidence and states[lane.evidence].usable else None
    readings = [_reading(reader, states, gold) for reader in lane.readers if states[reader.answers].usable]
    if not (recalls or readings):
        return None
    recalled = _aligned(recalls, gold, lambda one: Recall(one.question_id, Status.MISSING)) if recalls else []
    if _outlived(lane, states):
        items = {question.id: case.items for case, question in lane.questions.read().questions()}
        recalled = [_within(one, items[one.question_id]) for one in recalled]
    return Entry(
        lane.system,
        lane.round,
        lane.settings,
        ceiling=lane.ceiling,
        imported=lane.imported,
        closed=lane.closed,
        ingest_usage=read_rows(ingest_usage_path(recalls.output), Usage) if recalls and not lane.ceiling else (),
        recalls=recalled,
        recall_usage=recalls.usage() if recalls else (),
        evidence=_aligned(evidence, gold, _no_grade) if evidence else (),
        readings=readings,
    )


def _outlived(lane: Lane, states: States) -> bool:
    """Whether a closed round was run on other questions, gold or histories than the split now has."""
    cells = [lane.recalls, *(reader.answers for reader in lane.readers)] if lane.closed else []
    made = (state.manifest for cell in cells if cell and (state := states[cell]).usable)
    present = states[lane.questions].manifest
    return any(one and present and one.inputs.get(lane.questions.name) != present.version for one in made)


def _within(recall: Recall, items: int) -> Recall:
    """Without the passages that point past the end of a history that has become shorter."""
    return replace(recall, passages=tuple(p for p in recall.passages if max((p.item or 0, *p.sources)) < items))


def _split_results(questions: Questions, lanes: Sequence[Lane], states: States, ledger: Ledger) -> SplitResults:
    asked, dataset = questions.read(), questions.dataset
    entries = [entry for lane in lanes if (entry := gather_entry(lane, states, asked.gold))]
    notes = []
    if chosen := selection_recipe(dataset.settings):
        spelt = (f"{key} {', '.join(value) if isinstance(value, list) else value}" for key, value in chosen.items())
        notes.append(f"a selection of the questions: {'; '.join(spelt)}")
    manifest = states[dataset].manifest
    if mirror := manifest and manifest.facts.get("source", {}).get("mirror"):
        notes.append(f"rows from the mirror file {mirror}, which may hold only part of the set")
    readings = [reading for entry in entries for reading in entry.readings]
    if readings and not dataset.terms.scorer and not any(reader.grades for lane in lanes for reader in lane.readers):
        notes.append("this benchmark has no model-free score: add a judge to the config")
    for lane in lanes:
        if _outlived(lane, states):
            notes.append(f"round {lane.round} of {lane.system} ran on an earlier version or selection of this data")
    looks = 0
    if questions.split == "heldout":
        looks = count_configurations(ledger.looks(dataset.benchmark, dataset.identity()))
        notes += heldout_notes(ledger, dataset.benchmark, dataset.identity(), {case.id for case in asked.cases})
    return SplitResults(
        dataset.benchmark, questions.split, dataset.terms, asked.cases, asked.gold, asked.history, entries, looks, notes
    )


def _reading(lane: ReaderLane, states: States, gold: Sequence[Gold]) -> Reading:
    # An import's own grades have no rows when its file has none.
    graded = [cell for cell in lane.grades if states[cell].usable and (made := states[cell].manifest) and made.rows]
    return Reading(
        lane.reader,
        lane.model,
        _aligned(lane.answers, gold, lambda one: Answer(one.question_id, None, None, Status.MISSING)),
        usage=lane.answers.usage(),
        gradings=[_grading(cell, gold) for cell in graded],
        proxy=lane.proxy,
        settings=lane.settings,
    )


def _grading(cell: Grades, gold: Sequence[Gold]) -> Grading:
    grades = _aligned(cell, gold, _no_grade)
    return Grading(cell.judge_name, cell.model, cell.protocol, cell.protocol_hash, cell.metric, grades, cell.usage())


def _aligned(cell: RowsCell[Row], gold: Sequence[Gold], absent: Callable[[Gold], Row]) -> list[Row]:
    """Imports cover the whole dataset, and a closed round the questions of its day."""
    rows = {row.question_id: row for row in cell.rows()}
    return [rows.get(one.question_id) or absent(one) for one in gold]


def _no_grade(gold: Gold) -> Grade:
    return Grade(gold.question_id, gold.question_type, Status.MISSING, None)
