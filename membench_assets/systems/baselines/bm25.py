"""`bm25`: the plain keyword baseline."""

from collections.abc import Sequence
from pathlib import Path

from membench_assets.systems.base import EVERY_FEATURE, RecallSettings, Services
from membench_assets.systems.retrieval.incremental import IncrementalMemory
from membench_assets.systems.retrieval.keywords import KeywordIndex, Positions, stems
from membench_assets.systems.retrieval.ranking import Picker, best_first
from membench_assets.systems.retrieval.search import SearchSystem, searched_text
from membench_assets.types import Item, Passage, Query


class _Bm25Memory(IncrementalMemory[RecallSettings]):
    def clear(self) -> None:
        self._keywords, self._picker = KeywordIndex.build(()), Picker(())

    def index(self, items: Sequence[Item]) -> None:
        self._keywords = self._keywords.extended(stems(searched_text(item) for item in items))
        self._picker.add(items)

    def save(self, folder: Path) -> None:
        super().save(folder)
        self._keywords.save(folder)
        self._picker.save(folder)

    def load(self, folder: Path, items: Sequence[Item]) -> None:
        super().load(folder, items)
        self._keywords, self._picker = KeywordIndex.load(folder), Picker.load(folder, items)

    def search_among(
        self, visible: Positions, question: Query, trials: Sequence[RecallSettings]
    ) -> list[Sequence[Passage]]:
        scores = self._keywords.among(visible).scores(stems([question])[0])
        ranking = visible[best_first(scores)[: (scores > 0).sum()]]
        return [self._picker.pick(ranking, settings) for settings in trials]


class Bm25(SearchSystem):
    """BM25 over stemmed words. An item that shares no word with the question is never recalled."""

    FEATURES = EVERY_FEATURE

    incremental: bool = True

    def open(self, services: Services) -> _Bm25Memory:
        return _Bm25Memory(self.recall)
