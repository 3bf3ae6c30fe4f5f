"""What a system needs to take a history piece by piece, to forget, and to keep users apart."""

from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from membench_assets.systems.retrieval.keywords import Positions
from membench_assets.systems.retrieval.search import SearchMemory, SettingsT
from membench_assets.types import Item, Passage, Query

_EVERYONE, _FORGOTTEN, _NOBODY = 0, -1, -2
_FILE = "forgotten.npy"


class HeldItems:
    """The items that a memory was given, and which of them each user may be shown."""

    def __init__(self) -> None:
        self.items: list[Item] = []
        self._users: dict[str | None, int] = {None: _EVERYONE}
        self._owners = np.zeros(0, np.int32)

    def add(self, items: Sequence[Item]) -> None:
        self.items += items
        owners = [self._users.setdefault(item.user, len(self._users)) for item in items]
        self._owners = np.append(self._owners, np.array(owners, np.int32))

    def forget(self, ids: Sequence[int]) -> None:
        self._owners[list(ids)] = _FORGOTTEN

    @property
    def forgotten(self) -> Positions:
        return np.flatnonzero(self._owners == _FORGOTTEN)

    def visible(self, user: str | None) -> Positions:
        """The user's own items and those of no user, in order. With no user, all that are not forgotten."""
        if user is None:
            return np.flatnonzero(self._owners != _FORGOTTEN)
        return np.flatnonzero((self._owners == _EVERYONE) | (self._owners == self._users.get(user, _NOBODY)))


class IncrementalMemory(SearchMemory[SettingsT]):
    """Indexes each item once, and ranks as if it had only ever been given those that the question may see."""

    def __init__(self, settings: SettingsT) -> None:
        super().__init__(settings)
        self.held = HeldItems()

    def ingest(self, items: Sequence[Item]) -> None:
        self.held = HeldItems()
        self.clear()
        self.add(items)

    def add(self, items: Sequence[Item]) -> None:
        self.held.add(items)
        self.index(items)

    def forget(self, ids: Sequence[int]) -> None:
        self.held.forget(ids)

    def save(self, folder: Path) -> None:
        if len(forgotten := self.held.forgotten):
            np.save(folder / _FILE, forgotten)

    def load(self, folder: Path, items: Sequence[Item]) -> None:
        self.held = HeldItems()
        self.held.add(items)
        if (folder / _FILE).exists():
            self.held.forget(np.load(folder / _FILE))

    def search(self, question: Query, trials: Sequence[SettingsT]) -> list[Sequence[Passage]]:
        visible = self.held.visible(question.user)
        return self.search_among(visible, question, trials) if len(visible) else [() for _ in trials]

    @abstractmethod
    def clear(self) -> None:
        """Start empty indexes."""

    @abstractmethod
    def index(self, items: Sequence[Item]) -> None:
        """Add items to the indexes."""

    @abstractmethod
    def search_among(self, visible: Positions, question: Query, trials: Sequence[SettingsT]) -> list[Sequence[Passage]]:
        """What each of the settings recalls of the items with these ids, of which there is at least one."""
