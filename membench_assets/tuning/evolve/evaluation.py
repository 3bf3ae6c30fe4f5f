"""Scores one pipeline on some tuning questions. It runs in a new sandboxed process, and the grading stays here."""

import math
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import islice

from membench_assets.errors import MembenchError
from membench_assets.stages.question_set import QuestionSet
from membench_assets.stages.recall import hold, query_for
from membench_assets.systems.base import CallFailed, Memory, Services
from membench_assets.systems.context import Context
from membench_assets.systems.worker.evolved import Evolved
from membench_assets.systems.worker.evolved_memory import PipelineFailed
from membench_assets.tuning.evolve.objective import Marked, Objective
from membench_assets.tuning.evolve.record import QuestionScore
from membench_assets.tuning.evolve.sides import TuningQuestion, as_asked, by_case
from membench_assets.tuning.evolve.stops import Rejected, check_answered
from membench_assets.types import Failure, Passage, Recall

BATCH = 20  # questions between two chances to stop early

_EXCERPT_CHARS = 700


@dataclass(frozen=True)
class PipelineEvaluation:
    asked: QuestionSet
    system: Evolved
    objective: Objective
    services: Services

    def batches(
        self, source: str, posed: Sequence[TuningQuestion], deadline: float = math.inf, *, explained: bool = False
    ) -> Generator[list[QuestionScore], None, None]:
        """Results in the order of `posed`. `explained` adds, for the proposer, what went wrong with each."""
        with closing(self.system.running(source, self.services)) as memory:
            memory.deadline = deadline
            recalled = self._recalls(memory, posed)
            for start in range(0, len(posed), BATCH):
                batch = posed[start : start + BATCH]
                try:
                    recalls = list(islice(recalled, len(batch)))
                except PipelineFailed as error:
                    raise Rejected("crash", str(error)) from None
                except CallFailed as error:
                    check_answered([Failure("", error.status, str(error))])
                    raise
                marks = self.objective.mark(as_asked(batch, self.asked), recalls, self.services.calls)
                yield [
                    QuestionScore(mark.score, recall.tokens, self._failure(one, recall, mark) if explained else None)
                    for one, recall, mark in zip(batch, recalls, marks, strict=True)
                ]

    def _recalls(self, memory: Memory, posed: Sequence[TuningQuestion]) -> Iterator[Recall]:
        for case, group in by_case(posed):
            context = Context(self.asked.history(case))
            queries = [query_for(self.system, one.question) for one in group]
            memory.reset()
            memory.ingest(context.history)
            memory.expect(queries)
            for one, query in zip(group, queries, strict=True):
                recalled = memory.query(query, self.system.recall.budget_tokens)
                try:
                    yield hold(self.system, context, one.question, recalled)
                except MembenchError as error:
                    raise PipelineFailed(str(error)) from None

    def _failure(self, posed: TuningQuestion, recall: Recall, mark: Marked) -> str | None:
        if mark.score is None or mark.score >= 1:
            return None
        context, gold = Context(self.asked.history(posed.case)), posed.gold
        found = {passage.item for passage in recall.passages}
        parts = {
            "Question": posed.question.in_full,
            "Type": gold.question_type,
            "Right answer": " | ".join(gold.answers or gold.rubric),
            "Reply": mark.reply,
            "Evidence that was not quoted": context.render(Passage(one) for one in gold.evidence if one not in found),
            "Recalled first": recall.prompt or context.render(recall.passages[:3]) or "nothing",
            "Score": f"{mark.score:.2f}",
        }
        return "\n".join(f"{name}: {text[:_EXCERPT_CHARS]}" for name, text in parts.items() if text)
