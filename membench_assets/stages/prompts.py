"""Turns a recall into the prompt that a reader is sent, within the reader's window."""

import bisect
from collections.abc import Sequence
from dataclasses import dataclass

from membench_assets.llm import Message, Window
from membench_assets.systems.context import Context, spell_date
from membench_assets.templates import fill
from membench_assets.types import Passage, Question, Recall

_QUESTION_RESERVE = 1024  # tokens; an eighth of a smaller window


@dataclass(frozen=True)
class ReaderPrompt:
    text: str
    dropped: int = 0
    fits: bool = True
    shared_chars: int = 0  # how much of it every question of the case has in common


def render_prompt(template: str, context: str, question: Question) -> str:
    """Fill a template. Without a date its line goes, and without a context its paragraph."""
    if question.date is None:
        template = _without(template, "{date}", "\n")
    if not context:
        template = _without(template, "{context}", "\n\n")
    values = {
        "context": context,
        "question": question.in_full,
        "date": spell_date(question.date) if question.date else "unknown",
    }
    return fill(template, values)


def _without(template: str, slot: str, separator: str) -> str:
    def needed(part: str) -> bool:
        return slot not in part or any(other in part for other in {"{question}", "{context}"} - {slot})

    return separator.join(filter(needed, template.split(separator)))


class CasePrompts:
    """The prompts of one case. With `shared`, the questions that have the same recall keep the same context."""

    def __init__(self, template: str, context: Context, window: Window | None, *, drop: bool, shared: bool) -> None:
        self._template = template
        self._context = context
        self._window = window
        self._drop = drop
        self._shared = shared
        self._common = (0, "")
        self._common_of: Sequence[Passage] | None = None  # on a timeline, or with users, recalls differ

    def prompt(self, question: Question, recall: Recall) -> ReaderPrompt:
        if recall.prompt is not None:
            return ReaderPrompt(recall.prompt, fits=self._fits(recall.prompt))
        passages = recall.passages
        kept, context = self._common_context(passages) if self._shared else self._first(passages, len(passages))
        text = render_prompt(self._template, context, question)
        if self._fits(text):
            shared_chars = text.find(context) + len(context) if self._shared and context in text else 0
            return ReaderPrompt(text, len(passages) - kept, shared_chars=shared_chars)
        if not self._drop:
            return ReaderPrompt(text, fits=False)
        kept, context = self._most_that_fit(passages[:kept], question, reserve=0)
        text = render_prompt(self._template, context, question)
        # With nothing left of the recall, the answer would be another system's: `none`.
        return ReaderPrompt(text, len(passages) - kept, fits=kept > 0)

    def _common_context(self, passages: Sequence[Passage]) -> tuple[int, str]:
        """The context, cut to leave a fixed room for the question, so that the prompts share a cacheable prefix."""
        if passages != self._common_of:
            self._common_of = passages
            self._common = self._first(passages, len(passages))
            if self._window and self._drop:
                reserve = min(_QUESTION_RESERVE, self._window.limit // 8)
                fitted = self._most_that_fit(passages, Question("", ""), reserve)
                self._common = fitted if fitted[0] else self._common
        return self._common

    def _most_that_fit(self, passages: Sequence[Passage], question: Question, reserve: int) -> tuple[int, str]:
        def too_long(count: int) -> bool:
            return not self._fits(render_prompt(self._template, self._first(passages, count)[1], question), reserve)

        # Doubling first keeps the work in step with the window, not with a far longer history.
        bound = 8
        while bound < len(passages) and not too_long(bound):
            bound *= 2
        counts = range(1, min(bound, len(passages)) + 1)
        return self._first(passages, bisect.bisect_left(counts, True, key=too_long))

    def _first(self, passages: Sequence[Passage], count: int) -> tuple[int, str]:
        return count, self._context.render(passages[:count])

    def _fits(self, text: str, reserve: int = 0) -> bool:
        return self._window is None or self._window.count((Message("user", text),)) + reserve <= self._window.limit
