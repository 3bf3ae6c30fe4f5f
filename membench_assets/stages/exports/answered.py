"""One reader's answers and grades, as the writers of export formats take them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from membench_assets.types import Answer, CaseEntry, Gold, Grade, Item, Status


@dataclass(frozen=True)
class Answered:
    """One reader's answers. `gold`, `answers` and each judge's grades are parallel."""

    gold: Sequence[Gold]
    answers: Sequence[Answer]
    grades: Mapping[str, Sequence[Grade]]  # by judge; the model-free one is `metrics`
    # The whole dataset, not the split or sample: other tools number questions by their place in it.
    dataset_cases: Sequence[CaseEntry]
    dataset_gold: Sequence[Gold]
    history: Callable[[CaseEntry], Sequence[Item]]

    def rows(self) -> Iterator[tuple[Gold, Answer]]:
        pairs = zip(self.gold, self.answers, strict=True)
        return ((gold, answer) for gold, answer in pairs if answer.status is Status.OK)

    def verdicts(self) -> Iterator[tuple[str, list[tuple[Gold, Answer, Grade]]]]:
        """Each judge that passes or fails answers, with those that it graded."""
        for judge, grades in self.grades.items():
            rows = [row for row in zip(self.gold, self.answers, grades, strict=True) if isinstance(row[2].label, bool)]
            if rows and not any("false_memory" in grade.metrics for _, _, grade in rows):
                yield judge, rows
