"""The cells that are built last, from whatever results there are."""

from pathlib import Path
from typing import Any

from membench_assets.graph.cells import Built, Markdown, RowsCell, Step
from membench_assets.graph.gather import gather
from membench_assets.graph.graph import Graph
from membench_assets.graph.trials import keep_trials
from membench_assets.hygiene.ledger import Ledger
from membench_assets.reporting.rows import Row
from membench_assets.store.files import fingerprint
from membench_assets.store.manifest import Manifest

VERSION = 1


class Leaderboard(RowsCell[Row]):
    """Every figure on one benchmark, with its n and interval."""

    TOLERANT = True
    ROW = Row
    benchmark: str

    def __init__(self, graph: Graph, benchmark: str) -> None:
        self._graph = graph
        self._dataset = graph.datasets[benchmark]
        lanes = [lane for lane in graph.lanes if lane.questions.benchmark == benchmark]
        parents = dict.fromkeys(cell for lane in lanes for cell in (lane.questions, *lane.cells))
        terms = self._dataset.terms
        shown = [[lane.system, lane.round, lane.closed, [one.model for one in lane.readers]] for lane in lanes]
        recipe = {"version": VERSION, "notes": terms.notes, "mean_of_types": terms.mean_of_types, "systems": shown}
        output: Path = self._dataset.folder / "leaderboard.jsonl"
        super().__init__(graph.workspace, ("leaderboards",), benchmark, output, recipe, [self._dataset, *parents])

    def build(self, step: Step) -> Built:
        from membench_assets.reporting.leaderboard import leaderboards

        keep_trials(self._graph, step.states, self.benchmark)
        results = gather(self._graph, step.states, [self.benchmark])
        return self.write(leaderboards(results.splits), facts={"missing": list(results.missing)})

    def live_inputs(self) -> dict[str, str]:
        ledger, dataset = Ledger(self.workspace), self._dataset.identity()
        return {"ledger": fingerprint([ledger.looks(self.benchmark, dataset), ledger.splits(self.benchmark, dataset)])}

    def metadata(self, manifest: Manifest) -> dict[str, Any]:
        from membench_assets.reporting.leaderboard import format_rows

        return {**manifest.facts, "scores": Markdown(format_rows(self.rows(), "md"))}


def add_tables(graph: Graph) -> None:
    for benchmark in graph.project.benchmarks:
        graph.add(Leaderboard(graph, benchmark))


def leaderboard_rows(graph: Graph) -> list[Row]:
    """The rows as the last run left them."""
    boards = [cell for cell in graph.cells if isinstance(cell, Leaderboard) and cell.output.exists()]
    return [row for board in boards for row in board.rows()]
