"""The lower and upper bounds: no memory, the whole history, and the evidence itself."""

from collections.abc import Sequence

from membench_assets.systems.base import EVERY_FEATURE, Memory, Services, System
from membench_assets.systems.retrieval.incremental import HeldItems
from membench_assets.types import Item, Passage, Query


class _EmptyMemory(Memory):
    def reset(self) -> None:
        pass

    def ingest(self, items: Sequence[Item]) -> None:
        pass

    def add(self, items: Sequence[Item]) -> None:
        pass

    def forget(self, ids: Sequence[int]) -> None:
        pass

    def query(self, question: Query, budget: int | None) -> Sequence[Passage]:
        return ()


class _FullMemory(Memory):
    def reset(self) -> None:
        self._held = HeldItems()
        self._passages: list[Passage] = []

    def ingest(self, items: Sequence[Item]) -> None:
        self.reset()
        self.add(items)

    def add(self, items: Sequence[Item]) -> None:
        self._held.add(items)
        self._passages += [Passage(item.id) for item in items]

    def forget(self, ids: Sequence[int]) -> None:
        self._held.forget(ids)

    def query(self, question: Query, budget: int | None) -> Sequence[Passage]:
        return tuple(map(self._passages.__getitem__, self._held.visible(question.user)[::-1].tolist()))


class NoMemory(System):
    """Recalls nothing: what the reader knows or guesses by itself."""

    FEATURES = EVERY_FEATURE

    incremental: bool = True

    def open(self, services: Services) -> Memory:
        return _EmptyMemory()


class FullHistory(System):
    """Recalls everything, newest first, so that the oldest turns go when it does not fit."""

    SHARED_CONTEXT = True
    FEATURES = EVERY_FEATURE

    incremental: bool = True

    def open(self, services: Services) -> Memory:
        return _FullMemory()


class Oracle(NoMemory):
    """The evidence turns. No system is given gold, so the harness builds these recalls itself."""
