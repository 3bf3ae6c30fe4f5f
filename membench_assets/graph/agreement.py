"""The cell that sets each pair of judges side by side."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

from msgspec import Struct

from membench_assets.grading.agreement import compare
from membench_assets.graph.cells import Built, Markdown, RowsCell, Step
from membench_assets.graph.grades import Grades, ScorerGrades
from membench_assets.graph.graph import Graph, Lane, ReaderLane
from membench_assets.graph.state import States
from membench_assets.reporting.formats import percent
from membench_assets.reporting.text import Table, render
from membench_assets.store.manifest import Manifest

VERSION = 1


class Pair(Struct, frozen=True):
    """A row of `agreement.jsonl`: two judges on one reader's answers."""

    split: str
    system: str
    round: int | None
    reader: str
    judges: tuple[str, str]
    protocols: tuple[str, str]
    n: int
    agreement: float | None
    kappa: float | None
    disagreements: tuple[str, ...]


class Agreement(RowsCell[Pair]):
    """How often each two judges agree, Cohen's kappa, and the questions on which they differ."""

    TOLERANT = True
    ROW = Pair

    def __init__(self, graph: Graph, benchmark: str, judged: list[tuple[Lane, ReaderLane]]) -> None:
        self._judged = judged
        parents = dict.fromkeys(cell for lane, reader in judged for cell in (lane.questions, *_judges(reader)))
        output = graph.datasets[benchmark].folder / "agreement.jsonl"
        super().__init__(graph.workspace, ("agreement",), benchmark, output, {"version": VERSION}, parents)

    def build(self, step: Step) -> Built:
        return self.write([pair for lane, reader in self._judged for pair in _pairs(lane, reader, step.states)])

    def metadata(self, manifest: Manifest) -> dict[str, Any]:
        header = ["answers", "judges", "n", "agreement", "kappa", "disagreements"]
        return {
            "agreement": Markdown(render([Table("", header, [_shown(pair) for pair in self.rows()], keys=2)], "md"))
        }


def add_agreement(graph: Graph) -> None:
    for benchmark in graph.project.benchmarks:
        lanes = (lane for lane in graph.lanes if lane.questions.benchmark == benchmark)
        if judged := [(lane, reader) for lane in lanes for reader in lane.readers if len(_judges(reader)) > 1]:
            graph.add(Agreement(graph, benchmark, judged))


def _judges(reader: ReaderLane) -> list[Grades]:
    return [cell for cell in reader.grades if not isinstance(cell, ScorerGrades)]


def _pairs(lane: Lane, reader: ReaderLane, states: States) -> Iterator[Pair]:
    if not states[lane.questions].usable:
        return
    asked = {gold.question_id for gold in lane.questions.read().gold}  # an import's grades span the splits
    usable = (cell for cell in _judges(reader) if states[cell].usable)
    grades = {cell: [grade for grade in cell.rows() if grade.question_id in asked] for cell in usable}
    for one, other in combinations(grades, 2):
        if one.metric == other.metric and (found := compare(grades[one], grades[other])).n:
            place = lane.questions.split, lane.system, lane.round, reader.reader
            terms = (one.judge_name, other.judge_name), (one.protocol, other.protocol)
            yield Pair(*place, *terms, found.n, found.agreement, found.kappa, found.disagreements)


def _shown(pair: Pair) -> list[str]:
    answers = "/".join(
        filter(None, (pair.split, pair.system, f"round-{pair.round}" if pair.round else "", pair.reader))
    )
    kappa = "-" if pair.kappa is None else f"{pair.kappa:.2f}"
    return [
        answers,
        " and ".join(pair.judges),
        f"{pair.n:,}",
        percent(pair.agreement),
        kappa,
        f"{len(pair.disagreements):,}",
    ]
