"""The leaderboard of each benchmark. It is built last, from whatever results there are."""

import base64
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

from membench_assets.assets.gather import gather
from membench_assets.assets.graph import Graph
from membench_assets.assets.rounds import Round
from membench_assets.assets.scores import is_score, results_hash
from membench_assets.assets.trials import keep_trials
from membench_assets.engine.artifact import BuildContext, BuildResult, Markdown, RowsArtifact
from membench_assets.engine.state import States
from membench_assets.hygiene.ledger import Ledger
from membench_assets.reporting.results import Results, SplitResults
from membench_assets.reporting.rows import COMBINED, LeaderboardRow
from membench_assets.store.files import fingerprint, write_text
from membench_assets.store.manifest import Manifest

VERSION = 3


class Leaderboard(RowsArtifact[LeaderboardRow]):
    """Every figure on one benchmark, with its n and interval."""

    ACCEPTS_OUTDATED_PARENTS = True
    ROW = LeaderboardRow
    benchmark: str

    def __init__(self, graph: Graph, benchmark: str) -> None:
        self._graph = graph
        self._dataset = graph.datasets[benchmark]
        systems = graph.systems_on(benchmark)
        parents = dict.fromkeys(artifact for system in systems for artifact in (system.questions, *system.artifacts))
        spec = self._dataset.spec
        shown = [
            [system.name, system.round, system.closed, [one.model for one in system.readers]] for system in systems
        ]
        recipe = {"version": VERSION, "notes": spec.notes, "mean_of_types": spec.mean_of_types, "systems": shown}
        readers = [reader for system in systems for reader in system.readers]
        prices = [reader.price for reader in readers] + [one.price for reader in readers for one in reader.grades]
        prices += [system.price for system in systems]
        self.prices = fingerprint([one and one.model_dump() for one in prices]) if any(prices) else None
        output: Path = self._dataset.folder / "leaderboard.jsonl"
        super().__init__(graph.workspace, ("leaderboards",), benchmark, output, recipe, [self._dataset, *parents])

    def build(self, step: BuildContext) -> BuildResult:
        from membench_assets.reporting.tables.leaderboard import leaderboards

        keep_trials(self._graph, step.states, self.benchmark)
        results = gather(self._graph, step.states, [self.benchmark])
        prices = {"prices": self.prices} if self.prices else {}
        built = self.write(leaderboards(results.splits), facts={"missing": list(results.missing), **prices})
        return replace(built, side_files=[path for split in results.splits for path in self._needle_files(split)])

    def live_inputs(self) -> dict[str, str]:
        ledger, dataset = Ledger(self.workspace), self._dataset.identity()
        looks = [ledger.looks(self.benchmark, dataset), ledger.splits(self.benchmark, dataset)]
        # Its parents stand for the scores that are on disk.
        held = [(one, one.keeper) for one in self.parents if isinstance(one.keeper, Round) and one.output.exists()]
        on_disk = {results_hash(keeper.lock, keeper.system, one) for one, keeper in held if is_score(one)}
        others = [one.results for one in ledger.scores(self.benchmark) if one.results not in on_disk]
        return {"ledger": fingerprint(looks), **({"scores": fingerprint(others)} if others else {})}

    def present_rows(self, states: States, gathered: Results | None = None) -> list[LeaderboardRow]:
        """Its rows, computed again if it is outdated or a price has changed."""
        from membench_assets.reporting.tables.leaderboard import leaderboards

        if (manifest := states.made(self)) and manifest.facts.get("prices") == self.prices:
            return self.rows()
        splits = (gathered or gather(self._graph, states, [self.benchmark])).splits
        return leaderboards([split for split in splits if split.benchmark == self.benchmark])

    def metadata(self, manifest: Manifest) -> dict[str, Any]:
        """The table, a chart, and each score as a number, which Dagster plots over time."""
        from membench_assets.reporting.charts import Palette, to_png
        from membench_assets.reporting.page.plots import ranking
        from membench_assets.reporting.tables.board import boards, format_rows

        rows = self.rows()
        shown = {**manifest.facts, "scores": Markdown(format_rows(rows, "md"))}
        for board in boards(row for row in rows if row.split != COMBINED):
            split, measures = board.rows[0].split, [*board.scores, *board.evidence]
            if measures and (chart := ranking(board, measures[0], Palette(self._graph.system_names))):
                picture = base64.b64encode(to_png(chart, scale=1)).decode()
                shown[f"chart of {split}"] = Markdown(f"![Scores with 95% intervals](data:image/png;base64,{picture})")
            for line, measure in product(board.lines, measures):
                if (row := board.find(line, measure)) and row.complete:
                    shown[" / ".join(filter(None, (split, row.label, row.reader, measure.name)))] = row.value
        return shown

    def _needle_files(self, results: SplitResults) -> Iterator[Path]:
        from membench_assets.reporting.charts import Palette, save_chart
        from membench_assets.reporting.needles import chapter, records

        folder = self._dataset.folder / results.split
        for name, text in records.files(results).items():
            write_text(folder / name, text)
            yield folder / name
        sections = chapter.sections(results, Palette(self._graph.system_names))
        for name, chart in (pair for section in sections for pair in section.charts.items()):
            save_chart(chart, folder / f"{name}.png")
            yield folder / f"{name}.png"


def add_tables(graph: Graph) -> None:
    for benchmark in graph.project.benchmarks:
        graph.add(Leaderboard(graph, benchmark))


def leaderboard_rows(graph: Graph, benchmarks: Iterable[str] | None = None) -> list[LeaderboardRow]:
    """The rows of these benchmarks, or of all, as their results now are, whether or not their tables are built."""
    states, names = States(), graph.project.benchmarks if benchmarks is None else benchmarks
    return [row for name in names for row in Leaderboard(graph, name).present_rows(states)]
