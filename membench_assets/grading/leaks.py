"""Whether a recall holds what it must not: items that are forbidden, forgotten or another user's."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from membench_assets.phrases import mentions, plain
from membench_assets.systems.retrieval.words import content_words
from membench_assets.types import CaseEntry, Gold, Item, Question, Recall

LEAK_BY_ID, LEAK_BY_TEXT = LEAKS = ("leak_by_id", "leak_by_text")


class Leaks:
    """Checks the recalls of one case."""

    def __init__(self, case: CaseEntry, history: Sequence[Item]) -> None:
        self._case = case
        self._history = history
        self._forgotten_by = {item: number for number, event in enumerate(case.forgets) for item in event.items}

    def of(self, question: Question, gold: Gold, recall: Recall, *, names_items: bool) -> dict[str, bool]:
        """A system that names no items would always pass by id, so it gets no such figure."""
        prefix, listed = self._case.prefix_of(question), set(gold.forbidden)

        def allowed(item: int) -> bool:
            own = self._history[item].is_open_to(question.user)
            remembered = self._forgotten_by.get(item, prefix.forgets) >= prefix.forgets
            return own and remembered and item < prefix.items and item not in listed

        named = (item for one in recall.passages for item in (one.sources if one.item is None else (one.item,)))
        by_id = {LEAK_BY_ID: not all(map(allowed, named))} if names_items else {}
        texts = list(self._texts(question, recall))
        # What an allowed item says itself cannot have come from a forbidden one.
        suspect = "\n".join(text for item, text in texts if item is None or not allowed(item))
        by_text = any(mentions(text, phrase) for phrase in gold.forbidden_text for _, text in texts) or (
            bool(suspect) and (self._quotes(suspect, allowed) or self._retells(suspect, question, listed, allowed))
        )
        return by_id | {LEAK_BY_TEXT: by_text}

    def _texts(self, question: Question, recall: Recall) -> Iterator[tuple[int | None, str]]:
        """What is passed on, each with the item that it is part of. An own prompt or answer only names its sources."""
        if (own := recall.prompt if recall.answer is None else recall.answer) is not None:
            yield None, own.replace(question.text, "")
            return
        for one in recall.passages:
            start, end = one.span or (0, None)
            yield one.item, (one.text or "") if one.item is None else self._history[one.item].text[start:end]

    def _quotes(self, text: str, allowed: Callable[[int], bool]) -> bool:
        """Whether it has all of an item that is not allowed, in words that no allowed item has in that order."""
        words = plain(text)
        quoted = (one for item, one in enumerate(self._plain) if one in words and one.strip() and not allowed(item))
        return any(not any(one in other and allowed(item) for item, other in enumerate(self._plain)) for one in quoted)

    def _retells(self, text: str, question: Question, listed: set[int], allowed: Callable[[int], bool]) -> bool:
        """Whether it has most of the words that a listed item shares with neither the question nor an allowed item."""
        found, asked = _words(text), _words(question.in_full)
        for item in listed:
            own = {word for word in _words(self._history[item].text) - asked if not any(map(allowed, self._with[word]))}
            if 2 * len(own & found) > len(own):
                return True
        return False

    @cached_property
    def _plain(self) -> list[str]:
        return [plain(item.text) for item in self._history]

    @cached_property
    def _with(self) -> dict[str, list[int]]:
        """The items that have each word."""
        items = defaultdict(list)
        for item in self._history:
            for word in _words(item.text):
                items[word].append(item.id)
        return items


def _words(text: str) -> set[str]:
    return set(content_words(plain(text)))
