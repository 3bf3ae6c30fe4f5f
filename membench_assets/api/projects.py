"""A project from Python: what the commands do, with frames in place of tables."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack

import polars as pl
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt

from membench_assets.api.loops import outside_the_loop
from membench_assets.assets.graph import Graph
from membench_assets.config import Names, Settings, Workspace, blaming
from membench_assets.defs.commands import run_selection
from membench_assets.engine.steps import Launch
from membench_assets.reporting.explanations import Listed
from membench_assets.reporting.frames import frame_of
from membench_assets.reporting.results import Results
from membench_assets.reporting.rows import LeaderboardRow
from membench_assets.reporting.statistics.compare import Comparison
from membench_assets.reporting.statistics.regression import GateCheck, Thresholds, overall_outcome
from membench_assets.reporting.tables.gate import format_gate
from membench_assets.reporting.tables.leaderboard import leaderboards
from membench_assets.types import Split
from membench_assets.workflows.gating import gate
from membench_assets.workflows.loading import load_graph
from membench_assets.workflows.locking import lock_systems
from membench_assets.workflows.plan import StepRecord, check_steps, plan, step_record
from membench_assets.workflows.selection import Selection
from membench_assets.workflows.showing import Showing
from membench_assets.workflows.viewing import compared, say_missing, view

Many = str | Sequence[str]


class Part(TypedDict, total=False):
    """As the flags of `membench run`."""

    systems: Many
    benchmarks: Many
    split: Split
    readers: Many
    limit: int


class _Checked(Settings):
    """The arguments at run time."""

    systems: Names = ()
    benchmarks: Names = ()
    split: Split | None = None
    readers: Names = ()
    limit: PositiveInt | None = None
    max_calls: NonNegativeInt | None = None
    max_cost: NonNegativeFloat | None = None


def _checked(**given: Any) -> _Checked:
    with blaming():
        return _Checked.model_validate(given)


def _selection(part: Part) -> Selection:
    return Selection(**_checked(**part).model_dump(exclude={"max_calls", "max_cost"}))


@dataclass(frozen=True, eq=False, repr=False)
class GateResult:
    """Printing it shows the table. It is true only if nothing is worse, and that could be told."""

    outcome: Literal["passed", "worse", "cannot tell"]
    checks: pl.DataFrame
    markdown: str
    _table: str

    def __bool__(self) -> bool:
        return self.outcome == "passed"

    def __repr__(self) -> str:
        return self._table


@dataclass(frozen=True)
class Project:
    """Each method reads the config and your code anew, so an edit needs no restart of a notebook."""

    root: Path

    def plan(self, *, overwrite: bool = False, **part: Unpack[Part]) -> pl.DataFrame:
        """A row for each step that `run` would take, with its calls, tokens and cost. Calls no model."""
        selection = _selection(part)
        graph = selection.graph(self.root)
        steps = plan(graph, overwrite=overwrite, only=selection.artifacts(graph, overwrite=overwrite).__contains__)
        check_steps(steps)
        return frame_of(StepRecord, list(map(step_record, steps)))

    def run(
        self,
        *,
        overwrite: bool = False,
        max_calls: int | None = None,
        max_cost: float | None = None,
        **part: Unpack[Part],
    ) -> pl.DataFrame:
        """Bring everything, or a part, up to date, and return the leaderboard. Raises if work is left."""
        caps, selection = _checked(max_calls=max_calls, max_cost=max_cost), _selection(part)
        launch, rows = Launch(overwrite, caps.max_calls, caps.max_cost), list[LeaderboardRow]()
        outside_the_loop(lambda: run_selection(self.root, selection, launch, rows.extend))
        return frame_of(LeaderboardRow, rows)

    def leaderboard(self, benchmarks: Many = (), split: Split | None = None) -> pl.DataFrame:
        """A row for each figure that is up to date."""
        results = self._view(load_graph(self.root), benchmarks, split)
        return frame_of(LeaderboardRow, leaderboards(results.splits))

    def lock(self, *systems: str, force: bool = False) -> pl.DataFrame:
        """Start a held-out round for these systems, or for all. `run` then scores it."""
        locks = lock_systems(load_graph(self.root), systems, force=force)
        return pl.DataFrame([{"system": lock.system, "round": lock.round, "new": new} for lock, new in locks])

    def compare(
        self,
        a: str,
        b: str,
        *,
        benchmarks: Many = (),
        split: Split | None = None,
        metric: str | None = None,
        heldout: bool = False,
    ) -> pl.DataFrame:
        """As `membench compare`. `heldout` names the held-out questions won and lost, and counts as a look."""
        graph = load_graph(self.root)
        rows, _ = compared(graph, self._view(graph, benchmarks, split), a, b, metric=metric, heldout=heldout)
        return frame_of(Comparison, rows)

    def failures(self, system: str | None = None, *, against: str | None = None, heldout: bool = False) -> pl.DataFrame:
        """As `membench show`: each question that failed, with its cause, or that was won or lost `against` another."""
        showing = Showing(load_graph(self.root), system, heldout=heldout)
        return frame_of(Listed, showing.changes(against) if against else showing.failures())

    def gate(
        self,
        bundle: str | os.PathLike[str],
        *,
        systems: Many = (),
        benchmarks: Many = (),
        split: Split | None = None,
        **thresholds: float,
    ) -> GateResult:
        """As `membench gate`. The thresholds are named like its flags, as in `max_tokens_rise=10`."""
        part = _checked(systems=systems, benchmarks=benchmarks, split=split)
        with blaming():
            limits = Thresholds.model_validate(thresholds)
        checks = gate(
            load_graph(self.root), Path(bundle).expanduser(), limits, part.systems, part.benchmarks, part.split
        )
        outcome: Any = overall_outcome(checks).value
        return GateResult(outcome, frame_of(GateCheck, checks), format_gate(checks, "md"), format_gate(checks, "table"))

    def _view(self, graph: Graph, benchmarks: Many, split: Split | None) -> Results:
        part = _checked(benchmarks=benchmarks, split=split)
        results = view(graph, part.benchmarks, part.split)
        say_missing(results)
        return results


def open_project(folder: str | os.PathLike[str] | None = None) -> Project:
    """The project in this folder, or else in `MEMBENCH_PROJECT` or the current one."""
    return Project(Workspace.find(None if folder is None else Path(folder)).root)
