"""Scores one pipeline on some tuning questions. It runs in a new sandboxed process, and is graded outside it."""

import math
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import chain, islice

from membench_assets.progress import prints_to
from membench_assets.stages.playback import Playback
from membench_assets.stages.question_set import QuestionSet
from membench_assets.stages.recall import recall_timeline
from membench_assets.stages.timeline import timelines
from membench_assets.systems.base import CallFailed, InvalidRecall, Memory, Services, SystemFailed
from membench_assets.systems.context import Context
from membench_assets.systems.worker.evolved import Evolved
from membench_assets.tuning.evolve.objective import Objective, ScoredReply
from membench_assets.tuning.evolve.record import QuestionScore
from membench_assets.tuning.evolve.sides import TuningQuestion
from membench_assets.tuning.evolve.stops import Rejected, check_answered
from membench_assets.types import Failure, Passage, Recall

BATCH = 20  # questions between two chances to stop early

_EXCERPT_CHARS = 700


@dataclass(frozen=True)
class PipelineEvaluation:
    questions: QuestionSet
    system: Evolved
    objective: Objective
    services: Services

    def batches(
        self, source: str, chosen: Sequence[TuningQuestion], deadline: float = math.inf, *, explained: bool = False
    ) -> Generator[list[QuestionScore], None, None]:
        """Results in the order of `chosen`. `explained` adds, for the proposer, what went wrong with each."""
        with prints_to(lambda _: None):  # a search tries hundreds
            memory = self.system.running(source, self.services, deadline)
        with closing(memory):
            recalled = self._recalls(memory, self.questions.subset(chosen))
            for start in range(0, len(chosen), BATCH):
                batch = chosen[start : start + BATCH]
                try:
                    recalls = list(islice(recalled, len(batch)))
                except (SystemFailed, InvalidRecall) as error:
                    raise Rejected("crash", str(error)) from None
                except CallFailed as error:
                    check_answered([Failure("", error.status, str(error))])
                    raise
                replies = self.objective.score(self.questions.subset(batch), recalls, self.services.calls)
                yield [
                    QuestionScore(reply.score, recall.tokens, self._failure(one, recall, reply) if explained else None)
                    for one, recall, reply in zip(batch, recalls, replies, strict=True)
                ]

    def _recalls(self, memory: Memory, questions: QuestionSet) -> Iterator[Recall]:
        """One at a time, so that a clear loser is asked no further. Its first exception ends a candidate."""
        for case in questions.cases:
            history, calls = questions.history(case), self.services.calls
            results = chain.from_iterable(
                recall_timeline(self.system, Playback(memory, timeline, history, calls, raising=True))
                for timeline in timelines([case], incremental=self.system.incremental)
            )
            early: dict[str, Recall] = {}  # a timeline has its own order
            for question in case.questions:
                while question.id not in early:
                    recall = next(results).recall
                    early[recall.question_id] = recall
                yield early.pop(question.id)

    def _failure(self, one: TuningQuestion, recall: Recall, reply: ScoredReply) -> str | None:
        if reply.score is None or reply.score >= 1:
            return None
        context, gold = Context(self.questions.history(one.case)), one.gold
        found = {passage.item for passage in recall.passages}
        parts = {
            "Question": one.question.in_full,
            "Type": gold.question_type,
            "Right answer": " | ".join(gold.answers or gold.rubric),
            "Reply": reply.text,
            "Evidence that was not quoted": context.render(Passage(n) for n in gold.evidence if n not in found),
            "Recalled first": recall.prompt or context.render(recall.passages[:3]) or "nothing",
            "Score": f"{reply.score:.2f}",
        }
        return "\n".join(f"{name}: {text[:_EXCERPT_CHARS]}" for name, text in parts.items() if text)
