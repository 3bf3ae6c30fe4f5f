"""Search by the meanings of single words. A history has far fewer distinct words than tokens, so little is embedded."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from membench_assets.store.vectors import Vectors
from membench_assets.systems.retrieval.keywords import KeywordIndex, Scores
from membench_assets.systems.retrieval.words import content_words

_UNRELATED = 0.35  # the cosine, about the vocabulary's mean, up to which two words do not match at all


def embedded_words(text: str) -> list[str]:
    """Numbers and codes have no meaning of their own, and keywords find them."""
    return [word for word in content_words(text) if word.isalpha()]


def rarity(holding: Scores, texts: int) -> Scores:
    weights: Scores = np.log1p((texts - holding + 0.5) / (holding + 0.5))
    return weights


def postings(index: KeywordIndex) -> sparse.csr_array:
    """How often each text holds each term: a row for each term."""
    return sparse.csr_array(
        (index.repeats.astype(float), index.texts, index.starts), (len(index.terms), len(index.lengths))
    )


def term_weights(index: KeywordIndex) -> sparse.csr_array:
    """A row of TF-IDF for each text, of unit length."""
    counts, holding = postings(index), np.diff(index.starts)
    weights = (1 + np.log(counts.data)) * np.repeat(rarity(holding, int(np.count_nonzero(index.lengths))), holding)
    norms = np.sqrt(np.bincount(index.texts, weights**2, len(index.lengths)))
    return sparse.csr_array((weights / norms[index.texts], index.texts, index.starts), counts.shape).T.tocsr()


def standardised(values: Scores) -> Scores:
    scores: Scores = (values - values.mean()) / max(values.std(), 1e-3) if len(values) else values
    return scores


class Vocabulary:
    """The words of some items. `vectors` has a row for each term of `index`. One that no item holds is ignored."""

    def __init__(self, index: KeywordIndex, vectors: Vectors) -> None:
        held = np.flatnonzero(np.diff(index.starts))
        self.owners = np.flatnonzero(index.lengths)  # the items that have a word
        self._counts, self._weights = postings(index)[held], term_weights(index)[self.owners][:, held]
        self._vectors = vectors[held]
        self._mean = (
            self._vectors.mean(axis=0, dtype=float).astype(np.float32) if len(held) else np.zeros(0, np.float32)
        )
        self._spreads = np.linalg.norm(self._vectors - self._mean, axis=1)

    def __len__(self) -> int:
        return len(self._vectors)

    def closeness(self, question: Vectors) -> Scores:
        """For each of `owners`, how near its words are to the question's vector."""
        scores: Scores = self._weights @ standardised((self._vectors @ question).astype(float))
        return scores

    def counts_of_similar(self, words: Sequence[Vectors]) -> Scores:
        """For each word, a row of how often each item holds one like it. A word counts less the further it is."""
        centred = np.array(words) - self._mean
        lengths = np.outer(np.linalg.norm(centred, axis=1), self._spreads)
        cosines = (centred @ self._vectors.T - (centred @ self._mean)[:, None]) / np.maximum(lengths, 1e-6)
        matches = ((cosines.astype(float) - _UNRELATED) / (1 - _UNRELATED)).clip(0, 1) ** 2
        counts: Scores = (sparse.csr_array(matches) @ self._counts).toarray()
        return counts
