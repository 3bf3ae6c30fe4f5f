"""What the model-free systems share: one index that can be recalled from under any settings."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Generic, TypeVar

from membench_assets.config import Workspace
from membench_assets.systems import context
from membench_assets.systems.base import Memory, RecallSettings, Services, System
from membench_assets.types import Item, Passage, Query

DEFAULT_K = 50  # where neither `k` nor `budget_tokens` is set

SettingsT = TypeVar("SettingsT", bound=RecallSettings)


def searched_text(item: Item, *, speaker: bool = True) -> str:
    """An item's text after its labels: who spoke, a declaration's key, an event's channel, a document's title."""
    labels = " ".join(label for label in (item.speaker if speaker else None, *item.details.values()) if label)
    return f"{labels}: {item.text}" if labels else item.text


class SearchMemory(Memory, Generic[SettingsT]):
    """A memory that scores a question once for many recall settings, which makes `membench tune` quick."""

    def __init__(self, settings: SettingsT) -> None:
        self._settings = settings

    def reset(self) -> None:
        """`ingest` and `load` replace everything that it holds."""

    def query(self, question: Query, budget: int | None) -> Sequence[Passage]:
        return self.search(question, [self._settings])[0]

    @abstractmethod
    def search(self, question: Query, trials: Sequence[SettingsT]) -> list[Sequence[Passage]]:
        """What each of the settings recalls for one question, best first."""


class SearchSystem(System):
    """A system that asks no language model, so its recall settings can be searched for free."""

    SAVES = True
    GRID: ClassVar[Mapping[str, Sequence[float]]] = {}  # what `membench tune` tries by default, besides budgets

    @abstractmethod
    def open(self, services: Services) -> SearchMemory[Any]: ...

    def code(self, workspace: Workspace) -> dict[str, Any]:
        return {**super().code(workspace), "context": context.VERSION}  # a memory keeps its items' rendered sizes
