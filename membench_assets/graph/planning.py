"""Works out what a run would do, and what it would cost, without calling a model."""

import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from membench_assets.config import Workspace
from membench_assets.graph.cells import Cell
from membench_assets.graph.datasets import QuestionSource
from membench_assets.graph.state import States
from membench_assets.llm import Calls, Estimate
from membench_assets.stages.asked import Asked


@dataclass(frozen=True)
class Planned:
    cell: Cell
    why: str
    estimate: Estimate | None
    exact: bool  # its prompts exist already; otherwise the estimate is an upper bound


class Planning:
    """What a cell may use to estimate its calls."""

    def __init__(self, states: States, calls: Calls, scratch: Callable[[], Path], overwrite: bool) -> None:
        self.overwrite = overwrite
        self.states = states
        self.calls = calls
        self.scratch = scratch  # makes a folder that lasts as long as the plan
        self._asked: dict[QuestionSource, Asked] = {}

    def ready(self, cell: Cell) -> bool:
        """Whether the cell's files are what its children will be built from."""
        return not self.states[cell].due

    def asked(self, source: QuestionSource) -> Asked:
        """The questions as they will be. An outdated dataset is loaded aside, so that a plan changes nothing."""
        if source not in self._asked:
            self._asked[source] = source.read() if self.ready(source) else source.preview(self)
        return self._asked[source]


def plan(workspace: Workspace, cells: Iterable[Cell], states: States, *, overwrite: bool = False) -> list[Planned]:
    with tempfile.TemporaryDirectory() as folder, Calls(workspace, overwrite=overwrite) as calls:
        planning = Planning(states, calls, lambda: Path(tempfile.mkdtemp(dir=folder)), overwrite)
        return [
            Planned(
                cell,
                states[cell].due or "asked again",
                cell.estimate(planning),
                exact=not cell.OPEN_ENDED and all(planning.ready(parent) for parent in cell.parents),
            )
            for cell in cells
        ]
