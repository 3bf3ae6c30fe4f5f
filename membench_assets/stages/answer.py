"""Has a reader answer each question from what a system recalled."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from membench_assets.llm import Message, ModelClient, ModelSettings, Reply, Request, Window, usage_of, window
from membench_assets.llm.windows import prompt_tokens
from membench_assets.progress import track
from membench_assets.stages.prompts import CasePrompts, ReaderPrompt
from membench_assets.stages.question_set import QuestionSet
from membench_assets.systems.context import Context
from membench_assets.tokens import count_tokens
from membench_assets.types import Answer, CaseEntry, Failure, Question, Recall, Status, Usage

VERSION = 1


@dataclass(frozen=True)
class AnswerResult:
    answer: Answer
    usage: Usage | None = None  # None where no model was asked
    failure: Failure | None = None


@dataclass
class _Dialogue:
    """One question that was put to the reader. The messages are kept only if it has follow-ups."""

    question: Question
    prompt_chars: int
    prompt_tokens: int
    dropped: int
    messages: tuple[Message, ...]
    replies: list[Reply] = field(default_factory=list)
    follow_up_tokens: int = 0

    @property
    def goes_on(self) -> bool:
        return self.replies[-1].status is Status.OK and len(self.replies) <= len(self.question.follow_ups)

    def follow_up(self) -> tuple[Message, ...]:
        turn = self.question.follow_ups[len(self.replies) - 1]
        self.messages += (Message("assistant", self.replies[-1].text), Message("user", turn))
        self.follow_up_tokens += prompt_tokens(self.messages)
        return self.messages

    def result(self) -> AnswerResult:
        first, last, question_id = self.replies[0], self.replies[-1], self.question.id
        answer = Answer(
            question_id,
            first.text if last.status in (Status.OK, Status.CUT_OFF) else None,
            self.prompt_chars,
            last.status,
            self.prompt_tokens,
            self.dropped,
            tuple(reply.text for reply in self.replies[1:]) if last.status is Status.OK else (),
        )
        failure = Failure(question_id, last.status, last.error or last.status, last.raw)
        usage = replace(usage_of(question_id, self.replies), follow_up_tokens=self.follow_up_tokens)
        return AnswerResult(answer, usage, None if last.status is Status.OK else failure)


@dataclass(frozen=True)
class Answering:
    """One reader, on one system's recalls of one benchmark."""

    model: ModelSettings
    template: str
    max_tokens: int | None = None  # the reply that the benchmark needs
    drop: bool = True  # whether the lowest ranked passages make way when the window is full
    shared: bool = False  # whether every question of a case has the same recall

    def requests(self, asked: QuestionSet, recalls: Mapping[str, Recall]) -> Iterator[Request]:
        """The first request about each question that `answer` would ask."""
        return (self._opening(q, prompt) for q, prompt in self._prompts(asked, recalls) if prompt.fits)

    def answer(
        self, asked: QuestionSet, recalls: Mapping[str, Recall], calls: ModelClient, label: str
    ) -> list[AnswerResult]:
        """One result for each question, in order. A question whose recall failed keeps that status."""
        results = {id_: AnswerResult(Answer(id_, None, None, recall.status)) for id_, recall in recalls.items()}
        dialogues: list[_Dialogue] = []

        # Prompts are made as they are sent, so that a thousand long ones are never in memory together.
        def openings() -> Iterator[Request]:
            for question, prompt in self._prompts(asked, recalls):
                chars, tokens = len(prompt.text), count_tokens(prompt.text)
                if not prompt.fits:
                    answer = Answer(question.id, None, chars, Status.OVER_WINDOW, tokens)
                    failure = Failure(question.id, answer.status, "the prompt does not fit the reader's window")
                    results[question.id] = AnswerResult(answer, failure=failure)
                    continue
                request = self._opening(question, prompt)
                kept = request.messages if question.follow_ups else ()
                dialogues.append(_Dialogue(question, chars, tokens, prompt.dropped, kept))
                yield request

        replies = list(track(calls.ask(self.model, openings()), label, len(recalls)))
        waiting = dialogues
        while waiting:
            for dialogue, reply in zip(waiting, replies, strict=True):
                dialogue.replies.append(reply)
            if waiting := [dialogue for dialogue in waiting if dialogue.goes_on]:
                replies = list(calls.ask(self.model, [self._request(d.question, d.follow_up()) for d in waiting]))
        results |= {dialogue.question.id: dialogue.result() for dialogue in dialogues}
        return [results[question.id] for _, question in asked.questions()]

    def reply_tokens(self, question: Question) -> int | None:
        return question.max_tokens or self.max_tokens

    def window(self, case: CaseEntry) -> Window | None:
        if self.model.proxy:  # making the context fit is the very thing that a proxy is tested on
            return None
        return window(self.model, max(self.reply_tokens(question) or 0 for question in case.questions) or None)

    def _prompts(self, asked: QuestionSet, recalls: Mapping[str, Recall]) -> Iterator[tuple[Question, ReaderPrompt]]:
        for case in asked.cases:
            context = Context(asked.history(case))
            prompts = CasePrompts(self.template, context, self.window(case), drop=self.drop, shared=self.shared)
            for question in case.questions:
                if recalls[question.id].status is Status.OK:
                    yield question, prompts.prompt(question, recalls[question.id])

    def _opening(self, question: Question, prompt: ReaderPrompt) -> Request:
        return self._request(question, (Message("user", prompt.text),), prompt.shared_chars)

    def _request(self, question: Question, messages: tuple[Message, ...], shared_chars: int = 0) -> Request:
        tokens = self.reply_tokens(question)
        return Request(messages, trial=question.trial, max_tokens=tokens, shared_chars=shared_chars)


def own_answers(asked: QuestionSet, recalls: Sequence[Recall]) -> list[AnswerResult]:
    """The answers of a system that answers for itself. It takes one question at a time, so it has no follow-ups."""
    results = []
    for (_, question), recall in zip(asked.questions(), recalls, strict=True):
        if question.follow_ups and recall.status is Status.OK:
            failure = Failure(question.id, Status.UNSCORABLE, "a system's own answer cannot take follow-up turns")
            results.append(AnswerResult(Answer(question.id, None, None, failure.status), failure=failure))
        else:
            results.append(AnswerResult(Answer(question.id, recall.answer, None, recall.status, recall.tokens)))
    return results
