"""The cell in which a system ingests each history."""

from collections.abc import Iterable
from contextlib import ExitStack, closing
from functools import cache
from typing import TYPE_CHECKING

from msgspec import Struct

from membench_assets.graph.cells import Built, RowsCell, Step
from membench_assets.graph.seats import Seat
from membench_assets.llm import Estimate
from membench_assets.progress import track
from membench_assets.stages import ingest
from membench_assets.stages.metering import reused
from membench_assets.store.memories import MemoryShelf
from membench_assets.systems.base import Services, System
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

    def shelf(self) -> MemoryShelf | None:
        return MemoryShelf(self.workspace.cache, self.recipe) if self.system.saves(self.workspace) else None

    def build(self, step: Step) -> Built:
        self.seat.admit()
        asked, shelf = self.seat.questions.read(), self.shelf()
        usage: list[Usage] = []
        failures: dict[str, Failure] = {}
        done: set[str] = set()
        with ExitStack() as stack:
            memory = cache(lambda: stack.enter_context(closing(self.system.open(Services(self.workspace, step.calls)))))
            for case in track(asked.cases, str(self), len(asked.cases)) if shelf else ():
                again = step.overwrite and self.asks_again and case.history not in done
                if shelf and not again and (saved := shelf.usage(case.history)):
                    usage.append(reused(saved, case.id))
                    continue
                meter = ingest.ingest_case(memory(), case, asked.history(case), step.calls, shelf, overwrite=again)
                usage.append(meter.usage)
                done.add(case.history)
                if meter.failure:
                    failures[case.id] = meter.failure
        rows = [
            MemoryRow(c.id, c.history, failures[c.id].status if c.id in failures else Status.OK, shelf and shelf.name)
            for c in asked.cases
        ]
        return self.write(rows, usage, failures.values(), {"ingested": len(done)})

    def estimate(self, planning: "Planning") -> Estimate | None:
        if (shelf := self.shelf()) is None or not self.system.asks_models():
            return Estimate()
        cases = planning.asked(self.seat.questions).cases
        again = planning.overwrite and self.asks_again
        return self.ingest_estimate(planning, (case for case in cases if again or not shelf.usage(case.history)))

    def ingest_estimate(self, planning: "Planning", cases: Iterable[CaseEntry]) -> Estimate | None:
        services, asked = Services(self.workspace, planning.calls), planning.asked(self.seat.questions)
        return total_estimate(self.system.ingest_estimate(services, asked.history(case)) for case in cases)


def total_estimate(estimates: Iterable[Estimate | None]) -> Estimate | None:
    total = Estimate()
    for estimate in estimates:
        if estimate is None:
            return None
        total += estimate
    return total
