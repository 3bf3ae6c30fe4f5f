"""The cell in which a system ingests each history."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import cache, cached_property
from typing import TYPE_CHECKING

from msgspec import Struct

from membench_assets.graph.cells import Built, RowsCell, Step
from membench_assets.graph.seats import Seat
from membench_assets.llm import Calls, Estimate
from membench_assets.progress import track
from membench_assets.stages import ingest
from membench_assets.stages.metering import reused, unmetered
from membench_assets.store.memories import MemoryShelf
from membench_assets.systems.base import Memory, Services, System
from membench_assets.types import CaseEntry, Failure, Status, Usage

if TYPE_CHECKING:
    from membench_assets.graph.planning import Planning


class MemoryRow(Struct, frozen=True):
    case_id: str
    history: str
    status: Status
    shelf: str | None  # the folder in `data/cache/memories`; None for a system that does not save


class Memories(RowsCell[MemoryRow]):
    """What a system built from each history. Systems with the same ingest settings share the saved memories."""

    ROW = MemoryRow
    ERRORS = "memories.errors.jsonl"

    def __init__(self, seat: Seat, system: System) -> None:
        questions, workspace = seat.questions, seat.questions.workspace
        recipe = {**system.ingest_recipe(workspace), "stages": {"ingest": ingest.VERSION}}
        output = seat.folder / "memories.jsonl"
        super().__init__(workspace, (*seat.key, "memories"), questions.benchmark, output, recipe, [questions])
        self.seat = seat
        self.system = system
        self.asks_again = system.COSTLY_RECALL or system.asks_models()

    @cached_property
    def shelf(self) -> MemoryShelf | None:
        if not self.system.saves(self.workspace):
            return None
        return MemoryShelf(self.workspace.cache, self.recipe, costly=self.system.COSTLY_RECALL)

    def build(self, step: Step) -> Built:
        cases, shelf = self.seat.questions.read().cases, self.shelf
        usage, failures = self.ingest(cases, step.calls, overwrite=step.overwrite and self.asks_again)
        status = {failure.id: failure.status for failure in failures}
        rows = [MemoryRow(c.id, c.history, status.get(c.id, Status.OK), shelf.name if shelf else None) for c in cases]
        usage = usage if self.system.metered() else [unmetered(row) for row in usage]
        return self.write(rows, usage, failures)

    def unsaved(self) -> list[CaseEntry]:
        """One case for each history that is still to be ingested."""
        shelf = self.shelf
        distinct = {case.history: case for case in self.seat.questions.read().cases}
        return [case for case in distinct.values() if shelf and not shelf.usage(case.history)]

    def ingest(
        self, cases: Sequence[CaseEntry], calls: Calls, *, overwrite: bool = False
    ) -> tuple[list[Usage], list[Failure]]:
        """Put these cases' memories on the shelf. A system that does not save ingests when it recalls."""
        self.seat.admit()
        if (shelf := self.shelf) is None:
            return [], []
        history = self.seat.questions.dataset.history_reader()
        usage, failures = [], []
        done: set[str] = set()
        with opened_when_needed(self.system, Services(self.workspace, calls)) as memory:
            for case in track(cases, str(self), len(cases)):
                again = overwrite and case.history not in done
                if not again and (saved := shelf.usage(case.history)):
                    usage.append(reused(saved, case.id))
                    continue
                meter = ingest.ingest_case(memory(), case, history(case), calls, shelf, overwrite=again)
                usage.append(meter.usage)
                failures += [meter.failure] if meter.failure else []
                done.add(case.history)
        return usage, failures

    def estimate(self, planning: "Planning") -> Estimate | None:
        if (shelf := self.shelf) is None or not self.system.asks_models():
            return Estimate()
        cases = planning.asked(self.seat.questions).cases
        again = planning.overwrite and self.asks_again
        return self.ingest_estimate(planning, (case for case in cases if again or not shelf.usage(case.history)))

    def ingest_estimate(self, planning: "Planning", cases: Iterable[CaseEntry]) -> Estimate | None:
        services, asked = Services(self.workspace, planning.calls), planning.asked(self.seat.questions)
        return total_estimate(self.system.ingest_estimate(services, asked.history(case)) for case in cases)


@contextmanager
def opened_when_needed(system: System, services: Services) -> Iterator[Callable[[], Memory]]:
    """Starting a system can take seconds or need a server, which a step that finds everything stored can do without."""
    with ExitStack() as stack:
        yield cache(lambda: stack.enter_context(closing(system.open(services))))


def total_estimate(estimates: Iterable[Estimate | None]) -> Estimate | None:
    total = Estimate()
    for estimate in estimates:
        if estimate is None:
            return None
        total += estimate
    return total
