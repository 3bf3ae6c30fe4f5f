"""The artifacts in which answers are graded: by the benchmark's scorer, and by each judge."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import lru_cache, partial
from pathlib import Path
from statistics import fmean
from typing import Any

from membench_assets.assets.answers import UNLIMITED_REPLY, ReaderAnswers
from membench_assets.assets.datasets import Dataset, QuestionSource
from membench_assets.assets.project import METRICS, Project
from membench_assets.engine.artifact import BuildContext, BuildResult, RowsArtifact
from membench_assets.engine.planning import Planning, Previewable
from membench_assets.errors import MembenchError
from membench_assets.grading.base import ANY_SCRIPT, Scorer
from membench_assets.grading.judge import Judge
from membench_assets.llm import Estimate, ModelClient, estimate_blind
from membench_assets.llm.settings import Price
from membench_assets.progress import prints_kept_beside
from membench_assets.stages import grade
from membench_assets.stages.grade import Grader, JudgeGrader, ScorerGrader, attempt_maker, attempts_of
from membench_assets.store.manifest import cached_hash
from membench_assets.types import Answer, Gold, Grade


def score_facts(metric: str, grades: Sequence[Grade], gold: Sequence[Gold]) -> dict[str, Any]:
    """The headline mean, which Dagster plots over time. The leaderboard has its interval."""
    scores = [row.score for row, one in zip(grades, gold, strict=True) if one.headline and row.score is not None]
    return {"metric": metric, "n_scored": len(scores), **({"score": round(fmean(scores), 6)} if scores else {})}


@lru_cache(maxsize=1 << 12)
def _is_ascii(path: Path, sha256: str) -> bool:
    return path.read_bytes().isascii()


class Grades(RowsArtifact[Grade]):
    ROW = Grade

    protocol: str
    protocol_hash: str
    price: Price | None = None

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

    @property
    def grader_hash(self) -> str:
        """Grades with the same are one column of a table. A further scorer only adds metrics to its column."""
        return self.recipe_hash if self.model else self.protocol_hash


class ComputedGrades(Grades):
    """Grades that a grader gives here, unlike those that come with an imported file."""

    def __init__(self, answers: RowsArtifact[Answer], questions: QuestionSource, name: str, grader: Grader) -> None:
        super().__init__(answers, questions, name, grader.recipe)
        self.grader = grader
        self.protocol, self.protocol_hash = grader.protocol, grader.protocol_hash

    @property
    def metric(self) -> str:
        return self.grader.metric

    @property
    def model(self) -> str | None:
        return self.grader.model

    def build(self, step: BuildContext) -> BuildResult:
        questions = self.questions.read()
        grades = self.grader.grade(questions, self.answers.rows(), step.calls, str(self))
        return self.write(*grades, score_facts(self.metric, grades.rows, questions.gold))


class ScorerGrades(ComputedGrades):
    """Each answer's scores by the benchmark's own model-free rules."""

    def build(self, step: BuildContext) -> BuildResult:
        held_out = any(one.key[0] == "heldout" for one in self.ancestors)  # an import's too, which are in no round
        with prints_kept_beside(self.output) if held_out else nullcontext():
            return super().build(step)

    def live_inputs(self) -> dict[str, str]:
        """Stands for a new version of the scorer, which outdates only the grades that it can change."""
        if not (isinstance(self.grader, ScorerGrader) and self.grader.reads_any_script):
            return {}
        texts = [self.answers.output, *(one.gold_path for one in self.ancestors if isinstance(one, Dataset))]
        in_ascii = all(_is_ascii(path, cached_hash(path)) for path in texts if path.exists())
        return {} if in_ascii else {"rules for text beyond ASCII": ANY_SCRIPT}

    def check(self) -> None:
        self.grader.check()


class JudgeGrades(ComputedGrades):
    """A judge's verdict on each answer, by one protocol."""

    asks_again = True

    def __init__(self, answers: RowsArtifact[Answer], questions: QuestionSource, name: str, judge: Judge) -> None:
        super().__init__(answers, questions, name, JudgeGrader(judge))
        self.judge = judge
        self.endpoint, self.price = judge.settings.endpoint, judge.settings.price

    def ask_ahead(self, calls: ModelClient) -> Callable[[Answer], None]:
        try:
            ask, attempt = self.judge.asking_ahead(calls), attempt_maker(self.questions.read())
        except MembenchError:  # a protocol that cannot be fetched fails this step, and not the answers
            return super().ask_ahead(calls)
        return lambda answer: ask(attempt(answer))

    def estimate(self, planning: Planning) -> Estimate:
        questions, model = planning.read(self.questions), self.judge.settings
        if isinstance(self.answers, Previewable) or planning.ready(self.answers):
            answers = planning.read(self.answers) if isinstance(self.answers, Previewable) else self.answers.rows()
            return planning.calls.estimate(model, self.judge.requests(attempts_of(questions, answers)))
        longest = self.answers.longest_reply if isinstance(self.answers, ReaderAnswers) else lambda _: UNLIMITED_REPLY
        reply = max((longest(one) * (1 + len(one.follow_ups)) for _, one in questions.questions()), default=0)
        sizes = grade.judge_request_sizes(self.judge, questions)
        return sum((estimate_blind(model, 1, tokens + reply, limit) for tokens, limit in sizes), Estimate())


class Graders:
    """Makes the grade artifacts below any answers. Judges follow the config, even below a lock's answers."""

    def __init__(self, project: Project) -> None:
        self.scorers: dict[str, dict[str, Scorer]] = {}
        for name, written in project.benchmarks.items():
            blaming = partial(project.file.at, "benchmarks", name, "scorers")
            self.scorers[name] = grade.create_scorers(project.specs[name], written.scorers, blaming, project.workspace)
        self.judges: dict[str, dict[str, Judge]] = {benchmark: {} for benchmark in project.benchmarks}
        for name, settings in project.judges.items():
            for benchmark in project.narrowed(settings.benchmarks):
                spec, protocol = project.specs[benchmark], settings.protocol_for(benchmark)
                with project.file.at("judges", name, "protocol", benchmark):
                    judge = Judge(settings, project.workspace, protocol, spec.protocol, spec.protocol_options)
                self.judges[benchmark][name] = judge

    def artifacts(self, answers: RowsArtifact[Answer], questions: QuestionSource) -> list[Grades]:
        scorers = self.scorers[questions.benchmark]
        scored = [ScorerGrades(answers, questions, METRICS, ScorerGrader(scorers))] if scorers else []
        judges = self.judges[questions.benchmark]
        return [*scored, *(JudgeGrades(answers, questions, name, judge) for name, judge in judges.items())]
