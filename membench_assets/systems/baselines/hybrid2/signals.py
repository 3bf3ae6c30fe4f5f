"""The signals that `hybrid2` weighs: for one question, an array for each signal with a value for each item."""

import re
from collections.abc import Mapping, Sequence
from itertools import chain

import numpy as np

from membench_assets.store.vectors import Vectors
from membench_assets.systems.baselines.hybrid import HybridRecall, hybrid_scores
from membench_assets.systems.baselines.hybrid2.vocabulary import Vocabulary, rarity, standardised, term_weights
from membench_assets.systems.retrieval.hybrid_signals import Conversation
from membench_assets.systems.retrieval.keywords import K1, B, KeywordIndex, Scores, stems
from membench_assets.systems.retrieval.outline import Outline
from membench_assets.systems.retrieval.ranking import best_first
from membench_assets.systems.retrieval.words import content_words
from membench_assets.types import Item, Query

_OF_FIRST_HOP = ("keywords", "speaker", "date", "unasked_assistant", "meaning")
# The signals that each idea adds to the first hop's, which an ablation leaves out together.
IDEAS = {
    "similar words": ("similar", "similar_near", "similar_far"),
    "second hop": ("linked", "same_days", "beside", "vagueness"),
    "new words": ("new_words",),
    "news": ("tells_when", "tells_of_self", "tells_number"),
}
NAMES = ("first_hop", *_OF_FIRST_HOP, "meaning_before", "opening", "length", "assistant", *chain(*IDEAS.values()))

_FIRST_HOP = HybridRecall()
_NEAR, _FAR = 100, 600  # tokens on each side
_LINKS, _HITS = 10, 50  # of the first hop's best, from which the second starts
_FADE_DAYS, _FADE_ITEMS = 3, 3
_TIMES = r"\b(?:yesterday|today|tomorrow|ago|recently|last|next|just|days?|weeks?|weekend|months?|years?)\b"
# Each with the count that says all.
_NEWS = ((re.compile(_TIMES), 2), (re.compile(r"\b(?:i|me|my|we|our)\b"), 4), (re.compile(r"\d+"), 1))


def news(item: Item) -> list[float]:
    """How much it tells of a time, of its speaker, and of a number."""
    text = "" if item.role == "assistant" else item.text.lower()
    return [min(len(pattern.findall(text)) / enough, 1) for pattern, enough in _NEWS]


class Visible:
    """The items that a question may see, with all that does not depend on the question."""

    def __init__(
        self, outline: Outline, keywords: KeywordIndex, vocabulary: Vocabulary, tokens: Scores, told: Scores
    ) -> None:
        self.conversation, self.vocabulary = Conversation(outline, keywords), vocabulary
        self._keywords, self._term_weights, rows = keywords, term_weights(keywords), outline.rows
        self._opens = np.diff(rows["session"], prepend=-1) != 0
        sessions = np.cumsum(self._opens)
        self._days = np.where(np.isfinite(rows["day"]), rows["day"], -1e3 * sessions)  # undated, each session is apart
        # The middle of each item, with sessions so far apart that no passage spans two.
        middles = np.cumsum(tokens) - tokens / 2 + 2 * _FAR * sessions
        self._passages = {
            reach: (np.searchsorted(middles, middles - reach), np.searchsorted(middles, middles + reach, "right"))
            for reach in (_NEAR, _FAR)
        }
        first_uses = keywords.texts[keywords.starts[:-1][np.diff(keywords.starts) > 0]]
        new_words = np.log1p(np.bincount(first_uses, minlength=len(rows))) - np.log1p(keywords.lengths) / 2
        self._fixed = {
            "opening": self.conversation.opening,
            "length": np.log(tokens),
            "assistant": rows["assistant"],
            "new_words": standardised(new_words),
            **dict(zip(IDEAS["news"], told.T, strict=True)),
        }

    def signals(self, question: Query, vector: Vectors | None, words: Mapping[str, Vectors]) -> dict[str, Scores]:
        """`vector` is that of the question's topic, and `words` has those of its words."""
        closeness = np.zeros(0) if vector is None else self.vocabulary.closeness(vector)
        first = self.conversation.signals(question, closeness, self.vocabulary.owners)
        scores = hybrid_scores(self.conversation, first, self._fixed["length"], _FIRST_HOP)
        return {
            **self._fixed,
            **{name: getattr(first, name) for name in _OF_FIRST_HOP},
            "meaning_before": np.roll(first.meaning, 1) * ~self._opens,
            **self._similar_words(self.conversation.speakers.topic(question), words),
            **self._second_hop(scores),
        }

    def _similar_words(self, topic: str, vectors: Mapping[str, Vectors]) -> dict[str, Scores]:
        """BM25 in which similar words count too, of each item and of the passages around it."""
        lengths = self._keywords.lengths
        words = {stem: word for word, stem in zip(content_words(topic), stems([topic])[0], strict=True)}
        counts = np.array([self._keywords.counts([stem]).sum(axis=0) for stem in words]).reshape(-1, len(lengths))
        if rows := [row for row, word in enumerate(words.values()) if word in vectors]:
            similar = self.vocabulary.counts_of_similar([vectors[word] for word in words.values() if word in vectors])
            counts[rows] = np.maximum(counts[rows], similar)
        running = np.cumsum(np.insert(np.vstack([counts, lengths]), 0, 0, axis=1), axis=1)
        near, far = ((running[:, end] - running[:, start]).clip(0) for start, end in self._passages.values())
        return {
            "similar": _graded_bm25(counts, lengths),
            "similar_near": _graded_bm25(near[:-1], near[-1]),
            "similar_far": _graded_bm25(far[:-1], far[-1]),
        }

    def _second_hop(self, scores: Scores) -> dict[str, Scores]:
        """How near each item is to the first hop's other hits: in its words, its date and its place."""
        chances = np.exp(scores - scores.max())
        chances /= chances.sum()
        hits = best_first(scores)[:_HITS]
        links = hits[:_LINKS]

        def of_others(nearness: Scores) -> Scores:
            nearness[hits[: nearness.shape[1]], np.arange(nearness.shape[1])] = 0
            return nearness

        shared = of_others(self._term_weights @ self._term_weights[links].toarray().T)
        days = of_others(np.exp(-np.abs(self._days[:, None] - self._days[hits]) / _FADE_DAYS))
        places = of_others(np.exp(-np.abs(np.arange(len(scores))[:, None] - hits) / _FADE_ITEMS))
        return {
            "first_hop": np.log(chances + 1e-4),
            "linked": standardised(np.sqrt((shared * np.sqrt(chances[links] / chances.max())).max(axis=1))),
            "same_days": np.log(days @ chances[hits] + 0.01),
            "beside": np.log(places @ chances[hits] + 0.003),
            "vagueness": np.full(len(scores), -chances @ np.log(chances + 1e-12)),
        }


def table(signals: Mapping[str, Scores], names: Sequence[str] = NAMES) -> Scores:
    """A row for each item."""
    return np.column_stack([signals[name] for name in names]).astype(float)


def _graded_bm25(counts: Scores, lengths: Scores) -> Scores:
    """As a share of the best. A count under 1 is that part of a holder, or every word would seem common."""
    norm = K1 * (1 - B + B * lengths / (lengths.mean() or 1))
    scores = rarity(np.minimum(counts, 1).sum(axis=1), len(lengths)) @ (counts / (counts + norm))
    shares: Scores = scores / (scores.max() or 1)
    return shares
