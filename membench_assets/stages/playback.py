"""Takes a memory along a timeline: it is loaded or ingested, and given more before each further stop."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from membench_assets.llm import ModelClient
from membench_assets.llm.spending import total_usage
from membench_assets.stages.metering import Meter, reused
from membench_assets.stages.timeline import NOTHING, Timeline
from membench_assets.store.memories import MemoryStore
from membench_assets.systems.base import Memory
from membench_assets.types import Failure, Forget, Item, Prefix, Question, Usage


@dataclass
class Playback:
    """Iterating yields each stop once the memory holds its prefix and nothing else. It ends early at a `failure`."""

    memory: Memory
    timeline: Timeline
    history: Sequence[Item]
    calls: ModelClient
    store: MemoryStore | None = None  # unused if the history comes in turn, as no one memory serves all the questions
    overwrite: str | None = None
    raising: bool = False
    check: Callable[[], None] = lambda: None  # called before a memory is saved
    failure: Failure | None = field(default=None, init=False)
    usage: Usage = field(init=False)  # of the ingest so far

    def __iter__(self) -> Iterator[tuple[Prefix, list[Question]]]:
        held = NOTHING
        for prefix, questions in self.timeline.stops.items():
            if self.store and not self.timeline.in_turn:
                self._load_or_save(self.store, prefix)
            else:
                self._advance(held, prefix)
            if self.failure:
                return
            held = prefix
            if questions:
                yield prefix, questions

    def _load_or_save(self, store: MemoryStore, prefix: Prefix) -> None:
        if saved := store.usage(prefix.history, self.overwrite):
            with self._meter() as loading:
                self.memory.reset()
                self.memory.load(store.state(prefix.history), self.history[: prefix.items])
            self.usage, self.failure = reused(saved, loading.usage.id), loading.failure
            return
        self._advance(NOTHING, prefix)
        if not self.failure:
            self.check()
            with self._meter() as saving:
                store.put(prefix.history, self.memory.save, self.usage, self.overwrite)
            self._note(self.usage, saving.failure)

    def _advance(self, held: Prefix, wanted: Prefix) -> None:
        with self._meter() as meter:
            if held is NOTHING:
                self.memory.reset()
            for event in self.timeline.events(held, wanted):
                if isinstance(event, Forget):
                    self.memory.forget(event.items)
                else:
                    (self.memory.add if event.start else self.memory.ingest)(self.history[event])
        self._note(meter.usage if held is NOTHING else ingests_as_one([self.usage, meter.usage]), meter.failure)

    def _meter(self) -> Meter:
        return Meter(self.timeline.cases[0].id, self.calls, raising=self.raising)

    def _note(self, usage: Usage, failure: Failure | None) -> None:
        self.usage, self.failure = replace(usage, failed=bool(failure)), failure


def ingests_as_one(parts: Sequence[Usage]) -> Usage:
    """What one case took, if it was ingested in several pieces or once for each prefix."""
    if len(parts) == 1:
        return parts[0]
    total, model = total_usage(parts[0].id, parts), next((part.model for part in parts if part.model), None)
    warm, failed = any(part.warm for part in parts), any(part.failed for part in parts)
    return replace(total, seconds=round(total.seconds, 6), model=model, warm=warm, failed=failed)
