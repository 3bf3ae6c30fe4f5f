"""The artifacts in which a reader, or the system itself, answers."""

import heapq
from typing import Any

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
from membench_assets.types import Answer, CaseEntry, Passage, Question

UNLIMITED_REPLY = 1024  # tokens that an estimate allows for a reply that nothing limits
_HEADING_TOKENS = 12


class _Answers(RowsArtifact[Answer]):
    ROW = Answer

    def __init__(self, recalls: Recalls, reader: str, recipe: dict[str, Any]) -> None:
        on_split = recalls.on_split
        recipe = {**recipe, "stages": {"answer": answer.VERSION}}
        output, parents = on_split.folder / reader / "answers.jsonl", [recalls, on_split.questions]
        super().__init__(
            recalls.workspace, (*on_split.key, reader, "answers"), recalls.benchmark, output, recipe, parents
        )
        self.recalls = recalls
        self.on_split = on_split

    def libraries(self) -> dict[str, str]:
        return self.recalls.libraries()

    def _answer(self, reader: Answering | None, step: BuildContext, facts: dict[str, Any]) -> BuildResult:
        questions, recalls = self.on_split.questions.read(), self.recalls.rows()
        children = step.children_elsewhere() if reader else {}  # a system's own answers are all there at once
        judges = [child.ask_ahead(calls) for child, calls in children.items()]
        return self.write(*answer_questions(reader, questions, recalls, step.calls, str(self), judges), facts)


class OwnAnswers(_Answers):
    """The answers of a system that answers for itself."""

    def __init__(self, recalls: Recalls) -> None:
        super().__init__(recalls, SELF, {})

    def build(self, step: BuildContext) -> BuildResult:
        return self._answer(None, step, self.on_split.look(self.recalls.recipe))


class Answers(_Answers):
    """A reader's answer to each question, from what the system recalled. Only changed prompts reach the model."""

    asks_again = True

    def __init__(self, recalls: Recalls, reader: Reader, limits: LockedBenchmark) -> None:
        benchmark = recalls.on_split.questions.benchmark
        recipe = {**reader.recipe(benchmark), "overflow": limits.overflow, "reply_tokens": limits.max_tokens}
        super().__init__(recalls, reader.name, recipe)
        self.reader = reader
        self.endpoint = reader.settings.endpoint
        self.answering = Answering(
            reader.settings,
            reader.templates[benchmark],
            limits.max_tokens,
            drop=limits.overflow == "drop",
            shared=recalls.system.SHARED_CONTEXT,
        )

    def build(self, step: BuildContext) -> BuildResult:
        # Other hints are another look. The None keeps the hashes that the looks of format 1 have.
        reader = [self.recipe, self.on_split.questions.dataset.spec.notes, None]
        facts = self.on_split.look(self.recalls.recipe, reader, self.reader.name, step.calls.overwrite)
        return self._answer(self.answering, step, facts)

    def estimate(self, planning: Planning) -> Estimate:
        questions, model = planning.read(self.on_split.questions), self.reader.settings
        total, exact = Estimate(), planning.ready(self.recalls)
        recalls = {recall.question_id: recall for recall in self.recalls.rows()} if exact else {}
        if exact:
            total = planning.calls.estimate(model, self.answering.requests(questions, list(recalls.values())))
        for case in questions.cases:
            context = 0 if exact else self.largest_context(questions, case)
            for question in case.questions:
                if exact and not question.follow_ups:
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
