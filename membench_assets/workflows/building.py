"""Builds due artifacts on this machine: first the steps, and then the tables, from whatever came of those."""

from collections.abc import Callable, Generator, Sequence
from typing import Self

from membench_assets.assets.evidence import Evidence
from membench_assets.assets.graph import Graph
from membench_assets.assets.memories import Memories
from membench_assets.assets.recalls import Recalls
from membench_assets.engine.artifact import Artifact
from membench_assets.engine.queue import Queue
from membench_assets.engine.state import States
from membench_assets.engine.steps import Connect, Launch


class Building:
    def __init__(self, graph: Graph, artifacts: Sequence[Artifact], launch: Launch, connect: Connect) -> None:
        self.graph = graph
        self.artifacts = artifacts
        self.launch = launch
        self._connect = connect
        self._parts = steps_then_tables(graph, artifacts)
        self._steps = Queue(next(self._parts), launch, connect)

    def __enter__(self) -> Self:
        self._steps.__enter__()
        return self

    def __exit__(self, *error: object) -> None:
        self._steps.__exit__()

    def only_recalls_again(self) -> bool:
        """Whether every step has run before, and is of a system that is not known to wait for a model or a service."""

        def recalls_again(step: Artifact) -> bool:
            quick = isinstance(step, Memories | Recalls) and step.system.predictable(step.workspace)
            return (quick or isinstance(step, Evidence)) and step.output.exists()

        return all(recalls_again(one) for one in self.artifacts if not one.ACCEPTS_OUTDATED_PARENTS)

    def head_start(self, *, to_the_end: bool = False) -> None:
        """See `Queue.head_start`. After an interruption, `finish` only reports what had ended."""
        try:
            self._steps.head_start(to_the_end=to_the_end)
        except BaseException:
            self._steps.interrupt()
            self._parts.close()
            raise

    def finish(self, report: Callable[[Artifact], None]) -> None:
        self._steps.run(report)
        self.launch.close()
        for tables in self._parts:
            with Queue(tables, self.launch, self._connect) as queue:
                queue.run(report)


def steps_then_tables(graph: Graph, artifacts: Sequence[Artifact]) -> Generator[list[Artifact], None, None]:
    """The two parts of a run. Take the second once the first has ended: it depends on what that did."""
    yield [artifact for artifact in artifacts if not artifact.ACCEPTS_OUTDATED_PARENTS]
    if tables := {artifact for artifact in artifacts if artifact.ACCEPTS_OUTDATED_PARENTS}:
        # A look at one benchmark also counts on another that has the same questions.
        tables.update(artifact for artifact in graph.due(States()) if artifact.ACCEPTS_OUTDATED_PARENTS)
        yield [artifact for artifact in graph.artifacts if artifact in tables]
