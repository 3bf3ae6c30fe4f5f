"""`hybrid`: keywords and meaning together, read in the context of the conversation."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pydantic import Field, NonNegativeFloat

from membench_assets.llm.embedding import Embeddings
from membench_assets.systems.base import RecallSettings, Services
from membench_assets.systems.dense import DenseIndex
from membench_assets.systems.embedding import EmbeddingIngest
from membench_assets.systems.keywords import KeywordIndex, Scores, stems
from membench_assets.systems.ranking import Picker, best_first
from membench_assets.systems.search import SearchMemory, SearchSystem, searched_text
from membench_assets.types import Item, Passage, Query


class HybridRecall(RecallSettings):
    keyword_weight: float = Field(0.5, ge=0, le=1)
    neighbour_weight: NonNegativeFloat = 0.5


def _standardized(scores: Scores) -> Scores:
    return (scores - scores.mean()) / (scores.std() or 1) if len(scores) else scores


class _Memory(SearchMemory[HybridRecall]):
    def __init__(self, settings: HybridRecall, embeddings: Embeddings) -> None:
        super().__init__(settings)
        self._embeddings = embeddings

    def ingest(self, items: Sequence[Item]) -> None:
        self._hold(items, KeywordIndex.build(stems(searched_text(item) for item in items)))

    def save(self, folder: Path) -> None:
        self._keywords.save(folder)

    def load(self, folder: Path, items: Sequence[Item]) -> None:
        self._hold(items, KeywordIndex.load(folder))

    def _hold(self, items: Sequence[Item], keywords: KeywordIndex) -> None:
        self._keywords = keywords
        self._dense = DenseIndex(self._embeddings, [searched_text(item) for item in items])
        self._follows = np.diff([item.session for item in items]) == 0
        self._picker = Picker(items)

    def expect(self, questions: Sequence[Query]) -> None:
        self._dense.expect(questions)

    def search(self, question: Query, trials: Sequence[HybridRecall]) -> list[Sequence[Passage]]:
        keywords = _standardized(self._keywords.scores(stems([question])[0]))
        meaning = _standardized(self._dense.cosines(question))
        recalls = []
        for settings in trials:
            scores = settings.keyword_weight * keywords + (1 - settings.keyword_weight) * meaning
            scores[1:] += settings.neighbour_weight * self._follows * scores[:-1]
            recalls.append(self._picker.pick(best_first(scores), settings))
        return recalls


class Hybrid(SearchSystem):
    ingest: EmbeddingIngest = EmbeddingIngest()
    recall: HybridRecall = HybridRecall()

    def open(self, services: Services) -> _Memory:
        return _Memory(self.recall, Embeddings(self.ingest.embedder, services.workspace, services.calls))
