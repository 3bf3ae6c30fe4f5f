"""The artifact of one optimizer, at one budget and seed, on one reader's answers."""

from pathlib import Path
from statistics import fmean
from typing import Any

from msgspec import Struct, to_builtins

from membench_assets.assets.answers import Answers
from membench_assets.assets.grades import JudgeGrades, ScorerGrades
from membench_assets.engine.artifact import Artifact, BuildContext, BuildResult
from membench_assets.engine.planning import Planning
from membench_assets.errors import MembenchError
from membench_assets.llm import Estimate, estimate_blind
from membench_assets.stages.grade import attempts_of
from membench_assets.stages.prompts import render_prompt
from membench_assets.stages.question_set import QuestionSet
from membench_assets.store.files import read_json, read_text, write_json, write_text
from membench_assets.store.manifest import Manifest
from membench_assets.tokens import count_tokens
from membench_assets.tuning.optimize import search
from membench_assets.tuning.optimize.budgets import most_calls, preset
from membench_assets.tuning.optimize.examples import EXCERPT_TOKENS
from membench_assets.tuning.optimize.origins import origin_of, remember_origin
from membench_assets.tuning.optimize.parts import Parts, divide
from membench_assets.tuning.optimize.results import OptimizeResult, mean_after, mean_before
from membench_assets.tuning.optimize.scoring import Scoring, one_at_a_time
from membench_assets.tuning.optimize.settings import OptimizeRun, OptimizeSettings
from membench_assets.tuning.optimize.transcript import transcript
from membench_assets.types import Answer, Status

FOLDER = "optimize"
ORDER_FILE = "order.json"

_WITHOUT_PROPOSALS = ("labeled", "bootstrap", "random-search")

# What an estimate allows for text that does not exist yet.
_INSTRUCTION_TOKENS = 500
_DEMO_TOKENS = EXCERPT_TOKENS + 100
_PROPOSAL_TOKENS = 1000 + 10 * _DEMO_TOKENS


class OptimizeFlags(Struct, frozen=True):
    """`order.json`, which keeps a run in the graph when only flags asked for it."""

    run: OptimizeRun
    settings: dict[str, Any]
    format: int = 1


class Optimization(Artifact):
    """A reader's prompt, tuned by a DSPy optimizer on the tuning split and tested on questions that it never saw."""

    ON_DEMAND = True
    OPEN_ENDED = True

    def __init__(
        self, answers: Answers, grades: ScorerGrades | JudgeGrades, settings: OptimizeSettings, run: OptimizeRun
    ) -> None:
        self.answers = answers
        self.run = run
        self.start = origin_of(answers.workspace, answers.answering.template)
        self.endpoint = answers.endpoint
        self._grades = grades
        self._settings = settings
        self._proposer = settings.proposer(answers.reader.settings)
        recipe = {
            **to_builtins(run),
            "reader": {**answers.recipe, "prompt": self.start},
            "grader": grades.recipe,
            "prompt_model": None if run.optimizer in _WITHOUT_PROPOSALS else self._proposer.recipe(),
            "questions": {part: getattr(settings, part) for part in Parts._fields},
            "stages": {"optimize": search.VERSION},
        }
        key, folder = (*answers.key[:-1], FOLDER, run.name), answers.output.parent / FOLDER / run.name
        parents = [answers.recalls, answers.on_split.questions]
        super().__init__(answers.workspace, key, answers.benchmark, folder / "result.json", recipe, parents)

    @property
    def prompt_path(self) -> Path:
        return self.output.with_name("prompt.txt")

    def prompt(self) -> str:
        return read_text(self.prompt_path).strip()

    def result(self) -> OptimizeResult:
        return read_json(self.output, OptimizeResult)

    def place_order(self) -> None:
        settings = self._settings.model_dump(mode="json", exclude_unset=True)
        write_json(self.output.with_name(ORDER_FILE), OptimizeFlags(self.run, settings))

    def build(self, step: BuildContext) -> BuildResult:
        asked, grades = self.answers.on_split.questions.read(), self._grades
        grader = grades.judge if isinstance(grades, JudgeGrades) else grades.scorer
        scoring = Scoring(asked, self.answers.recalls.rows(), self.answers.answering, grader, step.calls)
        parts = self._parts(asked)
        with transcript(self.output.with_name("dspy.log"), str(self)) as scoring.on_answer:
            prompt, result = search.optimize(self.run, scoring, self.start, parts, self._proposer, grades.metric)
        remember_origin(self.workspace, prompt, self.start)
        write_text(self.prompt_path, prompt + "\n")
        write_json(self.output, result)
        facts = {"metric": result.metric, "changed": result.changed, "score_before": mean_before(result.test)}
        score = mean_after(result.test)
        rows = len(result.validation) + len(result.test)
        return BuildResult(rows, [self.prompt_path], facts=facts | ({} if score is None else {"score": score}))

    def metadata(self, manifest: Manifest) -> dict[str, Any]:
        return {**manifest.facts, "prompt": self.workspace.shown(self.prompt_path)}

    def estimate(self, planning: Planning) -> Estimate:
        asked = planning.read(self.answers.on_split.questions)
        train, validation, test = map(len, self._parts(asked))
        answers, proposals = most_calls(self.run, train, validation)
        answers += train + 2 * (validation + test)
        questions = [question for _, question in asked.questions()]
        if planning.ready(self.answers.recalls):
            context = fmean(recall.tokens or 0 for recall in self.answers.recalls.rows())
        else:
            context = fmean(self.answers.largest_context(asked, case) for case, _ in asked.questions())
        tokens = context + fmean(count_tokens(render_prompt(self.start, " ", question)) for question in questions)
        tokens += preset(self.run).demos * _DEMO_TOKENS + (_INSTRUCTION_TOKENS if proposals else 0)
        turns = answers * (1 + max(len(question.follow_ups) for question in questions))
        reply = max(map(self.answers.longest_reply, questions))
        return (
            estimate_blind(one_at_a_time(self.answers.reader.settings), turns, round(turns * tokens), reply)
            + estimate_blind(one_at_a_time(self._proposer), proposals, proposals * _PROPOSAL_TOKENS)
            + self._judging(asked, answers, reply)
        )

    def _judging(self, asked: QuestionSet, answers: int, reply: int) -> Estimate:
        if not isinstance(self._grades, JudgeGrades):
            return Estimate()
        judge = self._grades.judge
        blanks = [
            Answer(q.id, "?", None, Status.OK, follow_ups=("?",) * len(q.follow_ups)) for _, q in asked.questions()
        ]
        requests = list(judge.requests(attempts_of(asked, blanks)))
        if not requests:
            return Estimate()
        calls = -(-answers * len(requests) // len(blanks))
        tokens = reply + fmean(sum(count_tokens(one.content) for one in request.messages) for request in requests)
        return estimate_blind(one_at_a_time(judge.settings), calls, round(calls * tokens), requests[0].max_tokens)

    def _parts(self, asked: QuestionSet) -> Parts:
        try:
            return divide(asked.cases, self._settings)
        except MembenchError as error:
            raise MembenchError(f"{self.benchmark}: {error}") from None
