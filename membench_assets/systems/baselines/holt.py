"""`holt`: the recall recipe that Holt publishes for its benchmark runs, with its defaults."""

import re
from collections.abc import Sequence
from pathlib import Path
from types import MappingProxyType

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from membench_assets.llm.embedding import MINILM, Embedder, Embeddings
from membench_assets.systems.base import EVERY_FEATURE, RecallSettings, Services
from membench_assets.systems.retrieval.dense import DenseIndex, DenseIngest, DenseSystem
from membench_assets.systems.retrieval.incremental import IncrementalMemory
from membench_assets.systems.retrieval.keywords import KeywordIndex, Positions, Scores
from membench_assets.systems.retrieval.ranking import best_first
from membench_assets.systems.retrieval.search import searched_text
from membench_assets.types import Item, Passage, Query

_TOKEN = re.compile(r"[a-z0-9]+")
_EMBEDDED_CHARS = 4000
_MIN_SCORE = 0.3
_MIN_KEYWORD_SCORE = 0.1  # with no embedder


class HoltIngest(DenseIngest):
    #: `null` runs on BM25 alone
    embedder: Embedder | None = MINILM  # type: ignore[assignment]

    def pieces(self, item: Item) -> list[str]:
        return [searched_text(item)[:_EMBEDDED_CHARS]]


class HoltRecall(RecallSettings):
    k: PositiveInt = 32  #: hits. Neighbours come on top
    neighbours: NonNegativeInt = 1  #: on each side of a hit, in its session
    hit_chars: PositiveInt = 2000  #: longer turns are cut, and then are not recalled evidence
    neighbour_chars: PositiveInt = 250  #: longer turns are cut, and then are not recalled evidence
    budget_chars: PositiveInt = 24_000  #: applies before `budget_tokens`
    user_boost: PositiveFloat = 1.15  #: multiplies the scores of the user's turns
    keyword_weight: float = Field(default=0.25, ge=0, le=1)  #: BM25's share. The cosine has the rest

    @property
    def passage_limit(self) -> None:
        """No limit, since `k` counts only the hits and not their neighbours."""


class _HoltMemory(IncrementalMemory[HoltRecall]):
    def __init__(self, system: "Holt", embeddings: Embeddings | None) -> None:
        super().__init__(system.recall)
        self._texts = system.ingest.texts
        self._embeddings = embeddings

    def clear(self) -> None:
        self._keywords = KeywordIndex.build(())
        self._dense = self._embeddings and DenseIndex(self._embeddings, ())
        self._lengths: list[int] = []
        self._from_user = np.zeros(0, bool)

    def index(self, items: Sequence[Item]) -> None:
        self._keywords = self._keywords.extended([_TOKEN.findall(searched_text(item).lower()) for item in items])
        self._note(items)

    def save(self, folder: Path) -> None:
        super().save(folder)
        self._keywords.save(folder)

    def load(self, folder: Path, items: Sequence[Item]) -> None:
        super().load(folder, items)
        self.clear()
        self._keywords = KeywordIndex.load(folder)
        self._note(items)

    def _note(self, items: Sequence[Item]) -> None:
        """Add to all that is not saved."""
        if self._dense:
            self._dense.add(self._texts(items))
        self._lengths += [len(searched_text(item)) for item in items]
        self._from_user = np.append(self._from_user, np.array([item.role == "user" for item in items], bool))

    def expect(self, questions: Sequence[Query]) -> None:
        if self._dense:
            self._dense.expect(questions)

    def search_among(
        self, visible: Positions, question: Query, trials: Sequence[HoltRecall]
    ) -> list[Sequence[Passage]]:
        words = (token for token in _TOKEN.findall(question.lower()) if len(token) > 2)
        keywords = self._keywords.among(visible).scores(words)
        keywords /= keywords.max(initial=0) or 1
        cosines = self._dense.cosines(question)[visible] if self._dense else None
        return [self._fill(visible, self._hits(visible, keywords, cosines, one), one) for one in trials]

    def _hits(self, visible: Positions, keywords: Scores, cosines: Scores | None, settings: HoltRecall) -> Positions:
        """As places among the visible items."""
        if cosines is None:
            scores, least = keywords, _MIN_KEYWORD_SCORE
        else:
            scores, least = settings.keyword_weight * keywords + (1 - settings.keyword_weight) * cosines, _MIN_SCORE
        kept = np.flatnonzero(scores > least)
        boosted = scores[kept] * np.where(self._from_user[visible[kept]], settings.user_boost, 1)
        return kept[best_first(boosted)[: settings.k]]

    def _fill(self, visible: Positions, places: Positions, settings: HoltRecall) -> list[Passage]:
        """Hits by rank, then neighbours in stored order. A row that does not fit is skipped, unless it is first."""
        items, reach, hits = self.held.items, settings.neighbours, visible[places].tolist()
        neighbours = {
            near
            for hit, place in zip(hits, places.tolist(), strict=True)
            for near in visible[max(0, place - reach) : place + reach + 1].tolist()
            if items[near].session == items[hit].session
        }.difference(hits)
        passages: list[Passage] = []
        room = settings.budget_chars
        for rows, most in ((hits, settings.hit_chars), (sorted(neighbours), settings.neighbour_chars)):
            for row in rows:
                length = self._lengths[row]
                if min(length, most) <= room or not passages:
                    room -= min(length, most)
                    end = max(0, len(items[row].text) - (length - most))  # the speaker's name counts in the length
                    passages.append(Passage(row) if length <= most else Passage(row, (0, end)))
        return passages


class Holt(DenseSystem):
    """Cosine blended with BM25, a boost for the user's turns, and shortened neighbours, within a character budget."""

    FEATURES = EVERY_FEATURE
    GRID = MappingProxyType(  # the 96 settings that its authors searched
        {
            "k": (16, 24, 32, 48),
            "neighbours": (0, 1),
            "neighbour_chars": (2000, 600, 250),
            "user_boost": (1, 1.15),
            "budget_chars": (24_000, 32_000),
        }
    )

    ingest: HoltIngest = HoltIngest()
    recall: HoltRecall = HoltRecall()
    incremental: bool = True

    def open(self, services: Services) -> _HoltMemory:
        return _HoltMemory(self, self.embeddings(services) if self.ingest.embedder else None)
