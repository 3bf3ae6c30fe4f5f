"""Finds the speakers that a question asks about."""

import re
from collections.abc import Iterable, Sequence
from typing import Self

from membench_assets.systems.retrieval.words import STOP_WORDS
from membench_assets.types import Item

# `you told me` and `our chat` point at what the assistant said. `Can you tell me` is only a polite way to ask.
_ASSISTANT = re.compile(
    r"(?<!can )(?<!could )(?<!do )(?<!would )(?<!will )\byou\b|\b(?:your|we|our|assistant|remind me)\b", re.IGNORECASE
)


def refers_to_assistant(question: str) -> bool:
    return _ASSISTANT.search(question) is not None


def _pattern(speaker: str) -> re.Pattern[str]:
    """The name or its first word, in any case unless it is also a common word, as `Will` is."""
    forms = (
        re.escape(form) if form.lower() in STOP_WORDS else f"(?i:{re.escape(form)})"
        for form in (speaker, *speaker.split()[:1])
    )
    return re.compile(rf"(?<!\w)(?:{'|'.join(forms)})(?!\w)(?:['\u2019]s\b)?")


class Speakers:
    """The people who speak in one history."""

    def __init__(self, items: Sequence[Item]) -> None:
        self._patterns = {name: _pattern(name) for name in dict.fromkeys(item.speaker for item in items) if name}

    @classmethod
    def called(cls, names: Iterable[str]) -> Self:
        return cls([Item(0, "", speaker=name) for name in names])

    def named(self, question: str) -> list[str]:
        return [name for name, pattern in self._patterns.items() if pattern.search(question)]

    def topic(self, question: str) -> str:
        """The question without the speakers' names, if there are at most two: in a dialogue, names mark no topic."""
        if len(self._patterns) <= 2:
            for pattern in self._patterns.values():
                question = pattern.sub("", question)
        return " ".join(question.split())
