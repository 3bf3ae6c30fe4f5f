"""The settings and the memory of `hybrid2`."""

from collections.abc import Sequence
from types import MappingProxyType
from typing import Any

import numpy as np
from pydantic import NonNegativeFloat

from membench_assets.config import Workspace
from membench_assets.llm import Estimate
from membench_assets.llm.embedding import Embeddings
from membench_assets.store.files import fingerprint
from membench_assets.store.vectors import Vectors
from membench_assets.systems.base import EVERY_FEATURE, RecallSettings, Services
from membench_assets.systems.baselines.hybrid import ConversationMemory
from membench_assets.systems.baselines.hybrid2.network import fitted
from membench_assets.systems.baselines.hybrid2.signals import Visible, news, table
from membench_assets.systems.baselines.hybrid2.vocabulary import Vocabulary, embedded_words
from membench_assets.systems.retrieval.dense import DenseIngest, DenseSystem
from membench_assets.systems.retrieval.keywords import KeywordIndex, Positions, Scores
from membench_assets.systems.retrieval.ranking import best_first
from membench_assets.systems.retrieval.search import searched_text
from membench_assets.types import Item, Passage, Query

_HEADING_TOKENS = 8  # about what the date above an item takes


class Hybrid2Ingest(DenseIngest):
    def pieces(self, item: Item) -> list[str]:
        """Its words. An assistant's turn has none, and takes the meaning of the turn that it answers."""
        return [] if item.role == "assistant" else embedded_words(searched_text(item, speaker=False))


class Hybrid2Recall(RecallSettings):
    #: at 1, a budget is filled by the chance of evidence per token. Ignored with `k`
    length_penalty: NonNegativeFloat = 1

    def ranking(self, scores: Scores, tokens: Scores) -> Positions:
        """Tokens cost nothing unless a budget is being filled."""
        fills = self.budget_tokens and not self.k
        return best_first(scores - self.length_penalty * np.log(tokens + _HEADING_TOKENS) if fills else scores)


class Hybrid2Memory(ConversationMemory[Hybrid2Recall]):
    def __init__(self, system: "Hybrid2", embeddings: Embeddings) -> None:
        super().__init__(system.recall, embeddings)
        self._pieces = system.ingest.pieces

    def clear(self) -> None:
        super().clear()
        self._words, self._news = KeywordIndex.build(()), np.zeros((0, 3))
        self._asked: dict[str, Vectors] = {}  # of questions' words
        self._seen: tuple[Positions, Visible] | None = None

    def _note(self, items: Sequence[Item]) -> None:
        known = len(self._words.terms)
        self._words = self._words.extended(list(map(self._pieces, items)))
        self._dense.add(list(self._words.terms)[known:])
        self._news = np.vstack([self._news, *map(news, items)])
        super()._note(items)

    def expect(self, questions: Sequence[Query]) -> None:
        super().expect(questions)
        if self._words.terms:
            self._word_vectors([word for question in questions for word in embedded_words(question)])

    def search_among(
        self, visible: Positions, question: Query, trials: Sequence[Hybrid2Recall]
    ) -> list[Sequence[Passage]]:
        network, tokens = fitted(), self._picker.tokens[visible].astype(float)
        scores = network.scores(table(self.signals(visible, question), list(network.direct)))
        return [self._picker.pick(visible[settings.ranking(scores, tokens)], settings) for settings in trials]

    def signals(self, visible: Positions, question: Query) -> dict[str, Scores]:
        seen = self._visible(visible)
        if not len(seen.vocabulary):
            return seen.signals(question, None, {})
        topic = seen.conversation.speakers.topic(question)
        return seen.signals(question, self._dense.vector(topic), self._word_vectors(embedded_words(topic)))

    def _word_vectors(self, words: Sequence[str]) -> dict[str, Vectors]:
        new = [word for word in dict.fromkeys(words) if word not in self._asked]
        self._asked.update(zip(new, self._embeddings.documents(new), strict=True))
        return {word: self._asked[word] for word in words}

    def _visible(self, visible: Positions) -> Visible:
        if not (self._seen and np.array_equal(self._seen[0], visible)):
            vocabulary = Vocabulary(self._words.among(visible), self._dense.vectors)
            parts = self._outline.among(visible), self._keywords.among(visible), vocabulary
            self._seen = visible, Visible(*parts, self._picker.tokens[visible].astype(float), self._news[visible])
        return self._seen[1]


class Hybrid2(DenseSystem):
    """Of the systems that ask no language model, the one that recalls the most evidence for its tokens."""

    FEATURES = EVERY_FEATURE
    GRID = MappingProxyType({"length_penalty": (0.5, 1, 1.5)})
    LIBRARIES = (*DenseSystem.LIBRARIES, "scipy")

    ingest: Hybrid2Ingest = Hybrid2Ingest()
    recall: Hybrid2Recall = Hybrid2Recall()
    incremental: bool = True

    def open(self, services: Services) -> Hybrid2Memory:
        return Hybrid2Memory(self, self.embeddings(services))

    def code(self, workspace: Workspace) -> dict[str, Any]:
        return {**super().code(workspace), "weights": fingerprint(fitted())[:16]}

    def recall_estimate(self, services: Services, questions: Sequence[Query]) -> Estimate:
        words = [word for question in questions for word in embedded_words(question)]
        return super().recall_estimate(services, questions) + self.embeddings(services).estimate(words)
