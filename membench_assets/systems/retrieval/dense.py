"""Search by meaning: the cosine between a question and each text."""

from collections.abc import Sequence

import numpy as np

from membench_assets.llm import Estimate
from membench_assets.llm.embedding import MINILM, Embedder, Embeddings
from membench_assets.store.vectors import Vectors
from membench_assets.systems.base import IngestSettings, Services
from membench_assets.systems.retrieval.keywords import Scores
from membench_assets.systems.retrieval.search import SearchSystem, searched_text
from membench_assets.types import Item, Query


class DenseIngest(IngestSettings):
    embedder: Embedder = MINILM  #: makes the vectors

    def pieces(self, item: Item) -> list[str]:
        """The texts that are embedded for an item."""
        return [searched_text(item)]

    def texts(self, items: Sequence[Item]) -> list[str]:
        return [text for item in items for text in self.pieces(item)]


class DenseSystem(SearchSystem):
    """A system that embeds. Only a served embedder makes calls for a plan to count."""

    ingest: DenseIngest = DenseIngest()

    def embeddings(self, services: Services) -> Embeddings:
        return services.embeddings(self.ingest.embedder)

    def asks_models(self) -> bool:
        return self.ingest.embedder is not None and self.ingest.embedder.served

    def ingest_estimate(self, services: Services, history: Sequence[Item]) -> Estimate:
        return self.embeddings(services).estimate(self.ingest.texts(history)) if self.asks_models() else Estimate()

    def recall_estimate(self, services: Services, questions: Sequence[Query]) -> Estimate:
        return self.embeddings(services).estimate(questions, query=True) if self.asks_models() else Estimate()


class DenseIndex:
    """The vectors of some texts. It needs no saving, since the cache keeps vectors by text."""

    def __init__(self, embeddings: Embeddings, texts: Sequence[str]) -> None:
        self._embeddings = embeddings
        self.vectors = embeddings.documents(texts)
        self._questions: dict[str, Vectors] = {}

    def add(self, texts: Sequence[str]) -> None:
        if texts:
            new = self._embeddings.documents(texts)
            self.vectors = np.concatenate([self.vectors, new]) if len(self.vectors) else new

    def expect(self, questions: Sequence[str]) -> None:
        if len(self.vectors):
            self._questions = dict(zip(questions, self._embeddings.queries(questions), strict=True))

    def vector(self, question: str) -> Vectors:
        return self._questions[question] if question in self._questions else self._embeddings.queries([question])[0]

    def cosines(self, question: str) -> Scores:
        return (self.vectors @ self.vector(question)).astype(float) if len(self.vectors) else np.zeros(0)
