"""Orders due artifacts into batches, each of one benchmark, so that a slow endpoint holds up no other."""

import threading
from collections.abc import Callable, Collection, Sequence

from membench_assets.engine.artifact import HERE, Artifact

# Runs a batch, and returns those of its artifacts that were not built.
RunBatch = Callable[[Sequence[Artifact]], Collection[Artifact]]


def run_in_batches(artifacts: Sequence[Artifact], run: RunBatch, stop: Callable[[], None], *, overlap: bool) -> None:
    """Whatever is below a failure is skipped. `stop` is called on Ctrl-C. Without `overlap`, batches take turns."""
    endpoints = {artifact.endpoint for artifact in artifacts if artifact.asks_again and overlap}
    # With one endpoint there is nothing to overlap, and one Dagster run for each benchmark is the least overhead.
    _Queue(artifacts, run, stop, sorted(endpoints - {HERE}) if len(endpoints) > 1 else []).drain()


def table_batches(tables: Sequence[Artifact]) -> list[list[Artifact]]:
    """One for each benchmark. The last also has the tables that span them all."""
    earlier = list(dict.fromkeys(artifact.benchmark for artifact in tables if artifact.benchmark))[:-1]
    batches = [[artifact for artifact in tables if artifact.benchmark == benchmark] for benchmark in earlier]
    return [*batches, [artifact for artifact in tables if artifact.benchmark not in earlier]] if tables else []


class _Queue:
    def __init__(
        self, artifacts: Sequence[Artifact], run: RunBatch, stop: Callable[[], None], remote: Sequence[str]
    ) -> None:
        self._waiting = dict.fromkeys(artifacts)
        self._unfinished = set(artifacts)
        self._run = run
        self._stop = stop
        self._remote = remote
        self._changed = threading.Condition()
        self._crash: BaseException | None = None

    def drain(self) -> None:
        threads = [threading.Thread(target=self._serve, args=(endpoint,), daemon=True) for endpoint in self._remote]
        for thread in threads:
            thread.start()
        self._serve(HERE)
        for thread in threads:
            thread.join()
        if self._crash:
            raise self._crash

    def _serve(self, endpoint: str) -> None:
        try:
            while batch := self._take(endpoint):
                failed = set(self._run(batch))
                with self._changed:
                    for artifact in [artifact for artifact in self._waiting if failed & artifact.ancestors]:
                        del self._waiting[artifact]
                        self._unfinished.discard(artifact)
                    self._unfinished.difference_update(batch)
                    self._changed.notify_all()
        except BaseException as error:
            self._stop()
            with self._changed:
                self._crash = self._crash or error
                self._waiting.clear()
                self._unfinished.clear()
                self._changed.notify_all()

    def _take(self, endpoint: str) -> list[Artifact]:
        with self._changed:
            while self._unfinished:
                if batch := self._ready(endpoint):
                    for artifact in batch:
                        del self._waiting[artifact]
                    return batch
                self._changed.wait()
            return []

    def _ready(self, endpoint: str) -> list[Artifact]:
        ready: dict[Artifact, None] = {}
        for artifact in self._waiting:
            mine = (artifact.endpoint if artifact.endpoint in self._remote else HERE) == endpoint
            if mine and all(parent in ready or parent not in self._unfinished for parent in artifact.parents):
                ready[artifact] = None
        if not ready:
            return []
        if not self._remote:
            return _one_benchmark(list(ready))
        # A model's step runs alone, so that what waits for it can start as soon as it ends. Quick steps go first.
        quick = [
            artifact
            for artifact in ready
            if not any(one.asks_again and one in ready for one in (artifact, *artifact.ancestors))
        ]
        return _one_benchmark(quick) if quick else [next(iter(ready))]


def _one_benchmark(ready: Sequence[Artifact]) -> list[Artifact]:
    """The first artifact's benchmark, less what waits for an artifact of another."""
    others = {artifact for artifact in ready if artifact.benchmark != ready[0].benchmark}
    return [artifact for artifact in ready if artifact not in others and not others & artifact.ancestors]
