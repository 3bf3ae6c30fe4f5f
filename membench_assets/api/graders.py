"""Grades answers: by the dataset's own scorer, by a judge, and by the caller's evaluators."""

import traceback
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from membench_assets.adhoc.shorthand import blaming, entry_name
from membench_assets.api.contenders import Model, model_settings, name_of
from membench_assets.api.datasets import Loaded
from membench_assets.api.loops import awaited
from membench_assets.api.protocols import Evaluator
from membench_assets.assets.project import METRICS
from membench_assets.errors import MembenchError
from membench_assets.grading import SCORERS
from membench_assets.grading.base import Attempt, Unscored
from membench_assets.grading.judge import Judge, JudgeSettings
from membench_assets.grading.rows import scored, unanswered, unscored
from membench_assets.llm import ModelClient
from membench_assets.progress import track
from membench_assets.reporting.results import Grading
from membench_assets.reporting.tables.score_field import with_main
from membench_assets.stages.grade import attempts_of, score_answers, with_metrics
from membench_assets.store.files import fingerprint
from membench_assets.systems.context import Context
from membench_assets.types import Answer, Failure, Grade, Recall, Status

JUDGE = "judge"


@dataclass(frozen=True)
class Graded:
    gradings: list[Grading]
    failures: list[Failure]


class Graders:
    def __init__(self, loaded: Loaded, evaluators: Iterable[Evaluator | str], judge: Model | None) -> None:
        self._loaded = loaded
        spec = loaded.spec
        options: dict[str, Mapping[str, Any]] = {spec.scorer: spec.scorer_options} if spec.scorer else {}
        for name, written in loaded.settings.scorers.items():
            options[name] = {**options.get(name, {}), **(written or {})}
        self._own: dict[str, Evaluator] = {}
        with blaming("evaluators"):
            for one in evaluators:
                if isinstance(one, str):
                    options.setdefault(one, {})
                elif isinstance(one, Evaluator) and not isinstance(one, type):
                    self._own[entry_name(name_of(one), [JUDGE, *self._own])] = one
                else:
                    raise MembenchError(f"{one!r:.80} is no scorer's name, nor an instance with a `score` method")
            self._scorers = {name: SCORERS[name].model_validate(one) for name, one in options.items()}
        self._judge = None
        if judge is not None:
            with blaming(JUDGE):
                settings = JudgeSettings.model_validate(model_settings(judge, "protocol", "votes"))
                protocol = settings.protocol_for(loaded.name)
                self._judge = Judge(settings, loaded.workspace, protocol, spec.protocol, spec.protocol_options)

    def __bool__(self) -> bool:
        return bool(self._scorers or self._judge or self._own)

    @property
    def wanted(self) -> bool:
        """Whether the caller asked for a grader, which takes answers."""
        return bool(self._judge or self._own)

    def grade(self, answers: Sequence[Answer], recalls: Sequence[Recall], calls: ModelClient, label: str) -> Graded:
        attempts = list(attempts_of(self._loaded.asked, answers))
        gradings = [self._by_scorers(attempts)] if self._scorers else []
        failures: list[Failure] = []
        if judge := self._judge:
            judged = list(track(judge.grade(attempts, calls), f"{label}: {JUDGE}", len(attempts)))
            grades, usage = [one.grade for one in judged], [one.usage for one in judged if one.usage]
            spec = judge.settings.model, judge.protocol_name, judge.protocol_hash, judge.protocol.metric
            gradings.append(Grading(JUDGE, *spec, grades, usage))
            failures += [one.failure for one in judged if one.failure]
        for name, evaluator in self._own.items():
            grades = list(track(self._by_own(name, evaluator, attempts, recalls), f"{label}: {name}", len(attempts)))
            main = next((metric for grade in grades for metric in grade.metrics), "score")
            gradings.append(with_main(Grading(name, None, name, "", main, grades), main))
        return Graded(gradings, failures)

    def _by_scorers(self, attempts: Sequence[Attempt]) -> Grading:
        (name, main), *others = self._scorers.items()
        grades = score_answers(main, attempts)
        for _, other in others:
            grades = list(map(with_metrics, grades, score_answers(other, attempts)))
        recipe = {"scorer": name, "version": main.VERSION, "settings": main.recipe()}
        return Grading(METRICS, None, name, fingerprint(recipe), main.metric, grades)

    def _by_own(
        self, name: str, evaluator: Evaluator, attempts: Sequence[Attempt], recalls: Sequence[Recall]
    ) -> Iterator[Grade]:
        rows = zip(attempts, recalls, strict=True)
        for case in self._loaded.asked.cases:
            context = Context(self._loaded.asked.history(case))
            whole = context.render_all()
            for _, (attempt, recall) in zip(case.questions, rows, strict=False):
                if why := unanswered(attempt):
                    yield unscored(attempt.gold, why)
                    continue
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
