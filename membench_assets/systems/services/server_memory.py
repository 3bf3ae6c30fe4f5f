"""A memory on a user's server, which may lose it in the middle of a case."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import partial

from membench_assets.systems.base import Memory
from membench_assets.types import Item


class ServerMemory(Memory):
    """Notes each piece and forget event of its case, so that `refill` can give them again."""

    def ingest(self, items: Sequence[Item]) -> None:
        self._steps: list[Callable[[], None]] = []
        self._take(self.begin)
        self.add(items)

    def add(self, items: Sequence[Item]) -> None:
        self._take(partial(self.send, items))

    def forget(self, ids: Sequence[int]) -> None:
        self._take(partial(self.delete, ids))

    def refill(self) -> None:
        self.reset()
        for step in self._steps:
            step()

    def _take(self, step: Callable[[], None]) -> None:
        self._steps.append(step)
        step()

    @abstractmethod
    def begin(self) -> None:
        """Start a case, with no items yet."""

    @abstractmethod
    def send(self, items: Sequence[Item]) -> None: ...

    def delete(self, ids: Sequence[int]) -> None:
        """Called only if the system supports forgetting."""
        raise NotImplementedError
