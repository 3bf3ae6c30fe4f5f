"""The history of how each judge grades a fixed sample, and the artifact that shows its latest entries."""

from collections.abc import Callable, Iterator
from typing import Any

from filelock import FileLock

from membench_assets.assets.grades import JudgeGrades
from membench_assets.assets.graph import Graph
from membench_assets.clock import now
from membench_assets.config import Workspace
from membench_assets.engine.artifact import BuildContext, BuildResult, RowsArtifact
from membench_assets.engine.state import States
from membench_assets.grading.judge import Judge
from membench_assets.llm import ModelClient
from membench_assets.stages.drift import FORMAT, GradedAnswer, Recheck, fixed_sample, recheck
from membench_assets.stages.grade import attempts_of
from membench_assets.store.files import fingerprint, newer_format, read_rows, write_rows
from membench_assets.store.manifest import Manifest


class DriftHistory:
    def __init__(self, workspace: Workspace) -> None:
        self.path = workspace.results / "drift.jsonl"
        self._workspace = workspace

    def rows(self) -> list[Recheck]:
        rows = read_rows(self.path, Recheck) if self.path.exists() else []
        if any(row.format > FORMAT for row in rows):
            raise newer_format(self.path)
        return rows

    def add(self, row: Recheck) -> None:
        with FileLock(self._workspace.guard("drift")):
            write_rows(self.path, [*self.rows(), row])


class Drift(RowsArtifact[Recheck]):
    """How each judge last graded its fixed sample. The `regrade` job does the asking; this asset calls no model."""

    ACCEPTS_OUTDATED_PARENTS = True
    ON_DEMAND = True
    ROW = Recheck

    def __init__(self, graph: Graph) -> None:
        self._history = DriftHistory(graph.workspace)
        hashes = {name: _judge_hash(graph, name) for name in graph.project.judges}
        self._hashes = {*hashes.items(), *((name, _judge_hash(graph, name, Judge.format_1_recipe)) for name in hashes)}
        super().__init__(graph.workspace, ("drift",), None, graph.workspace.results / "drift-latest.jsonl", hashes)

    def latest(self) -> list[Recheck]:
        """Each judge's last recheck under its present model and protocol."""
        current = (row for row in self._history.rows() if (row.judge, row.judge_hash) in self._hashes)
        return list({row.judge: row for row in current}.values())

    def build(self, step: BuildContext) -> BuildResult:
        return self.write(self.latest())

    def live_inputs(self) -> dict[str, str]:
        return {self._history.path.name: fingerprint(self.latest())}

    def metadata(self, manifest: Manifest) -> dict[str, Any]:
        """Each judge's drift as a number, which Dagster plots over time."""
        return {f"drift/{row.judge}": float(row.drift) for row in self.rows() if row.drift is not None}


def recheck_judges(graph: Graph, states: States, size: int, calls: ModelClient) -> list[Recheck]:
    """Ask each judge that has grades in force, and add the result to the history."""
    rows = []
    for name in graph.project.judges:
        if sample := fixed_sample(_graded(graph, states, name), size):
            rows.append(recheck(name, _judge_hash(graph, name), sample, calls, now()))
            DriftHistory(graph.workspace).add(rows[-1])
    return rows


def _graded(graph: Graph, states: States, name: str) -> Iterator[GradedAnswer]:
    for artifact in graph.artifacts:
        if isinstance(artifact, JudgeGrades) and artifact.judge_name == name and states[artifact].usable:
            models = {row.id: row.model for row in artifact.usage()}
            attempts = attempts_of(artifact.questions.read(), artifact.answers.rows())
            for attempt, grade in zip(attempts, artifact.rows(), strict=True):
                yield GradedAnswer(
                    artifact.questions.benchmark, artifact.judge, attempt, grade, models.get(grade.question_id)
                )


def _judge_hash(graph: Graph, name: str, recipe: Callable[[Judge], object] = Judge.recipe) -> str:
    judges = graph.graders.judges
    return fingerprint(
        {benchmark: recipe(judges[benchmark][name]) for benchmark in judges if name in judges[benchmark]}
    )
