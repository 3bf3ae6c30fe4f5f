"""A search with all its settings resolved against the project."""

from dataclasses import dataclass
from typing import Any, Self

import msgspec

from membench_assets.assets.graph import Graph
from membench_assets.errors import MembenchError
from membench_assets.llm import ModelSettings
from membench_assets.sandbox import Limits, Sandbox
from membench_assets.stages.question_set import QuestionSet
from membench_assets.store.files import fingerprint
from membench_assets.tuning.evolve.objective import Objective
from membench_assets.tuning.evolve.record import SearchFolder, SearchState
from membench_assets.tuning.evolve.settings import EvolveSettings
from membench_assets.tuning.evolve.sides import ShownAndUnseen, divide
from membench_assets.tuning.evolve.start import StartingPipeline, starting_point

_TEMPERATURE = 0.7


@dataclass(frozen=True)
class Search:
    settings: EvolveSettings
    proposer: ModelSettings
    start: StartingPipeline
    objective: Objective

    @classmethod
    def of(cls, graph: Graph, benchmark: str, settings: EvolveSettings, record: SearchFolder) -> Self:
        """Resolve the settings, and raise for any mistake that shows without reading data or asking a model."""
        if (proposer := settings.model) is None:
            raise MembenchError("Name the model that proposes changes, with --model or as `model` under `evolve:`.")
        if "temperature" not in proposer.model_fields_set:
            proposer = proposer.model_copy(update={"temperature": _TEMPERATURE})
        Sandbox(Limits(), allow_unsandboxed=settings.allow_unsandboxed)
        start = starting_point(graph.project, settings, graph.workspace.shown(record.best))
        return cls(settings, proposer, start, Objective.of(graph, benchmark, settings, start.system))

    def sides(self, questions: QuestionSet) -> ShownAndUnseen:
        return divide(questions, self.objective.usable, self.settings.eval_n, self.settings.seed)

    def check_same(self, state: SearchState, sides: ShownAndUnseen, record: SearchFolder) -> None:
        for name, value in self.fixed_inputs(sides).items():
            if state.fixed_inputs.get(name) != value:
                raise MembenchError(
                    f"The search in {record.folder} cannot go on, since {name} changed and its scores would "
                    "no longer compare. Change that back, or start another search with --output-dir."
                )

    def fixed_inputs(self, sides: ShownAndUnseen) -> dict[str, Any]:
        """What must stay as it is for scores from before a restart to compare with those after it."""
        system = self.start.system.recipe()
        questions = [[(one.case.history, one.question, one.gold) for one in side] for side in sides]
        inputs = {
            "the questions (benchmark, seed or eval_n)": fingerprint(questions),
            "the starting pipeline": fingerprint(self.start.source),
            "the pipeline's settings": {key: system[key] for key in system.keys() - {"path", "allow_unsandboxed"}},
            "the objective, reader or judge": fingerprint(self.objective.recipe()),
            "alpha": self.settings.alpha,
        }
        return msgspec.json.decode(msgspec.json.encode(inputs, order="deterministic"), type=dict[str, Any])
