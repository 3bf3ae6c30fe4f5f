"""The system that `membench check-system` is trying, and how a check ends."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from membench_assets.stages.recall import hold
from membench_assets.systems.base import Memory, Services, System
from membench_assets.systems.context import Context
from membench_assets.types import Item, Question, Recall


class Failed(Exception):
    pass


class Skipped(Exception):
    """The check does not apply to this system, so it neither passes nor fails."""


@dataclass(frozen=True)
class Subject:
    """A running system, and the history that it holds."""

    system: System
    services: Services
    memory: Memory
    history: Sequence[Item] = ()

    def given(self, history: Sequence[Item]) -> Self:
        self.memory.reset()
        self.memory.ingest(history)
        return replace(self, history=history)

    def recall(self, question: Question, budget: int | None = None) -> Recall:
        budget = budget or self.system.recall.budget_tokens
        return self._held(question, budget, {"budget_tokens": budget})

    def uncut(self, question: Question) -> str:
        """All that it returns, in lower case, with what `k` and the budget would cut."""
        return self.shown(self._held(question, self.system.recall.budget_tokens, {"budget_tokens": None, "k": None}))

    def shown(self, recall: Recall) -> str:
        """What a reader or a grader would get, in lower case."""
        own = recall.prompt if recall.answer is None else recall.answer
        return (Context(self.history).render(recall.passages) if own is None else own).lower()

    def _held(self, question: Question, budget: int | None, limits: dict[str, int | None]) -> Recall:
        system = self.system.model_copy(update={"recall": self.system.recall.model_copy(update=limits)})
        self.memory.expect([question.query])
        return hold(system, Context(self.history), question, self.memory.query(question.query, budget), self.history)
