"""`rlm`: context-bench's multi-strategy baseline. It joins several lookups end to end, and asks no model."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from types import MappingProxyType

import numpy as np
from pydantic import NonNegativeInt, PositiveInt

from membench_assets.llm.embedding import Embeddings
from membench_assets.systems.base import EVERY_FEATURE, RecallSettings, Services
from membench_assets.systems.baselines.rlm_store import RlmStore
from membench_assets.systems.retrieval.dense import DenseIndex, DenseSystem
from membench_assets.systems.retrieval.incremental import IncrementalMemory
from membench_assets.systems.retrieval.keywords import Positions
from membench_assets.systems.retrieval.outline import Outline
from membench_assets.systems.retrieval.ranking import DECIMALS
from membench_assets.systems.retrieval.search import searched_text
from membench_assets.systems.retrieval.words import content_words
from membench_assets.types import Item, Passage, Query

_KEYWORDS = 8
_SHORTEST_KEYWORD = 3
_DEFAULT_CHARS = 15_000  # where neither `k` nor `budget_tokens` is set
_CAPITALISED = re.compile(r"\b[A-Z][a-z]+(?: [A-Z][a-z]+)*\b")


class RlmRecall(RecallSettings):
    vector_hits: PositiveInt = 20  #: the nearest vectors
    keyword_hits: NonNegativeInt = 30  #: items with any of the question's first eight keywords
    # An entity is a name of two or more words.
    entity_hits: NonNegativeInt = 10  #: items for each capitalised phrase in the question
    speaker_hits: NonNegativeInt = 20  #: items of each speaker whom the question names
    # Neighbours are taken across sessions too.
    neighbours: NonNegativeInt = 2  #: on each side of keyword, entity and speaker hits


class _RlmMemory(IncrementalMemory[RlmRecall]):
    def __init__(self, settings: RlmRecall, embeddings: Embeddings) -> None:
        super().__init__(settings)
        self._embeddings = embeddings
        self._store = RlmStore()

    def clear(self) -> None:
        self._dense, self._outline = DenseIndex(self._embeddings, ()), Outline.of(())
        self._store.fill((), self._dense.vectors)
        self._visible: Positions = np.zeros(0, np.intp)

    def index(self, items: Sequence[Item]) -> None:
        self._dense.add([searched_text(item) for item in items])
        self._store.add(items)
        self._outline = self._outline.extended(items)

    def load(self, folder: Path, items: Sequence[Item]) -> None:
        """The vectors are cached, and the tables are quick to make again."""
        super().load(folder, items)
        self.clear()
        self.index(items)

    def expect(self, questions: Sequence[Query]) -> None:
        self._dense.expect(questions)

    def close(self) -> None:
        self._store.close()

    def search_among(self, visible: Positions, question: Query, trials: Sequence[RlmRecall]) -> list[Sequence[Passage]]:
        store = self._store
        if not np.array_equal(visible, self._visible):
            store.narrow(visible, self._dense.vectors[visible])
            self._visible, self._declarations = visible, store.declarations()
            self._speakers = self._outline.among(visible).speakers()
        words = tuple(word for word in dict.fromkeys(content_words(question)) if len(word) >= _SHORTEST_KEYWORD)
        # A lookup runs once for each limit among the trials.
        nearest = cache(lambda limit: self._nearest(question, limit))
        containing, tagged, spoken_by = cache(store.containing), cache(store.tagged), cache(store.spoken_by)
        phrases, speakers = _CAPITALISED.findall(question), self._speakers.named(question)
        recalls: list[Sequence[Passage]] = []
        for settings in trials:
            found = [*containing(words[:_KEYWORDS], settings.keyword_hits)]
            found += [item for phrase in phrases for item in tagged(phrase, settings.entity_hits)]
            spoken = [item for speaker in speakers for item in spoken_by(speaker, settings.speaker_hits)]
            around = [near for item in found + spoken for near in self._around(item, settings.neighbours)]
            ranked = [*nearest(settings.vector_hits), *found, *self._declarations, *spoken, *around]
            recalls.append(self._limited(list(dict.fromkeys(ranked)), settings))
        return recalls

    def _nearest(self, question: str, limit: int) -> list[int]:
        found = self._store.nearest(self._dense.vector(question), limit)
        return [item for _, item in sorted((round(distance, DECIMALS), item) for item, distance in found)]

    def _around(self, item: int, reach: int) -> list[int]:
        place = int(self._visible.searchsorted(item))
        around: list[int] = self._visible[max(0, place - reach) : place + reach + 1].tolist()
        return around

    def _limited(self, ranked: list[int], settings: RlmRecall) -> list[Passage]:
        if settings.k or settings.budget_tokens:
            return [Passage(item) for item in ranked]
        passages, room = [], _DEFAULT_CHARS
        for item in ranked:
            length = len(self.held.items[item].text)
            passages.append(Passage(item) if length <= room else Passage(item, (0, room)))
            if (room := room - length) <= 0:
                break
        return passages


class Rlm(DenseSystem):
    """Nearest vectors, then keywords, entities, declarations, speakers and neighbours, with no fusion of scores."""

    FEATURES = EVERY_FEATURE
    GRID = MappingProxyType({"vector_hits": (10, 20, 40), "keyword_hits": (10, 30), "neighbours": (0, 2)})

    recall: RlmRecall = RlmRecall()
    incremental: bool = True

    def open(self, services: Services) -> _RlmMemory:
        return _RlmMemory(self.recall, self.embeddings(services))
