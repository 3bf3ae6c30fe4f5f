"""The artifact in which a system ingests each history."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import cache, cached_property

from msgspec import Struct, field

from membench_assets.assets.on_split import SystemOnSplit
from membench_assets.engine.artifact import BuildContext, BuildResult, RowsArtifact
from membench_assets.engine.planning import Planning
from membench_assets.llm import Estimate, ModelClient
from membench_assets.progress import track
from membench_assets.stages import ingest
from membench_assets.stages.metering import reused, unmetered
from membench_assets.store.memories import MemoryStore
from membench_assets.systems.base import Memory, Services, System
from membench_assets.types import CaseEntry, Failure, Status, Usage


class MemoryRow(Struct, frozen=True):
    case_id: str
    history: str
    status: Status
    store: str | None = field(name="shelf")  # the folder in `data/cache/memories`; None for a system that does not save


class Memories(RowsArtifact[MemoryRow]):
    """What a system built from each history. Systems with the same ingest settings share the saved memories."""

    ROW = MemoryRow
    ERRORS = "memories.errors.jsonl"

    def __init__(self, on_split: SystemOnSplit, system: System) -> None:
        questions, workspace = on_split.questions, on_split.questions.workspace
        recipe = {**system.ingest_recipe(workspace), "stages": {"ingest": ingest.VERSION}}
        output = on_split.folder / "memories.jsonl"
        super().__init__(workspace, (*on_split.key, "memories"), questions.benchmark, output, recipe, [questions])
        self.on_split = on_split
        self.system = system
        self.asks_again = system.COSTLY_RECALL or system.asks_models()

    @cached_property
    def store(self) -> MemoryStore | None:
        if not self.system.saves(self.workspace):
            return None
        return MemoryStore(self.workspace.cache, self.recipe, costly=self.system.COSTLY_RECALL)

    def build(self, step: BuildContext) -> BuildResult:
        cases, store = self.on_split.questions.read().cases, self.store
        usage, failures = self.ingest(cases, step.calls, overwrite=step.overwrite and self.asks_again)
        status = {failure.id: failure.status for failure in failures}
        rows = [MemoryRow(c.id, c.history, status.get(c.id, Status.OK), store.name if store else None) for c in cases]
        usage = usage if self.system.metered() else [unmetered(row) for row in usage]
        return self.write(rows, usage, failures)

    def unsaved(self) -> list[CaseEntry]:
        """One case for each history that is still to be ingested."""
        store = self.store
        distinct = {case.history: case for case in self.on_split.questions.read().cases}
        return [case for case in distinct.values() if store and not store.usage(case.history)]

    def ingest(
        self, cases: Sequence[CaseEntry], calls: ModelClient, *, overwrite: bool = False
    ) -> tuple[list[Usage], list[Failure]]:
        """Put these cases' memories in the store. A system that does not save ingests when it recalls."""
        self.on_split.admit()
        if (store := self.store) is None:
            return [], []
        history = self.on_split.questions.dataset.history_reader()
        usage, failures = [], []
        done: set[str] = set()
        with opened_when_needed(self.system, Services(self.workspace, calls)) as memory:
            for case in track(cases, str(self), len(cases)):
                again = overwrite and case.history not in done
                if not again and (saved := store.usage(case.history)):
                    usage.append(reused(saved, case.id))
                    continue
                meter = ingest.ingest_case(memory(), case, history(case), calls, store, overwrite=again)
                usage.append(meter.usage)
                failures += [meter.failure] if meter.failure else []
                done.add(case.history)
        return usage, failures

    def estimate(self, planning: Planning) -> Estimate | None:
        if (store := self.store) is None or not self.system.asks_models():
            return Estimate()
        cases = planning.read(self.on_split.questions).cases
        again = planning.overwrite and self.asks_again
        return self.ingest_estimate(planning, (case for case in cases if again or not store.usage(case.history)))

    def ingest_estimate(self, planning: Planning, cases: Iterable[CaseEntry]) -> Estimate | None:
        services, asked = Services(self.workspace, planning.calls), planning.read(self.on_split.questions)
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
