"""The artifact of one optimizer, at one budget and seed, on one reader's answers."""

from pathlib import Path
from statistics import fmean
from typing import Any

from msgspec import Struct, to_builtins

from membench_assets.assets.answers import Answers
from membench_assets.assets.grades import ComputedGrades, JudgeGrades
from membench_assets.config import Workspace, blaming
from membench_assets.engine.artifact import Artifact, BuildContext, BuildResult
from membench_assets.engine.planning import Planning
from membench_assets.llm import Estimate, estimate_blind
from membench_assets.stages.grade import judge_request_sizes
from membench_assets.stages.prompts import render_prompt
from membench_assets.stages.question_set import QuestionSet
from membench_assets.store.files import fingerprint, read_json, read_text, write_json, write_text
from membench_assets.store.manifest import Manifest
from membench_assets.tokens import count_tokens
from membench_assets.tuning.optimize import search
from membench_assets.tuning.optimize.budgets import most_calls, preset
from membench_assets.tuning.optimize.examples import EXCERPT_TOKENS
from membench_assets.tuning.optimize.parts import Parts, divide
from membench_assets.tuning.optimize.results import OptimizeResult, mean_after, mean_before
from membench_assets.tuning.optimize.scoring import Scoring, unbatched
from membench_assets.tuning.optimize.settings import OptimizeRun, OptimizeSettings
from membench_assets.tuning.optimize.transcript import transcript

FOLDER = "optimize"
FLAGS_FILE = "order.json"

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

    def __init__(self, answers: Answers, grades: ComputedGrades, settings: OptimizeSettings, run: OptimizeRun) -> None:
        self.answers = answers
        self.run = run
        origin = _origin_path(answers.workspace, answers.answering.template)
        self.start = read_text(origin) if origin.exists() else answers.answering.template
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

    def save_flags(self) -> None:
        settings = self._settings.model_dump(mode="json", exclude_unset=True)
        write_json(self.output.with_name(FLAGS_FILE), OptimizeFlags(self.run, settings))

    def build(self, step: BuildContext) -> BuildResult:
        questions, grades = self.answers.on_split.questions.read(), self._grades
        parts = self._parts(questions)
        with grades.grader.running(step.calls) as grader:
            scoring = Scoring(questions, self.answers.recalls.rows(), self.answers.answering, grader, step.calls)
            with transcript(self.output.with_name("dspy.log"), str(self)) as scoring.on_answer:
                prompt, result = search.optimize(self.run, scoring, self.start, parts, self._proposer, grades.metric)
        if prompt != self.start:
            write_text(_origin_path(self.workspace, prompt), self.start)
        write_text(self.prompt_path, prompt + "\n")
        write_json(self.output, result)
        facts = {"metric": result.metric, "changed": result.changed, "score_before": mean_before(result.test)}
        score = mean_after(result.test)
        rows = len(result.validation) + len(result.test)
        return BuildResult(rows, [self.prompt_path], facts=facts | ({} if score is None else {"score": score}))

    def metadata(self, manifest: Manifest) -> dict[str, Any]:
        return {**manifest.facts, "prompt": self.workspace.shown(self.prompt_path)}

    def estimate(self, planning: Planning) -> Estimate:
        questions = planning.read(self.answers.on_split.questions)
        train, validation, test = map(len, self._parts(questions))
        answers, proposals = most_calls(self.run, train, validation)
        answers += train + 2 * (validation + test)
        every = [question for _, question in questions.questions()]
        if planning.ready(self.answers.recalls):
            context = fmean(recall.tokens or 0 for recall in self.answers.recalls.rows())
        else:
            context = fmean(self.answers.largest_context(questions, case) for case, _ in questions.questions())
        tokens = context + fmean(count_tokens(render_prompt(self.start, " ", question)) for question in every)
        tokens += preset(self.run).demos * _DEMO_TOKENS + (_INSTRUCTION_TOKENS if proposals else 0)
        turns = answers * (1 + max(len(question.follow_ups) for question in every))
        reply = max(map(self.answers.longest_reply, every))
        return (
            estimate_blind(unbatched(self.answers.reader.settings), turns, round(turns * tokens), reply)
            + estimate_blind(unbatched(self._proposer), proposals, proposals * _PROPOSAL_TOKENS)
            + self._judging(questions, answers, reply)
        )

    def _judging(self, questions: QuestionSet, answers: int, reply: int) -> Estimate:
        grades = self._grades
        if not isinstance(grades, JudgeGrades) or not (sizes := judge_request_sizes(grades.judge, questions)):
            return Estimate()
        calls = -(-answers * len(sizes) // len(questions.gold))
        tokens, limit = reply + fmean(tokens for tokens, _ in sizes), sizes[0][1]
        return estimate_blind(unbatched(grades.judge.settings), calls, round(calls * tokens), limit)

    def _parts(self, questions: QuestionSet) -> Parts:
        with blaming(str(self.benchmark)):
            return divide(questions.cases, self._settings)


def _origin_path(workspace: Workspace, prompt: str) -> Path:
    """The file that holds what an optimized prompt started from.

    A reader that adopts one is still optimized from there. Otherwise adopting a prompt would outdate the search that
    found it, and the next search would pile its examples on those of the last.
    """
    return workspace.results / ".prompt-origins" / f"{fingerprint(prompt)[:32]}.txt"
