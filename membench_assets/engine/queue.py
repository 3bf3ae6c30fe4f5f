"""Orders due artifacts into batches, each of one benchmark, so that a slow endpoint holds up no other.

Only the calling thread runs batches. With several endpoints, the steps that call one are built ahead in threads, one at
a time for each endpoint, and join a batch once they have ended. That batch only reports what became of them.
"""

import threading
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor

from membench_assets.engine.artifact import HERE, Artifact
from membench_assets.engine.steps import Launch, StepOutcome

# Both note in the launch what became of each artifact.
RunBatch = Callable[[Sequence[Artifact]], None]
Build = Callable[[Artifact, Launch], StepOutcome]


def run_in_batches(artifacts: Sequence[Artifact], launch: Launch, run: RunBatch, build: Build | None) -> None:
    """Whatever is below a failure is skipped. Without `build`, nothing is built ahead."""
    queue = _Queue(artifacts, launch, run, build)
    with queue.threads:
        try:
            queue.drain()
        except BaseException:
            launch.stop("The run was interrupted.")
            queue.drain()  # starts nothing, and reports what the threads had begun
            raise


def table_batches(tables: Sequence[Artifact]) -> list[list[Artifact]]:
    """One for each benchmark. The last also has the tables that span them all."""
    earlier = list(dict.fromkeys(artifact.benchmark for artifact in tables if artifact.benchmark))[:-1]
    batches = [[artifact for artifact in tables if artifact.benchmark == benchmark] for benchmark in earlier]
    return [*batches, [artifact for artifact in tables if artifact.benchmark not in earlier]] if tables else []


class _Queue:
    def __init__(self, artifacts: Sequence[Artifact], launch: Launch, run: RunBatch, build: Build | None) -> None:
        endpoints = {artifact.endpoint for artifact in artifacts if artifact.asks_again and build}
        # With one endpoint there is nothing to overlap, and one batch for each benchmark is the least overhead.
        self._remote = endpoints - {HERE} if len(endpoints) > 1 else set()
        self.threads = ThreadPoolExecutor(len(self._remote) or 1)
        self._launch = launch
        self._run = run
        self._build = build
        self._unfinished = dict.fromkeys(artifacts)
        self._busy: dict[str, Artifact] = {}  # by endpoint
        self._changed = threading.Condition()

    def drain(self) -> None:
        self._advance([])
        while batch := self._take():
            self._run(batch)
            with self._changed:
                for artifact in batch:
                    self._launch.built_ahead.pop(artifact, None)
                self._advance(batch)

    def _advance(self, ended: Collection[Artifact]) -> None:
        """Drop what has ended and what will not run, and give each idle endpoint its next step."""
        with self._changed:
            failed = {artifact for artifact in ended if artifact not in self._launch.outcomes}
            self._busy = {endpoint: artifact for endpoint, artifact in self._busy.items() if artifact not in ended}
            for artifact in list(self._unfinished):
                if artifact in self._busy.values():
                    continue
                if artifact in ended or failed & artifact.ancestors or self._launch.stopped:
                    del self._unfinished[artifact]
                elif artifact.endpoint in self._remote - self._busy.keys() and not self._waits(artifact):
                    self._launch.built_ahead[artifact] = self.threads.submit(self._build_ahead, artifact)
                    self._busy[artifact.endpoint] = artifact
            self._changed.notify()

    def _waits(self, artifact: Artifact, batch: Collection[Artifact] = ()) -> bool:
        return any(parent in self._unfinished and parent not in batch for parent in artifact.parents)

    def _build_ahead(self, artifact: Artifact) -> StepOutcome:
        assert self._build
        try:
            return self._build(artifact, self._launch)
        finally:
            self._advance([artifact])

    def _take(self) -> list[Artifact]:
        with self._changed:
            while not (batch := self._next_batch()) and self._unfinished:
                self._changed.wait()
            return batch

    def _next_batch(self) -> list[Artifact]:
        ready: dict[Artifact, None] = {}
        for artifact in self._unfinished:
            if artifact.endpoint not in self._remote and not self._waits(artifact, ready):
                ready[artifact] = None
        # Beside threads, a slow step runs alone and after the quick ones, so that what waits for it starts sooner.
        slow = {artifact for artifact in ready if artifact.asks_again and self._remote}
        quick = [artifact for artifact in ready if artifact not in slow and not slow & artifact.ancestors]
        ended = [artifact for artifact in self._launch.built_ahead if artifact not in self._unfinished]
        return _one_benchmark(ended + quick) or list(ready)[:1]


def _one_benchmark(ready: Sequence[Artifact]) -> list[Artifact]:
    """The first artifact's benchmark, less what waits for an artifact of another."""
    others = {artifact for artifact in ready if artifact.benchmark != ready[0].benchmark}
    return [artifact for artifact in ready if artifact not in others and not others & artifact.ancestors]
