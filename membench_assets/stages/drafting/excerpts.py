"""Chooses the parts of a history that a model reads. They fit its window, and are spread evenly over the history."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from membench_assets.benchmarks.own_history import BasicEntry
from membench_assets.benchmarks.sources import as_text
from membench_assets.errors import MembenchError
from membench_assets.llm import Message, ModelSettings, window
from membench_assets.stages.drafting.history import History
from membench_assets.stages.readers import built_in_prompt
from membench_assets.templates import fill
from membench_assets.tokens import count_tokens

QUESTIONS = 3  # asked of one excerpt
REPLY_TOKENS = 400

_MOST_TOKENS = 4000  # of history in one prompt
_FEWEST_TOKENS = 100
_FEWEST_CHARS = 1000  # of history for each excerpt
_FEWEST_ITEMS = 4  # that there is room for: a longer item is cut
_SHARE_OF_WINDOW = 0.8  # the model's own tokenizer may count more than ours


@dataclass(frozen=True)
class Excerpt:
    history: History
    entries: Sequence[BasicEntry]  # the prompt numbers them from 1, as models copy long ids badly
    count: int  # of the questions asked for
    prompt: str


class Excerpts:
    def __init__(self, model: ModelSettings) -> None:
        self._template, self._window = built_in_prompt("draft"), window(model, REPLY_TOKENS)
        self._room = _MOST_TOKENS
        if self._window:
            free = int(self._window.limit * _SHARE_OF_WINDOW) - count_tokens(self._template)
            self._room = min(self._room, free)
        if self._room < _FEWEST_TOKENS:
            raise MembenchError(f"The window of {model.model} is too small to draft in. It needs about 1,000 tokens.")

    def of(self, history: History, questions: int) -> Iterator[Excerpt]:
        """One from each of some equal stretches. Only their tokens are counted, however long the history is."""
        entries = history.entries
        chars = sum(len(as_text(one.text)) for one in entries)
        parts = min(-(-questions // QUESTIONS), max(1, chars // _FEWEST_CHARS), len(entries))
        edges = [len(entries) * number // parts for number in range(parts)] + [len(entries)]
        starts = [_session_start(entries, start, end) for start, end in pairwise(edges)]
        for number, (start, end) in enumerate(pairwise([*starts, len(entries)])):
            count = min(QUESTIONS, questions - number * QUESTIONS)
            lines = list(self._lines(entries[start:end]))
            while len(lines) > 1 and not self._fits(self._prompt(lines, count)):
                lines.pop()
            yield Excerpt(history, entries[start : start + len(lines)], count, self._prompt(lines, count))

    def _lines(self, entries: Sequence[BasicEntry]) -> Iterator[str]:
        room, most = self._room, self._room // _FEWEST_ITEMS
        for number, entry in enumerate(entries, start=1):
            line = _line(number, entry, most)
            room -= count_tokens(line) + 1
            if room < 0 and number > 1:
                return
            yield line

    def _prompt(self, lines: Sequence[str], count: int) -> str:
        return fill(self._template, {"messages": "\n".join(lines), "count": str(count)})

    def _fits(self, prompt: str) -> bool:
        return self._window is None or self._window.count((Message("user", prompt),)) <= self._window.limit


def _session_start(entries: Sequence[BasicEntry], start: int, end: int) -> int:
    """Where a session begins in the stretch's first half, or else the stretch's start."""
    places = range(start, (start + end + 1) // 2)
    return next((at for at in places if at == 0 or entries[at].session != entries[at - 1].session), start)


def _line(number: int, entry: BasicEntry, tokens: int) -> str:
    whole = as_text(entry.text)
    text = whole[: 8 * tokens]
    while (counted := count_tokens(text)) > tokens:
        text = text[: len(text) * tokens // counted]
    shown = {"id": number, "date": entry.date, "from": entry.speaker or entry.role, "file": entry.title}
    shown["text"] = text if text == whole else f"{text}..."
    return json.dumps({key: value for key, value in shown.items() if value}, ensure_ascii=False)
