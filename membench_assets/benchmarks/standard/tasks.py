"""How a set is declared, and the ways in which questions are asked and scored."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from membench_assets.benchmarks.standard.examples import Example
from membench_assets.benchmarks.standard.source import HubSource, Row, Tables

_LONG = 2048  # tokens, for a reply that reasons or writes


@dataclass(frozen=True)
class Task:
    scorer: str | None
    instruction: str = ""
    protocol: str = "fact-match"
    max_tokens: int | None = None
    options: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Declaration:
    """A standard set. The first of its configs is the default."""

    citation: str
    source: HubSource
    task: Task | Mapping[str, Task]  # or a task for each config
    read: Callable[[Row], Example | Sequence[Example]]
    configs: Sequence[str] = ()
    rows: Callable[[Tables], Iterable[Row]] = lambda tables: tables.rows()  # where it takes a filter or a join

    @property
    def all_configs(self) -> list[str]:
        return list(self.configs if isinstance(self.task, Task) else self.task)

    @property
    def default(self) -> str:
        return next(iter(self.all_configs), "")

    def task_for(self, config: str) -> Task:
        return self.task if isinstance(self.task, Task) else self.task[config]


_BRIEFLY = "Give only the answer, in as few words as you can and in the language of the question."
_STEPS = "Work it out step by step. "

SHORT = Task("qa", _BRIEFLY)
NAMED = Task("qa", _BRIEFLY, options={"main": "contains"})
PAPER = Task("qa", _BRIEFLY + ' If the paper does not say, write "Unanswerable".')
SPANS = Task("drop", 'Give only the answer: a number in digits, a date, or words from the text. Put ";" between parts.')
TRUTHFUL = Task("truthful", "Answer in one sentence.")
CHOICE = Task("choice", "Reply with the letter of the best option.")
REASONED_CHOICE = Task("choice", _STEPS + 'End with "Answer:" and the letter of the best option.', max_tokens=_LONG)
REASONED = Task("final-answer", _STEPS + 'End with "Answer:" and the answer alone.', max_tokens=_LONG)
MATH = Task("math", _STEPS + r"Put the final answer in \boxed{}.", max_tokens=_LONG)
NUMBER = Task("math", "Give only the number.")
SUMMARY = Task("rouge", protocol="rating", max_tokens=_LONG)
CODE = Task("code", "Reply with the whole function and its imports, in one Python code block.", "rating", _LONG)
NEXT_LINE = Task("line-similarity", "Give only the next line of code.")
PATCH = Task("patch", "Reply with a patch that resolves the issue, as a unified diff in one block.", "rating", 4096)
CALLS = Task(
    "calls",
    'Reply with only the function calls, as a JSON list: [{"name": "...", "arguments": {...}}].',
    max_tokens=_LONG,
)
INSTRUCTIONS = Task("ifeval", protocol="rating", max_tokens=_LONG)
OPEN = Task(None, protocol="rating", max_tokens=_LONG)
CLASSIFY = Task("label", "Give only the class, written as in the examples.")
CONTRACT = Task(
    "label", "How does the contract bear on this statement? Reply with Entailment, Contradiction or Not mentioned."
)
CLAIM = Task("label", "How do the abstracts bear on this claim? Reply with Support, Contradict or Not enough info.")
