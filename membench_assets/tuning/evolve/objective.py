"""What a search maximises: a score for each question, by the stages of an ordinary run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, TypeVar

from membench_assets.assets.graph import Graph
from membench_assets.config.settings import without_prices
from membench_assets.errors import MembenchError
from membench_assets.llm import ModelClient
from membench_assets.registry import check_known
from membench_assets.stages import evidence
from membench_assets.stages.answer import Answering, answer_questions
from membench_assets.stages.grade import Grader, JudgeGrader, ScorerGrader
from membench_assets.stages.question_set import QuestionSet
from membench_assets.systems.base import System
from membench_assets.tuning.evolve.settings import EvolveSettings
from membench_assets.tuning.evolve.stops import check_answered
from membench_assets.types import Gold, Recall

T = TypeVar("T")


class ScoredReply(NamedTuple):
    score: float | None
    text: str | None = None


@dataclass(frozen=True)
class Objective:
    """With no grader, it is evidence recall."""

    metric: str
    answering: Answering | None = None  # None for a system that answers for itself
    grader: Grader | None = None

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
            return cls(judge.protocol.metric, answering, JudgeGrader(judge))
        name, main = next(iter(graph.graders.scorers[benchmark].items()), ("", None))
        if main and main.own_code and not settings.objective:
            return cls(main.metric, answering, ScorerGrader({name: main}))
        if spec.scorer is None:
            raise MembenchError(f"`{benchmark}` has no F1. Choose the objective `judge` or `evidence`.")
        return cls("f1", answering, ScorerGrader({spec.scorer: graph.graders.scorers[benchmark][spec.scorer]}))

    @property
    def by_evidence(self) -> bool:
        return self.grader is None

    def recipe(self) -> dict[str, Any]:
        recipe: dict[str, Any] = without_prices(self.format_1_recipe())
        return recipe

    def format_1_recipe(self) -> dict[str, Any]:
        own = isinstance(self.grader, ScorerGrader) and self.grader.runs_own_code
        return {
            **({"code": self.grader.protocol_hash} if self.grader and own else {}),
            "metric": self.metric,
            "reader": self.answering and [self.answering.model.format_1_recipe(), self.answering.template],
            "scorer": self.grader.scorer.recipe() if isinstance(self.grader, ScorerGrader) else None,
            "judge": self.grader.judge.format_1_recipe() if isinstance(self.grader, JudgeGrader) else None,
        }

    def usable(self, gold: Gold) -> bool:
        return evidence.in_headline(gold) if self.by_evidence else gold.headline

    def score(self, questions: QuestionSet, recalls: Sequence[Recall], calls: ModelClient) -> list[ScoredReply]:
        if self.grader is None:
            # Only quoted turns count. The sources that a pipeline claims for its own text would be free to invent.
            quoted = [Recall(one.question_id, one.status) if _own_text(one) else one for one in recalls]
            return [ScoredReply(grade.score) for grade in evidence.grade_evidence(questions, quoted, "items")]
        answers = answer_questions(self.answering, questions, recalls, calls, "answers")
        check_answered(answers.failures)
        grades = self.grader.grade(questions, answers.rows, calls, "grades")
        check_answered(grades.failures)
        pairs = zip(grades.rows, answers.rows, strict=True)
        return [ScoredReply(grade.metrics.get(self.metric), answer.hypothesis) for grade, answer in pairs]


def _own_text(recall: Recall) -> bool:
    return recall.prompt is not None or recall.answer is not None


def _chosen(what: str, name: str | None, known: Mapping[str, T], objective: str) -> T:
    if name is None and len(known) == 1:
        return next(iter(known.values()))
    if name is None:
        mend = f"Choose one of {', '.join(known)} with --{what}" if known else f"Add one under `{what}s:`"
        raise MembenchError(f"The objective `{objective}` needs one {what}. {mend}, or use the objective `evidence`.")
    check_known(what, known, name)
    return known[name]
