"""Turns the flags of `membench evolve` into a search."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from membench_assets.adhoc.project import current_workspace, open_project
from membench_assets.adhoc.shorthand import dataset_entry, model_entry
from membench_assets.assets.graph import Graph
from membench_assets.assets.project import Project
from membench_assets.config import Workspace, blaming
from membench_assets.errors import MembenchError
from membench_assets.tuning.evolve.artifacts import (
    Evolution,
    chosen_benchmark,
    default_folder,
    evolution_in,
    new_flags,
    settings_with,
)
from membench_assets.tuning.evolve.record import SearchFlags, SearchFolder
from membench_assets.tuning.evolve.search import Search
from membench_assets.tuning.evolve.settings import EvolveSettings
from membench_assets.workflows.loading import load_graph

_GENERATED = Path(".membench", "evolve")
_TUNING = 0.2


@dataclass(frozen=True)
class EvolveFlags:
    dataset: str | None
    pipeline_path: str | None
    model: str | None
    mutation_model: str | None
    relay: str | None
    output_dir: Path | None
    resume: bool
    settings: dict[str, Any]  # the flags that are named like keys of the config, where they were given

    @classmethod
    def of(cls, flags: Mapping[str, Any]) -> Self:
        keys = EvolveSettings.model_fields.keys() - {"model"}
        settings = {key: value for key, value in flags.items() if key in keys and value is not None}
        return cls(**{key: value for key, value in flags.items() if key not in keys}, settings=settings)

    def entry(self, model: str) -> dict[str, Any]:
        with blaming("--relay" if self.relay and model.strip() else "--model"):
            return model_entry(model, self.relay)

    def overrides(self, workspace: Workspace) -> dict[str, Any]:
        """The settings that replace those of the config's `evolve` section."""
        overrides = dict(self.settings)
        if self.pipeline_path:
            if "start" in overrides:
                raise MembenchError("--start and --pipeline-path do not go together.")
            overrides["start"] = workspace.shown(Path(self.pipeline_path).expanduser().resolve())
        if proposer := self.mutation_model or self.model:
            overrides["model"] = self.entry(proposer)
        elif self.relay:
            raise MembenchError("--relay needs --model.")
        if self.model and self.mutation_model:
            overrides["pipeline_model"] = self.entry(self.model)
        return overrides


def open_search(flags: EvolveFlags) -> tuple[Graph, Evolution]:
    """Start or resume a search. One with wrong settings is not stored, so the mended command needs no --resume."""
    current = current_workspace()
    workspace, in_project = current or _generated(flags), current is not None
    overrides, named = flags.overrides(workspace), flags.dataset if in_project else None
    project = Project(workspace)
    named = named or settings_with(project, overrides).benchmark
    folder = flags.output_dir and flags.output_dir.expanduser().resolve() if in_project else workspace.root
    record = SearchFolder(workspace, folder or default_folder(workspace, chosen_benchmark(project, named)))
    earlier = record.flags()
    if flags.resume and earlier is None:
        raise MembenchError(f"There is no search to resume in {record.folder}.")
    if not flags.resume and record.state():
        raise MembenchError(
            f"There is a search in {record.folder}. Go on with --resume, or choose another --output-dir."
        )
    if earlier and flags.resume:
        if in_project and flags.dataset not in (None, earlier.benchmark):
            raise MembenchError(f"The search in {record.folder} is on `{earlier.benchmark}`.")
        given = SearchFlags(earlier.id, chosen_benchmark(project, earlier.benchmark), earlier.flags | overrides)
    else:
        given = new_flags(project, chosen_benchmark(project, named), overrides)

    graph = load_graph(workspace)
    search = Search.of(graph, given.benchmark, settings_with(project, given.flags), record)
    if (state := record.state()) and (questions := graph.questions(given.benchmark, "tuning")).output.exists():
        search.check_same(state, search.sides(questions.read()), record)
    record.put_flags(given)
    graph = load_graph(workspace)
    artifact = evolution_in(graph, record.folder)
    assert artifact
    return graph, artifact


def _generated(flags: EvolveFlags) -> Workspace:
    """Outside a project, the output folder becomes one, in which the best pipeline can be run and locked."""
    folder = (flags.output_dir or _GENERATED).expanduser().resolve()
    begun = flags.resume or SearchFolder(Workspace(folder), folder).state()
    if begun and not Workspace(folder).config.is_file():
        raise MembenchError(f"There is no search to resume in {folder}.")
    # The folder is not held while the search runs: a search has a lock of its own, and its config is not replaced.
    with open_project(folder, None if begun else _config(flags), datasets_only=True) as graph:
        return graph.workspace


def _config(flags: EvolveFlags) -> dict[str, Any]:
    if not (flags.dataset and (model := flags.model or flags.mutation_model)):
        raise MembenchError("There is no membench.yaml here. Go to a project's folder, or give --dataset and --model.")
    with blaming("--dataset"):
        name, benchmark = dataset_entry(flags.dataset, {"tuning": _TUNING})
    config, objective = {"benchmarks": {name: benchmark}}, flags.settings.get("objective")
    if objective != "evidence":
        config["readers"] = {"reader": flags.entry(model)}
    if objective == "judge":
        config["judges"] = {"judge": flags.entry(model)}
    return config
