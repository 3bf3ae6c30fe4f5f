"""Divides the tuning questions into those that the proposer may see, and those that confirm a change."""

from collections.abc import Callable
from typing import NamedTuple

from membench_assets.errors import MembenchError
from membench_assets.stages.question_set import QuestionSet
from membench_assets.store.files import fingerprint
from membench_assets.tuning.evolve.settings import MIN_QUESTIONS
from membench_assets.types import CaseEntry, Gold, Question


class TuningQuestion(NamedTuple):
    case: CaseEntry
    question: Question
    gold: Gold


class ShownAndUnseen(NamedTuple):
    """In each list, the questions of one case are adjacent."""

    shown: list[TuningQuestion]
    unseen: list[TuningQuestion]


def divide(questions: QuestionSet, usable: Callable[[Gold], bool], eval_n: int, seed: int) -> ShownAndUnseen:
    """Divide by whole cases, so that what the proposer learns of one history cannot help in the confirmation."""

    def rank(name: str) -> str:
        return fingerprint([seed, name])

    scorable = [TuningQuestion(case, question, gold) for case, question, gold in questions.with_gold() if usable(gold)]
    cases = sorted({(one.case.stratum, rank(one.case.id)) for one in scorable})
    scorable.sort(key=lambda one: rank(one.question.id))
    if len(cases) > 1:
        visible = {case for _, case in cases[::2]}
        shown = [one for one in scorable if rank(one.case.id) in visible]
        unseen = [one for one in scorable if rank(one.case.id) not in visible]
    else:
        shown, unseen = scorable[::2], scorable[1::2]
    if min(len(shown), len(unseen)) < MIN_QUESTIONS:
        raise MembenchError(
            f"The tuning split has {len(shown)} questions to show and {len(unseen)} to confirm on that this objective "
            f"can score. Each side needs {MIN_QUESTIONS}: raise `tuning`, or choose another objective."
        )
    return ShownAndUnseen(*(sorted(side, key=lambda one: rank(one.case.id)) for side in (shown[:eval_n], unseen)))
