"""The artifacts in which a reader, or the system itself, answers."""

import heapq
from abc import abstractmethod
from typing import Any

from membench_assets.assets.datasets import QuestionSource
from membench_assets.assets.on_split import SystemOnSplit, with_repeats
from membench_assets.assets.recalls import Recalls
from membench_assets.engine.artifact import BuildContext, BuildResult, RowsArtifact
from membench_assets.engine.planning import Planning
from membench_assets.hygiene.locks import LockedBenchmark
from membench_assets.llm import Estimate, estimate_blind
from membench_assets.stages import answer
from membench_assets.stages.answer import Answering, answer_questions
from membench_assets.stages.prompts import render_prompt
from membench_assets.stages.question_set import QuestionSet
from membench_assets.stages.readers import SELF, Reader
from membench_assets.systems.baselines.fixed import NoMemory, Oracle
from membench_assets.systems.context import Context
from membench_assets.tokens import count_tokens
from membench_assets.types import Answer, CaseEntry, Passage, Question, Recall, Status

UNLIMITED_REPLY = 1024  # tokens that an estimate allows for a reply that nothing limits
_HEADING_TOKENS = 12


class _Answers(RowsArtifact[Answer]):
    ROW = Answer

    def __init__(
        self,
        recalls: RowsArtifact[Recall],
        questions: QuestionSource,
        reader: str,
        recipe: dict[str, Any],
        on_split: SystemOnSplit | None = None,
    ) -> None:
        """It lies beside its recalls, unless `on_split` is a repeat that has none of its own."""
        recipe = {**recipe, "stages": {"answer": answer.VERSION}}
        above, folder = (on_split.key, on_split.folder) if on_split else (recalls.key[:-1], recalls.output.parent)
        key, output = (*above, reader, "answers"), folder / reader / "answers.jsonl"
        super().__init__(recalls.workspace, key, recalls.benchmark, output, recipe, [recalls, questions])
        self.recalls = recalls
        self.questions = questions

    def libraries(self) -> dict[str, str]:
        return self.recalls.libraries()

    def _answer(self, reader: Answering | None, step: BuildContext, facts: dict[str, Any]) -> BuildResult:
        questions, recalls = self.questions.read(), self.recalls.rows()
        children = step.children_elsewhere() if reader else {}  # a system's own answers are all there at once
        judges = [child.ask_ahead(calls) for child, calls in children.items()]
        return self.write(*answer_questions(reader, questions, recalls, step.calls, str(self), judges), facts)


class OwnAnswers(_Answers):
    """The answers of a system that answers for itself."""

    def __init__(self, recalls: Recalls) -> None:
        super().__init__(recalls, recalls.on_split.questions, SELF, {})
        self.on_split = recalls.on_split

    def build(self, step: BuildContext) -> BuildResult:
        return self._answer(None, step, self.on_split.look(self.recalls.recipe))


class ReaderAnswers(_Answers):
    """A reader's answers from any recalls: a system's, or an imported ranking's."""

    asks_again = True

    def __init__(
        self,
        recalls: RowsArtifact[Recall],
        questions: QuestionSource,
        reader: Reader,
        limits: LockedBenchmark,
        *,
        shared: bool = False,
        on_split: SystemOnSplit | None = None,
    ) -> None:
        recipe = {**reader.recipe(questions.benchmark), "overflow": limits.overflow, "reply_tokens": limits.max_tokens}
        super().__init__(recalls, questions, reader.name, recipe, on_split)
        self.reader = reader
        self.endpoint = reader.settings.endpoint
        template, drop = reader.templates[questions.benchmark], limits.overflow == "drop"
        self.answering = Answering(reader.settings, template, limits.max_tokens, drop=drop, shared=shared)

    @abstractmethod
    def look(self, overwrite: str | None) -> dict[str, str]:
        """Count this reader's look at the questions. Returns facts for the manifest."""

    @abstractmethod
    def coming_recalls(self, planning: Planning) -> list[Recall] | None:
        """The recalls that it will be built from, or None if only a run can tell."""

    def build(self, step: BuildContext) -> BuildResult:
        return self._answer(self.answering, step, self.look(step.calls.overwrite))

    def estimate(self, planning: Planning) -> Estimate:
        questions, model = planning.read(self.questions), self.reader.settings
        total, coming = Estimate(), self.coming_recalls(planning)
        exact, recalls = coming is not None, {recall.question_id: recall for recall in coming or ()}
        if exact:
            requests = self.answering.requests(questions, list(recalls.values()), planning.calls)
            total = planning.calls.estimate(model, requests)
        for case in questions.cases:
            context = 0 if exact else self.largest_context(questions, case)
            for question in case.questions:
                if exact and not (question.follow_ups and recalls[question.id].status is Status.OK):
                    continue
                tokens = count_tokens(render_prompt(self.answering.template, " ", question))
                tokens += (recalls[question.id].tokens or 0) if exact else context
                if not exact:
                    total += estimate_blind(model, 1, tokens, self.answering.reply_tokens(question))
                for turn in question.follow_ups:
                    tokens += self.longest_reply(question) + count_tokens(turn)
                    total += estimate_blind(model, 1, tokens, self.answering.reply_tokens(question))
        return total

    def longest_reply(self, question: Question) -> int:
        return self.reader.settings.max_tokens or self.answering.reply_tokens(question) or UNLIMITED_REPLY

    def largest_context(self, questions: QuestionSet, case: CaseEntry) -> int:
        return case.tokens


class Answers(ReaderAnswers):
    """A reader's answer to each question, from what the system recalled. Only changed prompts reach the model."""

    recalls: Recalls

    def __init__(
        self, recalls: Recalls, reader: Reader, limits: LockedBenchmark, on_split: SystemOnSplit, repeats: int
    ) -> None:
        shared = recalls.system.SHARED_CONTEXT
        super().__init__(recalls, on_split.questions, reader, limits, shared=shared, on_split=on_split)
        self.on_split, self.repeat = on_split, on_split.repeat
        self._repeats = repeats

    def look(self, overwrite: str | None) -> dict[str, str]:
        # Other hints are another look. The None keeps the hashes that the looks of format 1 have.
        reader = with_repeats([self.recipe, self.on_split.questions.dataset.spec.notes, None], self._repeats)
        return self.on_split.look(self.recalls.recipe, reader, self.reader.name, overwrite)

    def coming_recalls(self, planning: Planning) -> list[Recall] | None:
        return self.recalls.rows() if planning.ready(self.recalls) else None

    def largest_context(self, questions: QuestionSet, case: CaseEntry) -> int:
        system = self.recalls.system
        if isinstance(system, NoMemory) and not isinstance(system, Oracle):
            return 0
        bounds = [case.tokens, system.recall.budget_tokens or case.tokens]
        if system.recall.k and not system.recall.budget_tokens:
            context = Context(questions.history(case))
            costs = (context.cost(Passage(item.id)) + _HEADING_TOKENS for item in context.history)
            bounds.append(sum(heapq.nlargest(system.recall.k, costs)))
        if self.answering.drop and self.reader.settings.max_context and not self.reader.settings.proxy:
            bounds.append(self.reader.settings.max_context)
        return min(bounds)
