"""A search with all its settings resolved against the project."""

from dataclasses import dataclass
from typing import Any, Self

import msgspec

from membench_assets.assets.graph import Graph
from membench_assets.config.settings import without_prices
from membench_assets.errors import MembenchError
from membench_assets.llm import ModelSettings
from membench_assets.sandbox import Limits, Sandbox
from membench_assets.stages.question_set import QuestionSet
from membench_assets.store.files import fingerprint
from membench_assets.systems.worker.evolved import features_in
from membench_assets.tuning.evolve.objective import Objective
from membench_assets.tuning.evolve.record import SearchFolder, SearchState
from membench_assets.tuning.evolve.settings import EvolveSettings
from membench_assets.tuning.evolve.sides import ShownAndUnseen, divide
from membench_assets.tuning.evolve.start import StartingPipeline, starting_point

_TEMPERATURE = 0.7
_START = "the starting pipeline"
_OBJECTIVE = "the objective, reader or judge"
# The first release identified a built-in start by its source's fingerprint. No later one does, so this never grows.
_FIRST_RELEASE_STARTS = {
    "71fa05853d5f3c7eefaea5463cebb8a099dc3b64ee4c6ab80cbf21dbfb4c4526": "none, version 1",
    "254438eaa4f03ce1b7d3f229e321448dbe04d4600e905bd9941c5c1ac1917487": "full, version 1",
    "571db16955eada0429c3c0b42a2f1937fda39933c4bb313e8acdb1f21da4931f": "bm25, version 1",
    "5cd8fecec4ee5252a68533fa10f302f20aad826154bbfd4f4bacadb65b35ff53": "embedding, version 1",
    "70cdaff5056fc288613a651ccae3f8f1b6e9a3f856873aa1e11c48b184892ff3": "hybrid, version 1",
    "9a9000ea17b5358d614f184b6e519117b3e9b2d29ff9fa5da8f5e34cf1b07336": "rlm, version 1",
    "73f2ae0a5208aa1a2918ccb76cb87e75ac4a82d9fd6c9a9f8e108b705b32a162": "holt, version 1",
    "e9444a555a6ff760fbb41bf9c7611f214c5a284c55b792b33b566f74784a8c50": "entity, version 1",
    "1b235bb0a2da4b26bd561f25cae3c567c1eb9d4fb28fd8ba3769c10c720f90fb": "triples, version 1",
}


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
        needed = {need for case, question in questions.questions() for need in case.needs(question)}
        if lacking := needed.difference(features_in(self.start.source)):
            raise MembenchError(
                f"The pipeline to start from does not support {' or '.join(sorted(lacking))}, which some tuning "
                "questions need. Start from one that does, or leave them out with `question_types`."
            )
        return divide(questions, self.objective.usable, self.settings.eval_n, self.settings.seed)

    def check_same(self, state: SearchState, sides: ShownAndUnseen, record: SearchFolder) -> None:
        stored = without_prices(state.fixed_inputs)
        if stored.get(_OBJECTIVE) == fingerprint(self.objective.format_1_recipe()):
            stored[_OBJECTIVE] = fingerprint(self.objective.recipe())
        if _FIRST_RELEASE_STARTS.get(stored.get(_START, "")) == self.start.identity:
            stored = stored | {_START: self.start.identity}
        for name, value in self.fixed_inputs(sides).items():
            if stored.get(name) != value:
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
            _START: self.start.identity,
            "the pipeline's settings": {key: system[key] for key in system.keys() - {"path", "allow_unsandboxed"}},
            _OBJECTIVE: fingerprint(self.objective.recipe()),
            "alpha": self.settings.alpha,
        }
        return msgspec.json.decode(msgspec.json.encode(inputs, order="deterministic"), type=dict[str, Any])
