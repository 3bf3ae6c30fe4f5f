"""`bm25`: the plain keyword baseline."""

from collections.abc import Sequence
from pathlib import Path

from membench_assets.systems.base import RecallSettings, Services
from membench_assets.systems.retrieval.keywords import KeywordIndex, stems
from membench_assets.systems.retrieval.ranking import Picker, best_first
from membench_assets.systems.retrieval.search import SearchMemory, SearchSystem, searched_text
from membench_assets.types import Item, Passage, Query


class _Bm25Memory(SearchMemory[RecallSettings]):
    def ingest(self, items: Sequence[Item]) -> None:
        self._keywords = KeywordIndex.build(stems(searched_text(item) for item in items))
        self._picker = Picker(items)

    def save(self, folder: Path) -> None:
        self._keywords.save(folder)
        self._picker.save(folder)

    def load(self, folder: Path, items: Sequence[Item]) -> None:
        self._keywords = KeywordIndex.load(folder)
        self._picker = Picker.load(folder, items)

    def search(self, question: Query, trials: Sequence[RecallSettings]) -> list[Sequence[Passage]]:
        scores = self._keywords.scores(stems([question])[0])
        ranking = best_first(scores)[: (scores > 0).sum()]
        return [self._picker.pick(ranking, settings) for settings in trials]


class Bm25(SearchSystem):
    """BM25 over stemmed words. An item that shares no word with the question is never recalled."""

    def open(self, services: Services) -> _Bm25Memory:
        return _Bm25Memory(self.recall)
