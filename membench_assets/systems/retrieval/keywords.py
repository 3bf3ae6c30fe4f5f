"""Keyword search: an inverted index, and BM25 over it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from Stemmer import Stemmer

from membench_assets.systems.retrieval.words import content_words

Scores = NDArray[np.float64]
Positions = NDArray[np.intp]

K1 = 1.2
B = 0.75


def stems(texts: Iterable[str]) -> list[list[str]]:
    """The stems of each text's content words."""
    stemmer = Stemmer("english", 100_000)  # not safe to share between threads
    return [stemmer.stemWords(content_words(text)) for text in texts]


def bm25(counts: Scores, lengths: Scores) -> Scores:
    """What each term adds to each text's score, given a row of counts for each term."""
    holding = np.count_nonzero(counts, axis=1)[:, None]
    rarity = np.log1p((len(lengths) - holding + 0.5) / (holding + 0.5))
    norm = K1 * (1 - B + B * lengths / (lengths.mean() if lengths.any() else 1))
    scores: Scores = rarity * counts * (K1 + 1) / (counts + norm)
    return scores


@dataclass(frozen=True)
class KeywordIndex:
    """For the term numbered n, `texts[starts[n]:starts[n + 1]]` hold it, `repeats` times each."""

    terms: dict[str, int]
    starts: NDArray[np.int32]
    texts: NDArray[np.int32]
    repeats: NDArray[np.int32]
    lengths: Scores

    @classmethod
    def build(cls, texts: Sequence[Sequence[str]]) -> Self:
        terms: dict[str, int] = {}
        numbers = np.array([terms.setdefault(term, len(terms)) for text in texts for term in text], np.int64)
        lengths = np.array([len(text) for text in texts], np.int64)
        size = max(len(texts), 1)
        pairs, repeats = np.unique(numbers * size + np.repeat(np.arange(len(texts)), lengths), return_counts=True)
        starts = np.searchsorted(pairs // size, np.arange(len(terms) + 1))
        compact = [part.astype(np.int32) for part in (starts, pairs % size, repeats)]
        return cls(terms, compact[0], compact[1], compact[2], lengths.astype(float))

    def extended(self, texts: Sequence[Sequence[str]]) -> Self:
        """The index with further texts, whose postings go behind those of the same term."""
        new = self.build(texts)
        if not len(self.lengths):
            return new
        terms = self.terms.copy()
        numbers = np.array([terms.setdefault(term, len(terms)) for term in new.terms], np.intp)
        owners = np.repeat(numbers, np.diff(new.starts))
        order = np.argsort(owners, kind="stable")
        starts = np.pad(self.starts, (0, len(terms) - len(self.terms)), "edge")
        places = starts[owners[order] + 1]
        starts[1:] += np.bincount(owners, minlength=len(terms)).cumsum(dtype=np.int32)
        held = np.insert(self.texts, places, new.texts[order] + len(self.lengths))
        repeats = np.insert(self.repeats, places, new.repeats[order])
        return type(self)(terms, starts, held, repeats, np.append(self.lengths, new.lengths))

    def among(self, chosen: Positions) -> Self:
        """The index of these texts alone, numbered from 0, so that the others sway no score."""
        if len(chosen) == len(self.lengths):
            return self
        numbers = np.full(len(self.lengths), -1, np.int32)
        numbers[chosen] = np.arange(len(chosen))
        kept = np.flatnonzero((held := numbers[self.texts]) >= 0)
        starts = np.searchsorted(kept, self.starts).astype(np.int32)
        return type(self)(self.terms, starts, held[kept], self.repeats[kept], self.lengths[chosen])

    def counts(self, terms: Iterable[str]) -> Scores:
        """How often each text holds each distinct term: a row for each term that some text holds."""
        numbers = [self.terms[term] for term in dict.fromkeys(terms) if term in self.terms]
        counts = np.zeros((len(numbers), len(self.lengths)))
        for row, number in enumerate(numbers):
            postings = slice(self.starts[number], self.starts[number + 1])
            counts[row, self.texts[postings]] = self.repeats[postings]
        return counts

    def scores(self, terms: Iterable[str]) -> Scores:
        scores: Scores = bm25(self.counts(terms), self.lengths).sum(axis=0)
        return scores

    def save(self, folder: Path) -> None:
        terms = np.frombuffer(" ".join(self.terms).encode(), np.uint8)
        np.savez_compressed(folder / "keywords.npz", terms, self.starts, self.texts, self.repeats, self.lengths)

    @classmethod
    def load(cls, folder: Path) -> Self:
        with np.load(folder / "keywords.npz") as stored:
            terms, *arrays = stored.values()
        return cls({term: number for number, term in enumerate(terms.tobytes().decode().split())}, *arrays)
