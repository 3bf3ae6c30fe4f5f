"""Turns `evaluators` and `judge` into graders, and runs the evaluators that are the caller's own objects."""

import traceback
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from membench_assets.adhoc.shorthand import entry_name, reach_own_code
from membench_assets.api.datasets import LoadedDataset
from membench_assets.api.loops import awaited
from membench_assets.api.protocols import Evaluator
from membench_assets.api.systems import Model, model_settings, name_of
from membench_assets.assets.project import METRICS
from membench_assets.config import blaming
from membench_assets.errors import MembenchError
from membench_assets.grading.base import Attempt, Unscored, scored, unanswered, unscored
from membench_assets.grading.judge import Judge, JudgeSettings
from membench_assets.progress import track
from membench_assets.reporting.results import Grading
from membench_assets.reporting.tables.score_field import with_main
from membench_assets.stages.grade import Grader, JudgeGrader, ScorerGrader, attempts_of, create_scorers
from membench_assets.stages.result import StageResult
from membench_assets.systems.context import Context
from membench_assets.types import Answer, Grade, Recall, Status

JUDGE = "judge"


class ChosenGraders:
    def __init__(self, loaded: LoadedDataset, evaluators: Iterable[Evaluator | str], judge: Model | None) -> None:
        self._loaded = loaded
        spec, named = loaded.spec, dict(loaded.settings.scorers)
        self._own: dict[str, Evaluator] = {}
        with blaming("evaluators"):
            for one in evaluators:
                if isinstance(one, str):
                    named.setdefault(one, None)
                elif isinstance(one, Evaluator) and not isinstance(one, type):
                    self._own[entry_name(name_of(one), [JUDGE, *self._own])] = one
                else:
                    raise MembenchError(f"{one!r:.80} is no scorer's name, nor an instance with a `score` method")
            if any(":" in name for name in named):
                reach_own_code()
            scorers = create_scorers(spec, named, workspace=loaded.workspace)
        self.built_in: dict[str, Grader] = {METRICS: ScorerGrader(scorers)} if scorers else {}
        if judge is not None:
            with blaming(JUDGE):
                settings = JudgeSettings.model_validate(model_settings(judge, "protocol", "votes"))
                protocol = settings.protocol_for(loaded.name)
                chosen = Judge(settings, loaded.workspace, protocol, spec.protocol, spec.protocol_options)
            self.built_in[JUDGE] = JudgeGrader(chosen)

    def __bool__(self) -> bool:
        return bool(self.built_in or self._own)

    @property
    def wanted(self) -> bool:
        """Whether the caller gave a judge or an evaluator object, either of which needs answers to grade."""
        return JUDGE in self.built_in or bool(self._own)

    def gradings(
        self, graded: Mapping[str, StageResult[Grade]], answers: Sequence[Answer], recalls: Sequence[Recall], label: str
    ) -> list[Grading]:
        """What the `built_in` graders have `graded`, and then the grades of the caller's own evaluators."""
        gradings = []
        for name, one in self.built_in.items():
            grades, usage, _ = graded[name]
            gradings.append(Grading(name, one.model, one.protocol, one.protocol_hash, one.metric, grades, usage=usage))
        attempts = list(attempts_of(self._loaded.questions, answers))
        for name, evaluator in self._own.items():
            grades = list(track(self._by_own(name, evaluator, attempts, recalls), f"{label}: {name}", len(attempts)))
            main = next((metric for grade in grades for metric in grade.metrics), "score")
            gradings.append(with_main(Grading(name, None, name, "", main, grades), main))
        return gradings

    def _by_own(
        self, name: str, evaluator: Evaluator, attempts: Sequence[Attempt], recalls: Sequence[Recall]
    ) -> Iterator[Grade]:
        rows = zip(attempts, recalls, strict=True)
        for case in self._loaded.questions.cases:
            context, whole, rendered_for = Context(self._loaded.questions.history(case)), "", None
            for _, (attempt, recall) in zip(case.questions, rows, strict=False):
                if why := unanswered(attempt):
                    yield unscored(attempt.gold, why)
                    continue
                if (view := (case.prefix_of(attempt.question), attempt.question.user)) != rendered_for:
                    whole, rendered_for = context.render(self._loaded.questions.visible(case, attempt.question)), view
                original = _example(attempt, whole, self._loaded.own_rows.get(case.id, {}))
                processed = {
                    **original,
                    "context": recall.prompt or (context.render(recall.passages) if recall.answer is None else None),
                    "response": attempt.reply,
                    "follow_up_responses": list(attempt.answer.follow_ups),
                }
                yield _graded(name, evaluator, attempt, original, processed)


def _example(attempt: Attempt, context: str, row: Mapping[str, Any]) -> dict[str, Any]:
    gold = attempt.gold
    return {
        **gold.details,
        **row,
        "id": gold.question_id,
        "context": context,
        "question": attempt.question.in_full,
        "question_type": gold.question_type,
        "answer": next(iter(gold.answers), None),
        "answers": list(gold.answers),
    }


def _graded(
    name: str, evaluator: Evaluator, attempt: Attempt, original: dict[str, Any], processed: dict[str, Any]
) -> Grade:
    try:
        scores = awaited(evaluator.score(original, processed))
    except Exception as error:  # one answer that it cannot score must not lose the rest
        reason = f"{name}: {traceback.format_exception_only(error)[-1].strip()}"
        return unscored(attempt.gold, Unscored(Status.FAILED, reason))
    if not isinstance(scores, Mapping) or not all(isinstance(key, str) and _is_share(scores[key]) for key in scores):
        raise MembenchError(f"{name}.score returned {scores!r:.120}; expected named scores from 0 to 1.")
    if not scores:
        return unscored(attempt.gold, Unscored(Status.UNSCORABLE, f"{name} gave no score"))
    return scored(attempt.gold, scores, next(iter(scores)))


def _is_share(value: Any) -> bool:
    return hasattr(value, "__float__") and 0 <= float(value) <= 1
