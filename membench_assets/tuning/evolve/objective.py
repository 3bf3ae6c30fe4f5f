"""What a search maximises: a score for each question, by the stages of an ordinary run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, TypeVar

from membench_assets.assets.graph import Graph
from membench_assets.errors import MembenchError
from membench_assets.grading import SCORERS
from membench_assets.grading.base import Scorer
from membench_assets.grading.judge import Judge
from membench_assets.llm import ModelClient
from membench_assets.registry import unknown
from membench_assets.stages import evidence
from membench_assets.stages.answer import Answering, own_answers
from membench_assets.stages.grade import attempts_of, score_answers
from membench_assets.stages.question_set import QuestionSet
from membench_assets.systems.base import System
from membench_assets.tuning.evolve.settings import EvolveSettings
from membench_assets.tuning.evolve.stops import check_answered
from membench_assets.types import Gold, Recall

T = TypeVar("T")


class Marked(NamedTuple):
    score: float | None
    reply: str | None = None


@dataclass(frozen=True)
class Objective:
    """With neither a scorer nor a judge, it is evidence recall."""

    metric: str
    answering: Answering | None = None  # None for a system that answers for itself
    scorer: Scorer | None = None
    judge: Judge | None = None

    @classmethod
    def of(cls, graph: Graph, benchmark: str, settings: EvolveSettings, system: System) -> Self:
        project, spec = graph.project, graph.project.specs[benchmark]
        readers = {name: reader for name, reader in project.readers.items() if benchmark in reader.templates}
        answers = bool(readers or settings.reader) or system.returns == "answer"
        objective = settings.objective or ("judge" if settings.judge else "f1" if answers else "evidence")
        if objective == "evidence":
            return cls(evidence.METRIC)
        answering = None
        if system.returns != "answer":
            reader = _chosen("reader", settings.reader, readers, objective)
            drop = project.benchmarks[benchmark].overflow == "drop"
            answering = Answering(reader.settings, reader.templates[benchmark], spec.max_tokens, drop)
        if objective == "judge":
            judge = _chosen("judge", settings.judge, graph.graders.judges[benchmark], objective)
            return cls(judge.protocol.metric, answering, judge=judge)
        if spec.scorer is None:
            raise MembenchError(f"`{benchmark}` has no F1. Choose the objective `judge` or `evidence`.")
        options = {**spec.scorer_options, **(project.benchmarks[benchmark].scorers.get(spec.scorer) or {})}
        return cls("f1", answering, SCORERS[spec.scorer].model_validate(options))

    @property
    def by_evidence(self) -> bool:
        return not (self.scorer or self.judge)

    def recipe(self) -> dict[str, Any]:
        return {
            "metric": self.metric,
            "reader": self.answering and [self.answering.model.recipe(), self.answering.template],
            "scorer": self.scorer and self.scorer.recipe(),
            "judge": self.judge and self.judge.recipe(),
        }

    def usable(self, gold: Gold) -> bool:
        return gold.headline and (not self.by_evidence or (bool(gold.evidence) and not gold.abstention))

    def mark(self, asked: QuestionSet, recalls: Sequence[Recall], calls: ModelClient) -> list[Marked]:
        if self.by_evidence:
            # Only quoted turns count. The sources that a pipeline claims for its own text would be free to invent.
            quoted = (Recall(one.question_id, one.status) if _own_text(one) else one for one in recalls)
            rows = zip(asked.questions(), asked.gold, quoted, strict=True)
            grades = (evidence.grade_recall(gold, one, asked.history(case), "items") for (case, _), gold, one in rows)
            return [Marked(grade.score) for grade in grades]
        by_id = {recall.question_id: recall for recall in recalls}
        results = (
            self.answering.answer(asked, by_id, calls, "answers") if self.answering else own_answers(asked, recalls)
        )
        check_answered(result.failure for result in results)
        answers = [result.answer for result in results]
        if self.judge:
            judged = list(self.judge.grade(attempts_of(asked, answers), calls))
            check_answered(one.failure for one in judged)
            scores = [one.grade.score for one in judged]
        else:
            assert self.scorer
            scores = [grade.metrics.get("f1") for grade in score_answers(self.scorer, attempts_of(asked, answers))]
        return [Marked(score, answer.hypothesis) for score, answer in zip(scores, answers, strict=True)]


def _own_text(recall: Recall) -> bool:
    return recall.prompt is not None or recall.answer is not None


def _chosen(what: str, name: str | None, known: Mapping[str, T], objective: str) -> T:
    if name is None and len(known) == 1:
        return next(iter(known.values()))
    if name is None:
        mend = f"Choose one of {', '.join(known)} with --{what}" if known else f"Add one under `{what}s:`"
        raise MembenchError(f"The objective `{objective}` needs one {what}. {mend}, or use the objective `evidence`.")
    if name not in known:
        raise MembenchError(unknown(what, name, known))
    return known[name]
