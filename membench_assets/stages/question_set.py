"""The questions that a stage works on."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice

from msgspec.structs import replace

from membench_assets.types import CaseEntry, Gold, Item, Passage, Question

HistoryReader = Callable[[CaseEntry], Sequence[Item]]


@dataclass(frozen=True)
class QuestionSet:
    """A dataset, or one split of it. `gold` follows the cases' questions, and histories are read one at a time."""

    cases: Sequence[CaseEntry]
    gold: Sequence[Gold]
    history: HistoryReader

    def questions(self) -> Iterator[tuple[CaseEntry, Question]]:
        return ((case, question) for case in self.cases for question in case.questions)

    def with_gold(self) -> Iterator[tuple[CaseEntry, Question, Gold]]:
        return ((*pair, gold) for pair, gold in zip(self.questions(), self.gold, strict=True))

    def by_case(self) -> Iterator[tuple[CaseEntry, list[Gold]]]:
        gold = iter(self.gold)
        return ((case, list(islice(gold, len(case.questions)))) for case in self.cases)

    def visible(self, case: CaseEntry, question: Question) -> list[Passage]:
        """The items that a question may see: those before it, less the forgotten ones and other users'."""
        prefix = case.prefix_of(question)
        forgotten = {item for event in case.forgets[: prefix.forgets] for item in event.items}
        own = (item for item in self.history(case)[: prefix.items] if item.is_open_to(question.user))
        return [Passage(item.id) for item in own if item.id not in forgotten]

    def case_numbers(self) -> list[int]:
        """For each question, the position of its case."""
        return [number for number, case in enumerate(self.cases) for _ in case.questions]

    def subset(self, chosen: Sequence[tuple[CaseEntry, Question, Gold]]) -> "QuestionSet":
        """Some rows of `with_gold`, in the order given. The rows of one case must be adjacent."""
        groups = groupby(chosen, key=lambda row: row[0])
        cases = [replace(case, questions=tuple(question for _, question, _ in rows)) for case, rows in groups]
        return QuestionSet(cases, [gold for _, _, gold in chosen], self.history)
