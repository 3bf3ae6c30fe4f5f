"""The artifacts in which answers are graded: by the benchmark's scorer, and by each judge."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from membench_assets.assets.answers import UNLIMITED_REPLY, Answers
from membench_assets.assets.datasets import QuestionSource
from membench_assets.assets.project import METRICS, Project
from membench_assets.engine.artifact import BuildContext, BuildResult, RowsArtifact
from membench_assets.engine.planning import Planning
from membench_assets.grading import SCORERS
from membench_assets.grading.base import Scorer
from membench_assets.grading.judge import Judge
from membench_assets.llm import Estimate, estimate_blind
from membench_assets.progress import track
from membench_assets.stages import grade
from membench_assets.stages.grade import attempts_of
from membench_assets.store.files import fingerprint
from membench_assets.tokens import count_tokens
from membench_assets.types import Answer, Gold, Grade, Status


def score_facts(metric: str, grades: Sequence[Grade], gold: Sequence[Gold]) -> dict[str, Any]:
    """The headline mean, which Dagster plots over time. The leaderboard has its interval."""
    scores = [row.score for row, one in zip(grades, gold, strict=True) if one.headline and row.score is not None]
    return {"metric": metric, "n_scored": len(scores), **({"score": round(fmean(scores), 6)} if scores else {})}


class GivenAnswers(RowsArtifact[Answer]):
    """Answers that take no model to make, so that a plan can read them ahead."""

    ROW = Answer

    @abstractmethod
    def preview(self, planning: Planning) -> list[Answer]: ...


class Grades(RowsArtifact[Grade]):
    ROW = Grade

    protocol: str
    protocol_hash: str

    def __init__(
        self, answers: RowsArtifact[Answer], questions: QuestionSource, judge: str, recipe: dict[str, Any]
    ) -> None:
        key, output = (*answers.key[:-1], judge, "grades"), answers.output.parent / judge / "grades.jsonl"
        super().__init__(answers.workspace, key, answers.benchmark, output, recipe, [answers, questions])
        self.answers = answers
        self.questions = questions
        self.judge_name = judge

    @property
    @abstractmethod
    def metric(self) -> str: ...

    @property
    def model(self) -> str | None:
        return None


class ScorerGrades(Grades):
    """Each answer's scores by the benchmark's own model-free rules."""

    def __init__(self, answers: RowsArtifact[Answer], questions: QuestionSource, scorers: Mapping[str, Scorer]) -> None:
        """The first scorer is the main one; the others only add metrics."""
        self.scorer, *self._others = scorers.values()
        main, *others = (
            {"scorer": name, "version": one.VERSION, "settings": one.recipe()} for name, one in scorers.items()
        )
        recipe = {**main, **({"scorers": others} if others else {}), "stages": {"grade": grade.VERSION}}
        super().__init__(answers, questions, METRICS, recipe)
        self.protocol, self.protocol_hash = next(iter(scorers)), fingerprint(main)

    @property
    def metric(self) -> str:
        return self.scorer.metric

    def build(self, step: BuildContext) -> BuildResult:
        asked, answers = self.questions.read(), self.answers.rows()

        def score(scorer: Scorer) -> list[Grade]:
            return grade.score_answers(scorer, track(attempts_of(asked, answers), str(self), len(asked.gold)))

        grades = score(self.scorer)
        for other in self._others:
            grades = list(map(grade.with_metrics, grades, score(other)))
        return self.write(grades, facts=score_facts(self.metric, grades, asked.gold))


class JudgeGrades(Grades):
    """A judge's verdict on each answer, by one protocol."""

    asks_again = True

    def __init__(self, answers: RowsArtifact[Answer], questions: QuestionSource, name: str, judge: Judge) -> None:
        super().__init__(answers, questions, name, judge.recipe())
        self.judge = judge
        self.endpoint = judge.settings.endpoint
        self.protocol, self.protocol_hash = judge.protocol_name, judge.protocol_hash

    @property
    def metric(self) -> str:
        return self.judge.protocol.metric

    @property
    def model(self) -> str:
        return self.judge.settings.model

    def build(self, step: BuildContext) -> BuildResult:
        asked = self.questions.read()
        judged = self.judge.grade(attempts_of(asked, self.answers.rows()), step.calls)
        results = list(track(judged, str(self), len(asked.gold)))
        grades = [result.grade for result in results]
        facts = score_facts(self.metric, grades, asked.gold)
        return self.write(grades, (result.usage for result in results), (result.failure for result in results), facts)

    def estimate(self, planning: Planning) -> Estimate:
        asked, model = planning.read(self.questions), self.judge.settings
        if planning.ready(self.answers):
            return planning.calls.estimate(model, self.judge.requests(attempts_of(asked, self.answers.rows())))
        if isinstance(self.answers, GivenAnswers):
            return planning.calls.estimate(
                model, self.judge.requests(attempts_of(asked, self.answers.preview(planning)))
            )
        questions = [question for _, question in asked.questions()]
        blanks = [Answer(q.id, "?", None, Status.OK, follow_ups=("?",) * len(q.follow_ups)) for q in questions]
        longest = self.answers.longest_reply if isinstance(self.answers, Answers) else lambda _: UNLIMITED_REPLY
        reply = max((longest(question) * (1 + len(question.follow_ups)) for question in questions), default=0)
        total = Estimate()
        for request in self.judge.requests(attempts_of(asked, blanks)):
            tokens = sum(count_tokens(message.content) for message in request.messages)
            total += estimate_blind(model, 1, tokens + reply, request.max_tokens)
        return total


class Graders:
    """Makes the grade artifacts below any answers. Judges are live: they follow the config, not a lock."""

    def __init__(self, project: Project) -> None:
        self._scorers = {benchmark: _scorers(project, benchmark) for benchmark in project.benchmarks}
        self.judges: dict[str, dict[str, Judge]] = {benchmark: {} for benchmark in project.benchmarks}
        for name, settings in project.judges.items():
            for benchmark in project.narrowed(settings.benchmarks):
                spec, written = project.specs[benchmark], settings.protocol_for(benchmark)
                with project.file.at("judges", name, "protocol", benchmark):
                    judge = Judge(settings, project.workspace, written, spec.protocol, spec.protocol_options)
                self.judges[benchmark][name] = judge

    def artifacts(self, answers: RowsArtifact[Answer], questions: QuestionSource) -> list[Grades]:
        scorers = self._scorers[questions.benchmark]
        scored = [ScorerGrades(answers, questions, scorers)] if scorers else []
        judges = self.judges[questions.benchmark]
        return [*scored, *(JudgeGrades(answers, questions, name, judge) for name, judge in judges.items())]


def _scorers(project: Project, benchmark: str) -> dict[str, Scorer]:
    spec = project.specs[benchmark]
    options = {spec.scorer: spec.scorer_options} if spec.scorer else {}
    scorers = {name: SCORERS[name].model_validate(one) for name, one in options.items()}
    for name, written in project.benchmarks[benchmark].scorers.items():
        with project.file.at("benchmarks", benchmark, "scorers", name):
            scorers[name] = SCORERS[name].model_validate({**options.get(name, {}), **(written or {})})
    return scorers
