"""Divides the tuning questions into those that the proposer may see, and those that confirm a change."""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import NamedTuple

from msgspec.structs import replace

from membench_assets.errors import MembenchError
from membench_assets.stages.question_set import QuestionSet
from membench_assets.store.files import fingerprint
from membench_assets.tuning.evolve.settings import MIN_QUESTIONS
from membench_assets.types import CaseEntry, Gold, Question


class TuningQuestion(NamedTuple):
    case: CaseEntry
    question: Question
    gold: Gold


class Sides(NamedTuple):
    """In each, a case's questions stand together."""

    shown: list[TuningQuestion]
    unseen: list[TuningQuestion]


def divide(asked: QuestionSet, usable: Callable[[Gold], bool], eval_n: int, seed: int) -> Sides:
    """By whole cases, so that what a proposer learns of one history is worth nothing in the confirmation."""

    def rank(name: str) -> str:
        return fingerprint([seed, name])

    posed = [
        TuningQuestion(*pair, gold) for pair, gold in zip(asked.questions(), asked.gold, strict=True) if usable(gold)
    ]
    cases = sorted({(one.case.stratum, rank(one.case.id)) for one in posed})
    posed.sort(key=lambda one: rank(one.question.id))
    if len(cases) > 1:
        visible = {case for _, case in cases[::2]}
        shown = [one for one in posed if rank(one.case.id) in visible]
        unseen = [one for one in posed if rank(one.case.id) not in visible]
    else:
        shown, unseen = posed[::2], posed[1::2]
    if min(len(shown), len(unseen)) < MIN_QUESTIONS:
        raise MembenchError(
            f"The tuning split has {len(shown)} questions to show and {len(unseen)} to confirm on that this objective "
            f"can score. Each side needs {MIN_QUESTIONS}: raise `tuning`, or choose another objective."
        )
    return Sides(*(sorted(side, key=lambda one: rank(one.case.id)) for side in (shown[:eval_n], unseen)))


def case_numbers(posed: Sequence[TuningQuestion]) -> list[int]:
    return [number for number, (_, group) in enumerate(by_case(posed)) for _ in group]


def by_case(posed: Sequence[TuningQuestion]) -> list[tuple[CaseEntry, list[TuningQuestion]]]:
    groups = (list(group) for _, group in groupby(posed, key=lambda one: one.case.id))
    return [(group[0].case, group) for group in groups]


def as_asked(posed: Sequence[TuningQuestion], whole: QuestionSet) -> QuestionSet:
    cases = [replace(case, questions=tuple(one.question for one in group)) for case, group in by_case(posed)]
    return QuestionSet(cases, [one.gold for one in posed], whole.history)
