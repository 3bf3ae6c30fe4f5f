"""Has a reader answer each question from what a system recalled."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from membench_assets.llm import Message, ModelClient, ModelSettings, Reply, Request, Window, usage_of, window
from membench_assets.llm.windows import prompt_tokens
from membench_assets.progress import track
from membench_assets.stages.prompts import CasePrompts, ReaderPrompt
from membench_assets.stages.question_set import QuestionSet
from membench_assets.stages.result import QuestionOutcome, StageResult, collect
from membench_assets.systems.context import Context
from membench_assets.tokens import count_tokens
from membench_assets.types import Answer, CaseEntry, Failure, Question, Recall, Status

VERSION = 1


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

    def outcome(self) -> QuestionOutcome[Answer]:
        first, last, question_id = self.replies[0], self.replies[-1], self.question.id
        answer = Answer(
            question_id,
            hypothesis=first.text if last.status in (Status.OK, Status.CUT_OFF) else None,
            prompt_chars=self.prompt_chars,
            status=last.status,
            prompt_tokens=self.prompt_tokens,
            dropped=self.dropped,
            follow_ups=tuple(reply.text for reply in self.replies[1:]) if last.status is Status.OK else (),
        )
        failure = Failure(question_id, last.status, last.error or last.status, last.raw)
        usage = replace(usage_of(question_id, self.replies), follow_up_tokens=self.follow_up_tokens)
        return answer, usage, None if last.status is Status.OK else failure


@dataclass(frozen=True)
class Answering:
    """One reader, on one system's recalls of one benchmark."""

    model: ModelSettings
    template: str
    max_tokens: int | None = None  # the reply that the benchmark needs
    drop: bool = True  # whether the lowest ranked passages are dropped when the window is full
    shared: bool = False  # whether every question of a case has the same recall

    def requests(self, questions: QuestionSet, recalls: Sequence[Recall]) -> Iterator[Request]:
        """The first request about each question that `answer` would ask."""
        return (self._opening(q, prompt) for q, prompt in self._prompts(questions, recalls) if prompt.fits)

    def answer(
        self,
        questions: QuestionSet,
        recalls: Sequence[Recall],
        calls: ModelClient,
        label: str,
        listeners: Sequence[Callable[[Answer], None]] = (),
    ) -> StageResult[Answer]:
        """`listeners` are given each answer as soon as the reader has finished it."""
        outcomes: dict[str, QuestionOutcome[Answer]] = {
            one.question_id: (Answer(one.question_id, None, None, one.status), None, None) for one in recalls
        }
        dialogues: list[_Dialogue] = []

        # Prompts are made as they are sent, so that a thousand long ones are never in memory together.
        def openings() -> Iterator[Request]:
            for question, prompt in self._prompts(questions, recalls):
                chars, tokens = len(prompt.text), count_tokens(prompt.text)
                if not prompt.fits:
                    answer = Answer(question.id, None, chars, Status.OVER_WINDOW, tokens)
                    failure = Failure(question.id, answer.status, "the prompt does not fit the reader's window")
                    outcomes[question.id] = answer, None, failure
                    continue
                request = self._opening(question, prompt)
                kept = request.messages if question.follow_ups else ()
                dialogues.append(_Dialogue(question, chars, tokens, prompt.dropped, kept))
                yield request

        def hear(asked: Sequence[_Dialogue], replies: Iterator[Reply]) -> None:
            for number, reply in enumerate(replies):
                (dialogue := asked[number]).replies.append(reply)
                if not dialogue.goes_on:
                    outcomes[dialogue.question.id] = outcome = dialogue.outcome()
                    for listener in listeners:
                        listener(outcome[0])

        hear(dialogues, track(calls.ask(self.model, openings()), label, len(recalls)))
        while waiting := [dialogue for dialogue in dialogues if dialogue.goes_on]:
            hear(waiting, calls.ask(self.model, [self._request(one.question, one.follow_up()) for one in waiting]))
        return collect(outcomes.values())

    def reply_tokens(self, question: Question) -> int | None:
        return question.max_tokens or self.max_tokens

    def window(self, case: CaseEntry) -> Window | None:
        if self.model.proxy:  # making the context fit is the very thing that a proxy is tested on
            return None
        return window(self.model, max(self.reply_tokens(question) or 0 for question in case.questions) or None)

    def _prompts(self, questions: QuestionSet, recalls: Sequence[Recall]) -> Iterator[tuple[Question, ReaderPrompt]]:
        usable = {recall.question_id: recall for recall in recalls if recall.status is Status.OK}
        for case in questions.cases:
            context = Context(questions.history(case))
            prompts = CasePrompts(self.template, context, self.window(case), drop=self.drop, shared=self.shared)
            for question in case.questions:
                if question.id in usable:
                    yield question, prompts.prompt(question, usable[question.id])

    def _opening(self, question: Question, prompt: ReaderPrompt) -> Request:
        return self._request(question, (Message("user", prompt.text),), prompt.shared_chars)

    def _request(self, question: Question, messages: tuple[Message, ...], shared_chars: int = 0) -> Request:
        tokens = self.reply_tokens(question)
        return Request(messages, trial=question.trial, max_tokens=tokens, shared_chars=shared_chars)


def answer_questions(
    reader: Answering | None,
    questions: QuestionSet,
    recalls: Sequence[Recall],
    calls: ModelClient,
    label: str,
    listeners: Sequence[Callable[[Answer], None]] = (),
) -> StageResult[Answer]:
    """An answer for each recall: the reader's, or with no reader the system's own. A failed recall keeps its status."""
    if reader:
        return reader.answer(questions, recalls, calls, label, listeners)
    pairs = zip(questions.questions(), recalls, strict=True)
    return collect(_own_answer(question, recall) for (_, question), recall in pairs)


def _own_answer(question: Question, recall: Recall) -> QuestionOutcome[Answer]:
    if question.follow_ups and recall.status is Status.OK:
        failure = Failure(question.id, Status.UNSCORABLE, "a system's own answer cannot take follow-up turns")
        return Answer(question.id, None, None, failure.status), None, failure
    return Answer(question.id, recall.answer, None, recall.status, recall.tokens), None, None
