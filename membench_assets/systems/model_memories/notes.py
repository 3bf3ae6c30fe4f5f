"""What the systems that write notes with a model have in common."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from itertools import chain, zip_longest
from typing import Any, TypeVar

import numpy as np
from pydantic import PositiveInt

from membench_assets.llm.embedding import MINILM, Embedder, Embeddings
from membench_assets.systems.base import IngestSettings, RecallSettings
from membench_assets.systems.context import Context, spell_date
from membench_assets.systems.model_memories.asking import Model
from membench_assets.systems.model_memories.blocks import in_utc
from membench_assets.types import Passage

T = TypeVar("T")

_TOKENS_OF_A_SHORT_NOTE = 15
_NOTES_WITHOUT_LIMITS = 20


class NoteIngest(IngestSettings):
    model: Model  #: writes the memory
    embedder: Embedder = MINILM  #: makes the vectors


class NoteRecall(RecallSettings):
    budget_tokens: PositiveInt | None = 3500

    def wanted(self, budget: int | None) -> int:
        """How many notes to ask a search for: `k`, or else enough to fill the budget."""
        return self.k or (budget // _TOKENS_OF_A_SHORT_NOTE + 1 if budget else _NOTES_WITHOUT_LIMITS)

    def fit(self, ranked: Sequence[Passage], budget: int | None) -> list[Passage]:
        """The notes that the harness would keep, for a system that then puts them in another order."""
        return Context(()).fit(ranked[: self.wanted(budget)], budget)[0]


class NoteIndex:
    """Ranks notes by the cosine of their vectors with a query's."""

    def __init__(self, notes: Sequence[Passage], embeddings: Embeddings) -> None:
        self.notes = notes
        self._embeddings = embeddings
        self._vectors = embeddings.documents([note.text or "" for note in notes])

    def add(self, notes: Sequence[Passage]) -> None:
        if notes:
            vectors = self._embeddings.documents([note.text or "" for note in notes])
            self._vectors = np.concatenate([self._vectors, vectors]) if self.notes else vectors
            self.notes = [*self.notes, *notes]

    def nearest(self, queries: Sequence[str]) -> list[int]:
        """The position of every note, by its cosine with whichever query is closest to it."""
        if not self.notes or not queries:
            return []
        cosines = (self._vectors @ self._embeddings.queries(queries).T).max(axis=1).round(5)
        positions: list[int] = (-cosines).argsort(kind="stable").tolist()
        return positions


def oldest_first(notes: Iterable[Passage]) -> list[Passage]:
    return sorted(notes, key=lambda note: (in_utc(note.date or datetime.min.replace(tzinfo=UTC)), note.sources))


def interleave(rankings: Iterable[Iterable[T]]) -> list[T]:
    """Each ranking's first, then each one's second, and so on, without repeats."""
    rounds = chain.from_iterable(zip_longest(*rankings))
    return list(dict.fromkeys(entry for entry in rounds if entry is not None))


def graph_fact(fact: str, since: datetime | None, until: datetime | None, sources: Iterable[int]) -> Passage:
    """An edge of a temporal graph, with the time for which it held."""
    ended = f" (no longer so from {spell_date(until)})" if until else ""
    return Passage(text=fact + ended, sources=tuple(sorted(set(sources))), date=since)


def facts_and_entities(facts: Sequence[Passage], nodes: Iterable[Any]) -> list[Passage]:
    """Two of a graph's facts, then one entity's summary, and so on."""
    summaries = [Passage(text=f"{node.name}: {node.summary}") for node in nodes if node.summary]
    return interleave([facts[::2], facts[1::2], summaries])
