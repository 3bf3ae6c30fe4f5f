"""Orders due cells into batches, each of one benchmark, so that a slow endpoint holds up no other."""

import threading
from collections.abc import Callable, Collection, Sequence

from membench_assets.graph.cells import HERE, Cell

# Runs a batch, and returns those of its cells that were not built.
RunBatch = Callable[[Sequence[Cell]], Collection[Cell]]


def run_in_batches(cells: Sequence[Cell], run: RunBatch, stop: Callable[[], None], *, overlap: bool) -> None:
    """Whatever is below a failure is skipped. `stop` is called on Ctrl-C. Without `overlap`, batches take turns."""
    endpoints = {cell.endpoint for cell in cells if cell.asks_again and overlap}
    # With one endpoint there is nothing to overlap, and one Dagster run for each benchmark is the least overhead.
    _Queue(cells, run, stop, sorted(endpoints - {HERE}) if len(endpoints) > 1 else []).drain()


def table_batches(tables: Sequence[Cell]) -> list[list[Cell]]:
    """One for each benchmark. The last also has the tables that span them all."""
    earlier = list(dict.fromkeys(cell.benchmark for cell in tables if cell.benchmark))[:-1]
    batches = [[cell for cell in tables if cell.benchmark == benchmark] for benchmark in earlier]
    return [*batches, [cell for cell in tables if cell.benchmark not in earlier]] if tables else []


class _Queue:
    def __init__(self, cells: Sequence[Cell], run: RunBatch, stop: Callable[[], None], remote: Sequence[str]) -> None:
        self._waiting = dict.fromkeys(cells)
        self._unfinished = set(cells)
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
                    for cell in [cell for cell in self._waiting if failed & cell.ancestors]:
                        del self._waiting[cell]
                        self._unfinished.discard(cell)
                    self._unfinished.difference_update(batch)
                    self._changed.notify_all()
        except BaseException as error:
            self._stop()
            with self._changed:
                self._crash = self._crash or error
                self._waiting.clear()
                self._unfinished.clear()
                self._changed.notify_all()

    def _take(self, endpoint: str) -> list[Cell]:
        with self._changed:
            while self._unfinished:
                if batch := self._ready(endpoint):
                    for cell in batch:
                        del self._waiting[cell]
                    return batch
                self._changed.wait()
            return []

    def _ready(self, endpoint: str) -> list[Cell]:
        ready: dict[Cell, None] = {}
        for cell in self._waiting:
            mine = (cell.endpoint if cell.endpoint in self._remote else HERE) == endpoint
            if mine and all(parent in ready or parent not in self._unfinished for parent in cell.parents):
                ready[cell] = None
        if not ready:
            return []
        if not self._remote:
            return _one_benchmark(list(ready))
        # A model's step runs alone, so that what waits for it can start as soon as it ends. Quick steps go first.
        quick = [cell for cell in ready if not any(one.asks_again and one in ready for one in (cell, *cell.ancestors))]
        return _one_benchmark(quick) if quick else [next(iter(ready))]


def _one_benchmark(ready: Sequence[Cell]) -> list[Cell]:
    """The first cell's benchmark, less what waits for a cell of another."""
    others = {cell for cell in ready if cell.benchmark != ready[0].benchmark}
    return [cell for cell in ready if cell not in others and not others & cell.ancestors]
