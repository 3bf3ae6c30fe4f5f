"""The lower and upper bounds: no memory, the whole history, and the evidence itself."""

from collections.abc import Sequence

from membench_assets.systems.base import Memory, Services, System
from membench_assets.types import Item, Passage, Query


class _EmptyMemory(Memory):
    def reset(self) -> None:
        pass

    def ingest(self, items: Sequence[Item]) -> None:
        pass

    def query(self, question: Query, budget: int | None) -> Sequence[Passage]:
        return ()


class _FullMemory(Memory):
    def reset(self) -> None:
        self._newest_first: tuple[Passage, ...] = ()

    def ingest(self, items: Sequence[Item]) -> None:
        self._newest_first = tuple(Passage(item.id) for item in reversed(items))

    def query(self, question: Query, budget: int | None) -> Sequence[Passage]:
        return self._newest_first


class NoMemory(System):
    """Recalls nothing: what the reader knows or guesses by itself."""

    def open(self, services: Services) -> Memory:
        return _EmptyMemory()


class FullHistory(System):
    """Recalls everything, newest first, so that the oldest turns go when it does not fit."""

    SHARED_CONTEXT = True

    def open(self, services: Services) -> Memory:
        return _FullMemory()


class Oracle(NoMemory):
    """The evidence turns. No system is given gold, so the harness builds these recalls itself."""
