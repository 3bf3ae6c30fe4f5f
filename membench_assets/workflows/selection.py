"""The part of a project that a person asks to plan or run."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from membench_assets.assets.datasets import Questions
from membench_assets.assets.graph import Graph, SystemArtifacts
from membench_assets.engine.artifact import Artifact
from membench_assets.engine.state import States
from membench_assets.errors import MembenchError
from membench_assets.registry import check_known
from membench_assets.workflows.loading import load_graph


@dataclass(frozen=True)
class Selection:
    """What is left empty narrows nothing. `limit` makes a smoke test on that many questions of each benchmark."""

    systems: Collection[str] = ()
    benchmarks: Collection[str] = ()
    split: str | None = None
    readers: Collection[str] = ()
    limit: int | None = None

    @property
    def is_whole(self) -> bool:
        return not (self.systems or self.benchmarks or self.split or self.readers or self.limit)

    def graph(self, project: Path | None = None) -> Graph:
        if self.limit and self.split == "heldout":
            raise MembenchError(
                "A limit cannot sample the held-out split: it would show a score that no round records. "
                "Try the tuning split, and then lock and run the whole round, which counts as a look."
            )
        return load_graph(project, limit=self.limit)

    def artifacts(self, graph: Graph, *, overwrite: bool = False) -> set[Artifact]:
        """Those that a run may build. Raises on an unknown name, or if nothing fits."""
        if self.is_whole:
            return set(graph.artifacts)
        chosen = {artifact for system in self._systems(graph) for artifact in system.artifacts_of(self.readers)}
        chosen = chosen.union(*(artifact.ancestors for artifact in chosen))
        # A table counts as outdated while anything above it is, also if it shows all that there is to show.
        states = States(overwrite=overwrite)
        work = overwrite or any(states[artifact].due for artifact in chosen)
        benchmarks = {None, *(artifact.benchmark for artifact in chosen)}
        tables = (one for one in graph.artifacts if one.ACCEPTS_OUTDATED_PARENTS and one.benchmark in benchmarks)
        return chosen | {table for table in tables if work or states[table].build_reason}

    def _systems(self, graph: Graph) -> list[SystemArtifacts]:
        check_known("benchmark", graph.project.benchmarks, *self.benchmarks)
        check_known("system", {*graph.project.systems, *(one.name for one in graph.systems)}, *self.systems)
        readers = {reader.name for system in graph.systems for reader in system.readers}
        check_known("reader", {*graph.project.readers, *readers}, *self.readers)
        if found := list(filter(self._takes, graph.systems)):
            return found
        splits = sorted({system.questions.split for system in graph.systems})
        why = f" Its systems run on {', '.join(splits)}." if splits and self.split not in (None, *splits) else ""
        why += " `membench lock` starts a held-out round." * (self.split == "heldout" and not self.limit)
        why += " A limit leaves out imports, and benchmarks that are wholly held out." * bool(self.limit)
        raise MembenchError(f"Nothing in the project fits that selection.{why}")

    def _takes(self, system: SystemArtifacts) -> bool:
        # An import is graded on both splits at once, so asking for one of them leaves it out.
        splits = {one.split for one in system.artifacts[0].ancestors if isinstance(one, Questions)}
        return (
            (not self.systems or system.name in self.systems)
            and (not self.benchmarks or system.questions.benchmark in self.benchmarks)
            and (not self.split or splits == {self.split})
            and (not self.readers or any(reader.name in self.readers for reader in system.readers))
        )
