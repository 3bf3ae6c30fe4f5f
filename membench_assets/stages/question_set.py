"""The questions that a stage works on."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from membench_assets.types import CaseEntry, Gold, Item, Question


@dataclass(frozen=True)
class QuestionSet:
    """A dataset, or one split of it. `gold` follows the cases' questions, and histories are read one at a time."""

    cases: Sequence[CaseEntry]
    gold: Sequence[Gold]
    history: Callable[[CaseEntry], Sequence[Item]]

    def questions(self) -> Iterator[tuple[CaseEntry, Question]]:
        return ((case, question) for case in self.cases for question in case.questions)
