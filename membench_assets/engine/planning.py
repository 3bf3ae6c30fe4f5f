"""Works out what a run would do, and what it would cost, without calling a model."""

import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from membench_assets.config import Workspace
from membench_assets.engine.artifact import Artifact
from membench_assets.assets.datasets import QuestionSource
from membench_assets.engine.state import States
from membench_assets.llm import ModelClient, Estimate
from membench_assets.stages.question_set import QuestionSet


@dataclass(frozen=True)
class PlannedStep:
    artifact: Artifact
    why: str
    estimate: Estimate | None
    exact: bool  # its prompts exist already; otherwise the estimate is an upper bound


class Planning:
    """What an artifact may use to estimate its calls."""

    def __init__(self, states: States, calls: ModelClient, scratch: Callable[[], Path], overwrite: bool) -> None:
        self.overwrite = overwrite
        self.states = states
        self.calls = calls
        self.scratch = scratch  # makes a folder that lasts as long as the plan
        self._questions: dict[QuestionSource, QuestionSet] = {}

    def ready(self, artifact: Artifact) -> bool:
        """Whether the artifact's files are what its children will be built from."""
        return not self.states[artifact].due

    def questions(self, source: QuestionSource) -> QuestionSet:
        """The questions as they will be. An outdated dataset is loaded aside, so that a plan changes nothing."""
        if source not in self._questions:
            self._questions[source] = source.read() if self.ready(source) else source.preview(self)
        return self._questions[source]


def plan(workspace: Workspace, artifacts: Iterable[Artifact], states: States, *, overwrite: bool = False) -> list[PlannedStep]:
    with tempfile.TemporaryDirectory() as folder, ModelClient(workspace, overwrite=overwrite) as calls:
        planning = Planning(states, calls, lambda: Path(tempfile.mkdtemp(dir=folder)), overwrite)
        return [
            PlannedStep(
                artifact,
                states[artifact].due or "asked again",
                artifact.estimate(planning),
                exact=not artifact.OPEN_ENDED and all(planning.ready(parent) for parent in artifact.parents),
            )
            for artifact in artifacts
        ]
