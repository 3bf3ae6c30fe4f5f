"""The artifact in which a grid of settings is searched, and the record of every search."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from msgspec import Struct

from membench_assets.assets.graph import Graph
from membench_assets.assets.memories import Memories
from membench_assets.assets.recalls import Recalls
from membench_assets.clock import now
from membench_assets.engine.artifact import BuildContext, BuildResult, Markdown, RowsArtifact
from membench_assets.engine.planning import Planning
from membench_assets.errors import MembenchError
from membench_assets.llm import Estimate
from membench_assets.reporting.charts import save_chart
from membench_assets.reporting.text import to_markdown
from membench_assets.stages import evidence, recall
from membench_assets.store.files import fingerprint, read_rows, write_rows
from membench_assets.store.manifest import Manifest
from membench_assets.systems.base import Services
from membench_assets.systems.retrieval.search import SearchSystem
from membench_assets.tuning.grid import search
from membench_assets.tuning.grid.front import front_chart, pareto_front, search_table, to_paste, winner
from membench_assets.tuning.grid.search import SearchRow
from membench_assets.tuning.grid.settings import Grid, can_be_searched

_OUTPUT = "search.jsonl"


class PastSearch(Struct, frozen=True):
    """A row of `searches.jsonl`, which keeps every search, also after the grid or the system has changed."""

    id: str
    made: str
    memories: dict[str, Any]  # the recipe of what was searched
    rows: list[SearchRow]
    format: int = 1


class GridSearch(RowsArtifact[SearchRow]):
    """Evidence recall and tokens for a grid of settings, on the tuning split. No reader or judge is asked."""

    ROW = SearchRow
    ERRORS = "search.errors.jsonl"

    def __init__(self, memories: Memories, grid: Grid) -> None:
        on_split = memories.on_split
        stages = {"search": search.VERSION, "recall": recall.VERSION, "evidence": evidence.VERSION}
        recipe, parents = {**grid.recipe(), "stages": stages}, [memories, on_split.questions]
        if grid.ingests_itself:
            recipe["code"], parents = memories.recipe["code"], [on_split.questions]
        key, output = (*on_split.key, "search"), on_split.folder / _OUTPUT
        super().__init__(memories.workspace, key, memories.benchmark, output, recipe, parents)
        self.grid = grid
        self.system = on_split.system
        self.title = f"{on_split.system} on {memories.benchmark}"
        self.plot = output.with_suffix(".svg")
        self._memories = memories
        self._record = output.with_name("searches.jsonl")

    def build(self, step: BuildContext) -> BuildResult:
        questions = self._memories.on_split.questions.read()
        rows = search.search(questions, self.grid, Services(self.workspace, step.calls), str(self))
        self._keep(rows, fingerprint([self.recipe_hash, step.states.parent_versions(self), self._memories.recipe]))
        write_rows(self.output, rows)
        save_chart(front_chart(self.title, rows), self.plot)
        return BuildResult(len(rows), side_files=[self.plot], facts={"score": max(row.evidence_all for row in rows)})

    def estimate(self, planning: Planning) -> Estimate | None:
        """A class may ask models, and other ingest settings may need paid vectors."""
        system = self.grid.system
        served = any(getattr(getattr(one, "embedder", None), "served", False) for one in self.grid.ingest_settings())
        return None if not system.predictable(self.workspace) or (self.grid.ingest and served) else Estimate()

    def metadata(self, manifest: Manifest) -> dict[str, Any]:
        rows = self.rows()
        front = Markdown(to_markdown(search_table("", pareto_front(rows), rows)))
        best = self.pasted(winner([rows]))
        return {**manifest.facts, "front": front, "best": best, "plot": self.workspace.shown(self.plot)}

    def pasted(self, row: SearchRow) -> str:
        """Its settings as lines for the config, without defaults that the grid left alone."""
        system = self.grid.system
        changed = system.recall.model_validate(row.recall).recipe()
        recall = {key: value for key, value in row.recall.items() if key in changed or key in self.grid.values}
        ingest = row.ingest and system.ingest.model_dump(mode="json", exclude_defaults=True) | row.ingest
        return to_paste({"ingest": ingest, "recall": recall})

    def past(self) -> list[PastSearch]:
        """Every search so far, oldest first."""
        return read_rows(self._record, PastSearch) if self._record.exists() else []

    def _keep(self, rows: list[SearchRow], search_id: str) -> None:
        past = self.past()
        if all(one.id != search_id for one in past):
            write_rows(self._record, [*past, PastSearch(search_id, now(), self._memories.recipe, rows)])


class DefaultGridSearch(GridSearch):
    """A search that `membench tune` makes of a system that has no grid under `tune:`."""

    ON_DEMAND = True


def add_searches(graph: Graph, requested: Mapping[str, Grid] | None = None) -> None:
    """Add a search for each system that has a grid in `requested`, or else in the config, or has stored results."""
    configured = configured_grids(graph)
    for name in searchable(graph, own=True):
        grid = (requested or {}).get(name) or configured.get(name)
        for memories in _tuning_memories(graph, name):
            if grid or (memories.on_split.folder / _OUTPUT).exists():
                kind = GridSearch if name in configured else DefaultGridSearch
                graph.searches[name].append(graph.add(kind(memories, grid or Grid.of(memories.system, {}))))


def searchable(graph: Graph, *, own: bool = False) -> list[str]:
    """A user's `own` class may cost money, so it is searched only if it is named."""
    systems = graph.project.systems.items()
    names = (name for name, one in systems if (can_be_searched(one) if own else isinstance(one, SearchSystem)))
    return [name for name in names if _tuning_memories(graph, name)]


def configured_grids(graph: Graph) -> dict[str, Grid]:
    return graph.project.entries("tune", partial(grid_for, graph))


def grid_for(graph: Graph, name: str, written: Mapping[str, Any]) -> Grid:
    graph.project.check_known("system", [name], graph.project.systems, "tune", name)
    grid = Grid.of(graph.project.systems[name], written)
    if not _tuning_memories(graph, name):
        raise MembenchError(f"`{name}` has no tuning split to search on. Set `tuning` on one of its benchmarks.")
    return grid


def _tuning_memories(graph: Graph, name: str) -> list[Memories]:
    recalls = (system.recalls for system in graph.systems if (system.name, system.questions.split) == (name, "tuning"))
    return [one.memories for one in recalls if isinstance(one, Recalls) and one.memories]
