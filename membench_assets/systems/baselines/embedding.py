"""`embedding`: the plain vector baseline."""

from collections.abc import Sequence
from pathlib import Path
from types import MappingProxyType

import numpy as np
from pydantic import Field

from membench_assets.llm.embedding import Embeddings
from membench_assets.systems.base import RecallSettings, Services
from membench_assets.systems.retrieval.dense import DenseIndex, DenseSystem
from membench_assets.systems.retrieval.ranking import Picker, best_first
from membench_assets.systems.retrieval.search import SearchMemory, searched_text
from membench_assets.types import Item, Passage, Query


class EmbeddingRecall(RecallSettings):
    recency_weight: float = Field(default=0.0, ge=0, le=1)


class _EmbeddingMemory(SearchMemory[EmbeddingRecall]):
    def __init__(self, settings: EmbeddingRecall, embeddings: Embeddings) -> None:
        super().__init__(settings)
        self._embeddings = embeddings

    def ingest(self, items: Sequence[Item]) -> None:
        self._set_up(items, Picker(items))

    def save(self, folder: Path) -> None:
        self._picker.save(folder)

    def load(self, folder: Path, items: Sequence[Item]) -> None:
        self._set_up(items, Picker.load(folder, items))

    def _set_up(self, items: Sequence[Item], picker: Picker) -> None:
        self._dense = DenseIndex(self._embeddings, [searched_text(item) for item in items])
        self._picker = picker

    def expect(self, questions: Sequence[Query]) -> None:
        self._dense.expect(questions)

    def search(self, question: Query, trials: Sequence[EmbeddingRecall]) -> list[Sequence[Passage]]:
        cosines = self._dense.cosines(question)
        recency = np.linspace(0, 1, len(cosines))
        weights = {settings.recency_weight for settings in trials}
        rankings = {weight: best_first((1 - weight) * cosines + weight * recency) for weight in weights}
        return [self._picker.pick(rankings[settings.recency_weight], settings) for settings in trials]


class Embedding(DenseSystem):
    """The items nearest to the question by cosine, optionally blended with how recent they are."""

    GRID = MappingProxyType({"recency_weight": (0, 0.05, 0.1, 0.2)})

    recall: EmbeddingRecall = EmbeddingRecall()

    def open(self, services: Services) -> _EmbeddingMemory:
        return _EmbeddingMemory(self.recall, self.embeddings(services))
