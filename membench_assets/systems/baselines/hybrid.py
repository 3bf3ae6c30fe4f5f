"""`hybrid`: a weighted sum of keyword and vector scores, speaker, date and place in the conversation."""

from collections.abc import Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Literal, TypeVar

import numpy as np
from pydantic import NonNegativeFloat

from membench_assets.llm.embedding import Embeddings
from membench_assets.systems.base import EVERY_FEATURE, RecallSettings, Services
from membench_assets.systems.retrieval.dense import DenseIndex, DenseIngest, DenseSystem
from membench_assets.systems.retrieval.hybrid_signals import Conversation, Signals
from membench_assets.systems.retrieval.incremental import IncrementalMemory
from membench_assets.systems.retrieval.keywords import KeywordIndex, Positions, Scores, stems
from membench_assets.systems.retrieval.outline import Outline
from membench_assets.systems.retrieval.ranking import Picker, best_first
from membench_assets.systems.retrieval.search import searched_text
from membench_assets.systems.retrieval.words import gists
from membench_assets.types import Item, Passage, Query

RecallT = TypeVar("RecallT", bound=RecallSettings)


class HybridIngest(DenseIngest):
    #: `gists` embeds content words and skips the assistant's turns; `everything` embeds whole items
    embed: Literal["gists", "everything"] = "gists"

    def pieces(self, item: Item) -> list[str]:
        """`gists` skips an assistant's turns: they are most of a chat, and keep to the previous turn's topic."""
        text = searched_text(item, speaker=False)
        if self.embed == "everything":
            return [text]
        return [] if item.role == "assistant" else gists(text)


class HybridRecall(RecallSettings):
    """Each weight is about the log-odds that its signal adds to an item's being evidence."""

    keyword_weight: NonNegativeFloat = 1.5  #: BM25, as a share of the best item's
    meaning_weight: NonNegativeFloat = 0.5  #: cosine, in standard deviations. These two make an item's match
    window_weight: NonNegativeFloat = 2.5  #: BM25 with two neighbours on each side, in the session
    reply_weight: NonNegativeFloat = 0.3  #: the previous item's match, if it asks a question
    session_weight: NonNegativeFloat = 0.7  #: the session's best match
    speaker_weight: NonNegativeFloat = 2.5  #: the question names the speaker
    # The date's signal fades over the days around the period.
    date_weight: NonNegativeFloat = 3.5  #: the question names the item's period, such as `in May`
    opening_weight: NonNegativeFloat = 2.0  #: the turn is early in its session
    assistant_penalty: NonNegativeFloat = 3.5  #: on the assistant's turns, unless the question refers to them
    length_penalty: NonNegativeFloat = 0.4  #: on the logarithm of the item's tokens

    def weights(self) -> tuple[float, ...]:
        return tuple(value for name, value in self if name not in RecallSettings.model_fields)


def hybrid_scores(conversation: Conversation, signals: Signals, log_tokens: Scores, settings: HybridRecall) -> Scores:
    match = settings.keyword_weight * signals.keywords + settings.meaning_weight * signals.meaning
    scores: Scores = (
        match
        + settings.window_weight * signals.window
        + settings.reply_weight * conversation.of_question_before(match)
        + settings.session_weight * conversation.best_of_session(match)
        + settings.speaker_weight * signals.speaker
        + settings.date_weight * signals.date
        + settings.opening_weight * conversation.opening
        - settings.assistant_penalty * signals.unasked_assistant
        - settings.length_penalty * log_tokens
    )
    return scores


class ConversationMemory(IncrementalMemory[RecallT]):
    """A history's keywords, sizes and outline, and the vectors that a subclass chooses."""

    def __init__(self, settings: RecallT, embeddings: Embeddings) -> None:
        super().__init__(settings)
        self._embeddings = embeddings

    def clear(self) -> None:
        self._keywords, self._picker, self._outline = KeywordIndex.build(()), Picker(()), Outline.of(())
        self._dense = DenseIndex(self._embeddings, ())
        self._latest: tuple[Positions, Conversation] | None = None

    def index(self, items: Sequence[Item]) -> None:
        self._keywords = self._keywords.extended(stems(searched_text(item, speaker=False) for item in items))
        self._picker.add(items)
        self._note(items)

    def save(self, folder: Path) -> None:
        super().save(folder)
        self._keywords.save(folder)
        self._picker.save(folder)

    def load(self, folder: Path, items: Sequence[Item]) -> None:
        super().load(folder, items)
        self.clear()
        self._keywords, self._picker = KeywordIndex.load(folder), Picker.load(folder, items)
        self._note(items)

    def _note(self, items: Sequence[Item]) -> None:
        """Add to all that is not saved."""
        self._outline = self._outline.extended(items)

    def expect(self, questions: Sequence[Query]) -> None:
        users = {question.user for question in questions}
        speakers = {user: self._outline.among(self.held.visible(user)).speakers() for user in users}
        self._dense.expect([speakers[question.user].topic(question) for question in questions])

    def _conversation(self, visible: Positions) -> Conversation:
        if not (self._latest and np.array_equal(self._latest[0], visible)):
            self._latest = visible, Conversation(self._outline.among(visible), self._keywords.among(visible))
        return self._latest[1]


class _HybridMemory(ConversationMemory[HybridRecall]):
    def __init__(self, system: "Hybrid", embeddings: Embeddings) -> None:
        super().__init__(system.recall, embeddings)
        self._pieces = system.ingest.pieces

    def clear(self) -> None:
        super().clear()
        self._owners = np.zeros(0, np.intp)

    def _note(self, items: Sequence[Item]) -> None:
        pieces = [(item.id, text) for item in items for text in self._pieces(item)]
        self._owners = np.append(self._owners, np.array([item for item, _ in pieces], np.intp))
        self._dense.add([text for _, text in pieces])
        super()._note(items)

    def search_among(
        self, visible: Positions, question: Query, trials: Sequence[HybridRecall]
    ) -> list[Sequence[Passage]]:
        conversation, shown = self._conversation(visible), np.isin(self._owners, visible)
        cosines = self._dense.cosines(conversation.speakers.topic(question))[shown]
        signals = conversation.signals(question, cosines, np.searchsorted(visible, self._owners[shown]))
        log_tokens = np.log(self._picker.tokens[visible])
        rankings: dict[tuple[float, ...], Positions] = {}
        recalls = []
        for settings in trials:
            if (weights := settings.weights()) not in rankings:
                rankings[weights] = visible[best_first(hybrid_scores(conversation, signals, log_tokens, settings))]
            recalls.append(self._picker.pick(rankings[weights], settings))
        return recalls


class Hybrid(DenseSystem):
    """Asks no language model, and has a weight for each signal that can be set and tuned."""

    FEATURES = EVERY_FEATURE
    GRID = MappingProxyType(
        {
            "keyword_weight": (1.5, 3),
            "meaning_weight": (0.25, 0.5, 1),
            "window_weight": (1.25, 2.5),
            "session_weight": (0.35, 0.7),
        }
    )

    ingest: HybridIngest = HybridIngest()
    recall: HybridRecall = HybridRecall()
    incremental: bool = True

    def open(self, services: Services) -> _HybridMemory:
        return _HybridMemory(self, self.embeddings(services))
