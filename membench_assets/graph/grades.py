"""The cells in which answers are graded: by the benchmark's scorer, and by each judge."""

from collections.abc import Iterator, Sequence
from functools import partial
from statistics import fmean
from typing import TYPE_CHECKING, Any

from membench_assets.grading import SCORERS
from membench_assets.grading.base import Attempt
from membench_assets.grading.judge import Judge
from membench_assets.graph.answers import UNLIMITED_REPLY, Answers
from membench_assets.graph.cells import Built, RowsCell, Step
from membench_assets.graph.datasets import QuestionSource
from membench_assets.graph.project import METRICS, Project
from membench_assets.llm import Estimate, estimate_blind
from membench_assets.progress import track
from membench_assets.stages import grade
from membench_assets.stages.asked import Asked
from membench_assets.store.files import fingerprint
from membench_assets.systems.context import Context
from membench_assets.tokens import count_tokens
from membench_assets.types import Answer, CaseEntry, Gold, Grade, Status

if TYPE_CHECKING:
    from membench_assets.graph.planning import Planning


def score_facts(metric: str, grades: Sequence[Grade], gold: Sequence[Gold]) -> dict[str, Any]:
    """The headline mean, which Dagster plots over time. The leaderboard has its interval."""
    scores = [row.score for row, one in zip(grades, gold, strict=True) if one.headline and row.score is not None]
    return {"metric": metric, "n_scored": len(scores), **({"score": round(fmean(scores), 6)} if scores else {})}


class Grades(RowsCell[Grade]):
    ROW = Grade

    model: str | None = None
    protocol: str
    protocol_hash: str
    metric: str

    def __init__(
        self, answers: RowsCell[Answer], questions: QuestionSource, judge: str, recipe: dict[str, Any]
    ) -> None:
        key, output = (*answers.key[:-1], judge, "grades"), answers.output.parent / judge / "grades.jsonl"
        super().__init__(answers.workspace, key, answers.benchmark, output, recipe, [answers, questions])
        self.answers = answers
        self.questions = questions
        self.judge_name = judge

    def attempts(self, asked: Asked, answers: Sequence[Answer]) -> Iterator[Attempt]:
        """Matched by id, since a closed round may have answered other questions than the split now has."""

        def history(case: CaseEntry) -> str:
            return Context(asked.history(case)).render_all()

        by_id = {answer.question_id: answer for answer in answers}
        for (case, question), gold in zip(asked.questions(), asked.gold, strict=True):
            answer = by_id.get(question.id) or Answer(question.id, None, None, Status.MISSING)
            yield Attempt(question, gold, answer, partial(history, case))


class ScorerGrades(Grades):
    """Each answer's scores by the benchmark's own model-free rules."""

    def __init__(self, answers: RowsCell[Answer], questions: QuestionSource, name: str, options: Any) -> None:
        self.scorer = SCORERS[name].model_validate(options)
        recipe = {"scorer": name, "version": self.scorer.VERSION, "settings": self.scorer.recipe()}
        super().__init__(answers, questions, METRICS, {**recipe, "stages": {"grade": grade.VERSION}})
        self.protocol, self.protocol_hash, self.metric = name, fingerprint(recipe), self.scorer.metric

    def build(self, step: Step) -> Built:
        asked = self.questions.read()
        attempts = track(self.attempts(asked, self.answers.rows()), str(self), len(asked.gold))
        grades = grade.score_answers(self.scorer, attempts)
        return self.write(grades, facts=score_facts(self.metric, grades, asked.gold))


class JudgeGrades(Grades):
    """A judge's verdict on each answer, by one protocol."""

    asks_again = True

    def __init__(self, answers: RowsCell[Answer], questions: QuestionSource, name: str, judge: Judge) -> None:
        super().__init__(answers, questions, name, judge.recipe())
        self.judge = judge
        self.endpoint, self.model = judge.settings.endpoint, judge.settings.model
        self.protocol, self.protocol_hash, self.metric = judge.protocol_name, judge.protocol_hash, judge.protocol.metric

    def build(self, step: Step) -> Built:
        asked = self.questions.read()
        judged = self.judge.grade(self.attempts(asked, self.answers.rows()), step.calls)
        results = list(track(judged, str(self), len(asked.gold)))
        grades = [result.grade for result in results]
        facts = score_facts(self.metric, grades, asked.gold)
        return self.write(grades, (result.usage for result in results), (result.failure for result in results), facts)

    def estimate(self, planning: "Planning") -> Estimate:
        asked, model = planning.asked(self.questions), self.judge.settings
        if planning.ready(self.answers):
            return planning.calls.estimate(model, self.judge.requests(self.attempts(asked, self.answers.rows())))
        questions = [question for _, question in asked.questions()]
        blanks = [Answer(q.id, "?", None, Status.OK, follow_ups=("?",) * len(q.follow_ups)) for q in questions]
        longest = self.answers.longest_reply if isinstance(self.answers, Answers) else lambda _: UNLIMITED_REPLY
        reply = max((longest(question) * (1 + len(question.follow_ups)) for question in questions), default=0)
        total = Estimate()
        for request in self.judge.requests(self.attempts(asked, blanks)):
            tokens = sum(count_tokens(message.content) for message in request.messages)
            total += estimate_blind(model, 1, tokens + reply, request.max_tokens)
        return total


class Graders:
    """Makes the grade cells below any answers. Judges are live: they follow the config, not a lock."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self.judges: dict[str, dict[str, Judge]] = {benchmark: {} for benchmark in project.benchmarks}
        for name, settings in project.judges.items():
            for benchmark in project.narrowed(settings.benchmarks):
                terms, written = project.terms[benchmark], settings.protocol_for(benchmark)
                with project.file.at("judges", name, "protocol", benchmark):
                    judge = Judge(settings, project.workspace, written, terms.protocol, terms.protocol_options)
                self.judges[benchmark][name] = judge

    def cells(self, answers: RowsCell[Answer], questions: QuestionSource) -> list[Grades]:
        terms = self._project.terms[questions.benchmark]
        scored = [ScorerGrades(answers, questions, terms.scorer, terms.scorer_options)] if terms.scorer else []
        judges = self.judges[questions.benchmark]
        return [*scored, *(JudgeGrades(answers, questions, name, judge) for name, judge in judges.items())]
