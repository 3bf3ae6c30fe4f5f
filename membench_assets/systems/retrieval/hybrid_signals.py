"""The signals that `hybrid` weighs: for one question, an array for each signal with a value for each item."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from membench_assets.systems.retrieval.keywords import KeywordIndex, Positions, Scores, bm25, stems
from membench_assets.systems.retrieval.outline import Outline
from membench_assets.systems.retrieval.periods import periods
from membench_assets.systems.retrieval.speakers import refers_to_assistant
from membench_assets.types import Item, Query

_WINDOW = 2  # items on each side
_OPENING_TURNS = 4  # the turn at which a session's opening counts half
# Days over which a date's match fades. People tell of a thing after it happens more than before.
_FADE_BEFORE, _FADE_AFTER = 2, 7


@dataclass(frozen=True)
class Signals:
    keywords: Scores  # BM25, as a share of the best item's
    window: Scores  # the same for each item joined with its neighbours
    meaning: Scores  # the cosine, in standard deviations from the mean
    speaker: Scores  # 1 where the question names who spoke
    date: Scores  # 1 within a period that the question names
    unasked_assistant: Scores  # 1 for the assistant's turns, unless the question refers to them


def _share_of_best(scores: Scores) -> Scores:
    shares: Scores = scores / (scores.max() or 1)
    return shares


class Conversation:
    """The structure of a history that is not empty: its sessions, speakers, questions and dates."""

    def __init__(self, items: Sequence[Item] | Outline, keywords: KeywordIndex) -> None:
        self._outline = items if isinstance(items, Outline) else Outline.of(items)
        rows = self._outline.rows
        self.speakers = self._outline.speakers()
        self._keywords = keywords
        self._positions = np.arange(len(rows))
        opens = np.diff(rows["session"], prepend=-1) != 0
        self._starts, self._session = np.flatnonzero(opens), np.cumsum(opens) - 1
        self._first = self._starts[self._session]
        end = np.append(self._starts[1:], len(rows))[self._session]
        self._window = (
            np.maximum(self._positions - _WINDOW, self._first),
            np.minimum(self._positions + _WINDOW + 1, end),
        )
        self._window_lengths = self._in_window(keywords.lengths)

        self.opening: Scores = rows["turn"] * _OPENING_TURNS / (_OPENING_TURNS + self._positions - self._first)
        self._replies = np.roll(rows["asks"], 1) & ~opens
        self._assistant = rows["assistant"].astype(float)
        self._days = rows["day"].copy()
        self._years = [year for year in np.unique(rows["year"]).tolist() if year]

    def signals(self, question: Query, cosines: Scores, owners: Positions) -> Signals:
        """`cosines` are of the embedded texts, and `owners` the item that each came from."""
        counts = self._keywords.counts(stems([self.speakers.topic(question)])[0])
        return Signals(
            keywords=_share_of_best(bm25(counts, self._keywords.lengths).sum(axis=0)),
            window=_share_of_best(bm25(self._in_window(counts), self._window_lengths).sum(axis=0)),
            meaning=self._meaning(cosines, owners),
            speaker=self._outline.spoken_by(self.speakers.named(question)).astype(float),
            date=self._date(question),
            unasked_assistant=self._assistant * (not refers_to_assistant(question)),
        )

    def of_question_before(self, scores: Scores) -> Scores:
        """For each item that follows a question, that question's score. An answer seldom repeats its words."""
        inherited: Scores = np.roll(np.maximum(scores, 0), 1) * self._replies
        return inherited

    def best_of_session(self, scores: Scores) -> Scores:
        best: Scores = np.maximum.reduceat(scores, self._starts)[self._session]
        return best

    def _in_window(self, values: Scores) -> Scores:
        running = np.cumsum(np.insert(values, 0, 0, axis=-1), axis=-1)
        sums: Scores = running[..., self._window[1]] - running[..., self._window[0]]
        return sums

    def _meaning(self, cosines: Scores, owners: Positions) -> Scores:
        """Each item's best cosine, standardised. One that was not embedded takes that of the turn that it answers."""
        if not len(owners):
            return np.zeros(len(self._positions))
        best = np.full(len(self._positions), -np.inf)
        np.maximum.at(best, owners, cosines)
        embedded = np.isfinite(best)
        best = (best - best[embedded].mean()) / max(best[embedded].std(), 1e-3)
        latest = np.maximum.accumulate(np.where(embedded, self._positions, -1))
        return np.where(latest >= self._first, best[latest], 0)

    def _date(self, question: Query) -> Scores:
        match = np.zeros(len(self._days))
        for first, last in periods(question, question.date.date() if question.date else None, self._years):
            early, late = first.toordinal() - self._days, self._days - last.toordinal()
            match = np.maximum(match, np.exp(-np.maximum(early / _FADE_BEFORE, late / _FADE_AFTER).clip(0)))
        return match
