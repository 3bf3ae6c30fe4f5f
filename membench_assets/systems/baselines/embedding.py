"""`embedding`: the plain vector baseline."""

from collections.abc import Sequence
from pathlib import Path
from types import MappingProxyType

import numpy as np
from pydantic import Field

from membench_assets.llm.embedding import Embeddings
from membench_assets.systems.base import EVERY_FEATURE, RecallSettings, Services
from membench_assets.systems.retrieval.dense import DenseIndex, DenseSystem
from membench_assets.systems.retrieval.incremental import IncrementalMemory
from membench_assets.systems.retrieval.keywords import Positions
from membench_assets.systems.retrieval.ranking import Picker, best_first
from membench_assets.systems.retrieval.search import searched_text
from membench_assets.types import Item, Passage, Query


class EmbeddingRecall(RecallSettings):
    # Position runs from 0 for the first item to 1 for the last.
    recency_weight: float = Field(default=0.0, ge=0, le=1)  #: the share of the score that is position, not cosine


class _EmbeddingMemory(IncrementalMemory[EmbeddingRecall]):
    def __init__(self, settings: EmbeddingRecall, embeddings: Embeddings) -> None:
        super().__init__(settings)
        self._embeddings = embeddings

    def clear(self) -> None:
        self._dense, self._picker = DenseIndex(self._embeddings, ()), Picker(())

    def index(self, items: Sequence[Item]) -> None:
        self._dense.add([searched_text(item) for item in items])
        self._picker.add(items)

    def save(self, folder: Path) -> None:
        super().save(folder)
        self._picker.save(folder)

    def load(self, folder: Path, items: Sequence[Item]) -> None:
        super().load(folder, items)
        self._dense = DenseIndex(self._embeddings, [searched_text(item) for item in items])
        self._picker = Picker.load(folder, items)

    def expect(self, questions: Sequence[Query]) -> None:
        self._dense.expect(questions)

    def search_among(
        self, visible: Positions, question: Query, trials: Sequence[EmbeddingRecall]
    ) -> list[Sequence[Passage]]:
        cosines = self._dense.cosines(question)[visible]
        recency = np.linspace(0, 1, len(cosines))
        weights = {settings.recency_weight for settings in trials}
        rankings = {weight: visible[best_first((1 - weight) * cosines + weight * recency)] for weight in weights}
        return [self._picker.pick(rankings[settings.recency_weight], settings) for settings in trials]


class Embedding(DenseSystem):
    """The items nearest to the question by cosine, optionally blended with how recent they are."""

    FEATURES = EVERY_FEATURE
    GRID = MappingProxyType({"recency_weight": (0, 0.05, 0.1, 0.2)})

    recall: EmbeddingRecall = EmbeddingRecall()
    incremental: bool = True

    def open(self, services: Services) -> _EmbeddingMemory:
        return _EmbeddingMemory(self.recall, self.embeddings(services))
