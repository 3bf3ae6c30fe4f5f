"""Search by meaning: the cosine between a question and each text."""

from collections.abc import Sequence

import numpy as np

from membench_assets.llm.embedding import Embeddings
from membench_assets.store.vectors import Vectors
from membench_assets.systems.keywords import Scores


class DenseIndex:
    """Nothing needs saving: the vectors are in the cache, by text."""

    def __init__(self, embeddings: Embeddings, texts: Sequence[str]) -> None:
        self._embeddings = embeddings
        self.vectors = embeddings.documents(texts)
        self._questions: dict[str, Vectors] = {}

    def expect(self, questions: Sequence[str]) -> None:
        if len(self.vectors):
            self._questions = dict(zip(questions, self._embeddings.queries(questions), strict=True))

    def vector(self, question: str) -> Vectors:
        return self._questions[question] if question in self._questions else self._embeddings.queries([question])[0]

    def cosines(self, question: str) -> Scores:
        return (self.vectors @ self.vector(question)).astype(float) if len(self.vectors) else np.zeros(0)
