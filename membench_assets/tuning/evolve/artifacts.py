"""The artifact of a search, and its place in the lineage of the systems that came from it."""

import re
import uuid
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from membench_assets.assets.graph import Graph
from membench_assets.assets.project import Project
from membench_assets.config import Workspace, blaming, slug
from membench_assets.engine.artifact import Artifact, BuildContext, BuildResult
from membench_assets.errors import MembenchError
from membench_assets.llm import Cap, ModelClient
from membench_assets.registry import unknown
from membench_assets.store.files import read_text
from membench_assets.systems.base import Services
from membench_assets.systems.worker.evolved_file import search_of
from membench_assets.tuning.evolve.record import SearchFlags, SearchFolder, SearchState, summary
from membench_assets.tuning.evolve.settings import EvolveSettings

_HOME = "evolve"  # beside `splits/`, not in `data/`: a lock needs the pipeline, so it is meant to be committed


class Evolution(Artifact):
    """A model's attempts to improve a pipeline on the tuning split, and the best that a paired test confirmed."""

    ON_DEMAND = True

    benchmark: str

    def __init__(self, graph: Graph, record: SearchFolder, given: SearchFlags) -> None:
        self.record = record
        self.given = given
        self.settings = settings_with(graph.project, given.flags)
        self.questions = graph.questions(given.benchmark, "tuning")
        self._graph = graph
        key = ("tuning", _HOME, re.sub(r"\W+", "_", record.shown.removeprefix(f"{_HOME}/")).strip("_") or "search")
        recipe = {"settings": self.settings.recipe()}
        super().__init__(graph.workspace, key, given.benchmark, record.log, recipe, [self.questions])

    def build(self, step: BuildContext) -> BuildResult:
        with ExitStack() as stack:
            capped = self.settings.max_calls is not None or self.settings.max_cost is not None
            calls = stack.enter_context(self.calls()) if capped else step.calls
            state = self.advance(calls)
        facts = {
            "metric": state.metric,
            **summary(state.best),
            "baseline_score": summary(state.baseline)["score"],
            "kept": sum(row.accepted for row in state.log),
            "sandboxed": state.sandboxed,
        }
        known = {name: value for name, value in facts.items() if value is not None}
        return BuildResult(len(state.log), [self.record.best], [self.record.chart], facts=known, usage=calls.spent)

    def estimate(self, planning: object) -> None:
        """Unknown: the calls depend on candidates that are not written yet."""

    def calls(self) -> ModelClient:
        """A client whose cap is keyed by the search's id, so that it holds over every restart."""
        given = self.record.flags() or self.given
        return ModelClient(self.workspace, cap=Cap(given.id, self.settings.max_calls, self.settings.max_cost))

    def advance(self, calls: ModelClient, *, one_step: bool = False) -> SearchState:
        from membench_assets.tuning.evolve.loop import SearchLoop
        from membench_assets.tuning.evolve.search import Search

        search = Search.of(self._graph, self.benchmark, self.settings, self.record)
        loop = SearchLoop(search, self.record, self.questions.read(), Services(self.workspace, calls))
        if self.record.flags() is None:
            self.record.put_flags(self.given)
        return loop.advance(one_step=one_step)


def settings_with(project: Project, flags: Mapping[str, Any]) -> EvolveSettings:
    configured = project.section("evolve", EvolveSettings) or EvolveSettings()
    with blaming():
        return EvolveSettings.model_validate({**configured.model_dump(exclude_unset=True), **flags})


def chosen_benchmark(project: Project, name: str | None) -> str:
    """The named benchmark, or else the only one with a tuning split."""
    split = [one for one in project.benchmarks if project.open_split(one) == "tuning"]
    if name is not None and name not in project.benchmarks:
        raise MembenchError(unknown("benchmark", name, project.benchmarks))
    if not split or (name is not None and name not in split):
        raise MembenchError(f"A search needs a tuning split. Set `tuning` on {f'`{name}`' if name else 'a benchmark'}.")
    if name is None and len(split) > 1:
        raise MembenchError(f"Choose one of {', '.join(split)}, with --dataset or as `benchmark` under `evolve:`.")
    return name or split[0]


def default_folder(workspace: Workspace, benchmark: str) -> Path:
    return workspace.root / _HOME / slug(benchmark)


def new_flags(project: Project, benchmark: str, flags: Mapping[str, Any]) -> SearchFlags:
    """The flags of a new search. They fix its start, so that adding a system to the config cannot change that."""
    start = settings_with(project, flags).start_among(project.systems)
    return SearchFlags(uuid.uuid4().hex, benchmark, {**flags, "start": start})


def evolution_in(graph: Graph, folder: Path, given: SearchFlags | None = None) -> Evolution | None:
    """The search in this folder, if it is on one of the project's tuning splits. `given` starts one."""
    for artifact in graph.artifacts:
        if isinstance(artifact, Evolution) and artifact.record.folder == folder:
            return artifact
    record = SearchFolder(graph.workspace, folder)
    given = record.flags() or given
    if given and given.benchmark in graph.project.benchmarks and graph.project.open_split(given.benchmark) == "tuning":
        return graph.add(Evolution(graph, record, given))
    return None


def configured_evolution(graph: Graph) -> Evolution | None:
    """The search that the config's `evolve` describes, whether it has begun or not."""
    if (settings := graph.project.section("evolve", EvolveSettings)) is None:
        return None
    if settings.benchmark is None and sum(graph.project.open_split(one) == "tuning" for one in graph.datasets) > 1:
        return None  # --dataset will say
    with graph.project.file.at("evolve", "benchmark"):
        benchmark = chosen_benchmark(graph.project, settings.benchmark)
    return evolution_in(graph, default_folder(graph.workspace, benchmark), new_flags(graph.project, benchmark, {}))


def add_evolutions(graph: Graph) -> None:
    configured_evolution(graph)
    for path in sorted((graph.workspace.root / _HOME).glob("*/search.json")):
        evolution_in(graph, path.parent)
    for name, system in graph.project.systems.items():
        # A pipeline's heading names its search, so a copy of the file keeps its lineage.
        origin = system.kind == "evolved" and search_of(read_text(graph.workspace.path(system.recipe()["path"])))
        if origin and (artifact := evolution_in(graph, graph.workspace.path(origin).resolve())):
            graph.searches[name].append(artifact)
