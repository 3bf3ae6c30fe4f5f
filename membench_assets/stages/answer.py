"""Has a reader answer each question from what a system recalled."""

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from msgspec.structs import replace

from membench_assets.batching import pack
from membench_assets.llm import Message, ModelClient, ModelSettings, Reply, Request, Window, usage_of, window
from membench_assets.llm.cleaning import answer_in
from membench_assets.llm.windows import prompt_tokens
from membench_assets.progress import say, track
from membench_assets.stages.fitting import CaseFitting, Fit, Opening
from membench_assets.stages.prompts import CasePrompts
from membench_assets.stages.question_set import QuestionSet
from membench_assets.stages.result import QuestionOutcome, StageResult, collect
from membench_assets.systems.context import Context
from membench_assets.tokens import count_tokens
from membench_assets.types import Answer, CaseEntry, Failure, Question, Recall, Status

VERSION = 1

EMPTY_ANSWER = "the system's answer is empty"

_ROUNDS_IN_A_GROUP = 8  # questions whose cases are sized together, in multiples of the reader's concurrency


@dataclass
class _Dialogue:
    """One question that was put to the reader. The messages are kept only if it has follow-ups."""

    question: Question
    prompt_chars: int
    prompt_tokens: int
    dropped: int
    fit: Fit
    messages: tuple[Message, ...]
    too_long: list[Reply]  # to longer prompts for the same question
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
        usage = replace(usage_of(question_id, self.too_long + self.replies), follow_up_tokens=self.follow_up_tokens)
        return answer, usage, None if last.status is Status.OK else failure


@dataclass(frozen=True)
class Answering:
    """One reader, on one system's recalls of one benchmark."""

    model: ModelSettings
    template: str
    max_tokens: int | None = None  # the reply that the benchmark needs
    drop: bool = True  # whether the lowest ranked passages are dropped when the window is full
    shared: bool = False  # whether many questions of a case have the same recall

    def requests(
        self, questions: QuestionSet, recalls: Sequence[Recall], calls: ModelClient | None = None
    ) -> Iterator[Request]:
        """The first request about each question that `answer` would ask, past those that `calls` knows are too long."""
        for case in self.fittings(questions, questions.cases, recalls):
            start = 0
            for number, question in enumerate(case.questions):
                opening = case.opening(question) if calls is None else case.first_opening(question, start, calls)
                while calls and (shorter := case.after_stored(opening, calls)):
                    opening = shorter
                start = start if number else opening.fit.steps
                if opening.prompt.fits:
                    yield opening.request

    def answer(
        self,
        questions: QuestionSet,
        recalls: Sequence[Recall],
        calls: ModelClient,
        label: str,
        listeners: Sequence[Callable[[Answer], None]] = (),
    ) -> StageResult[Answer]:
        """`listeners` are given each answer as soon as the reader has finished it."""
        return _Asking(self, questions, recalls, calls, listeners).run(label)

    def reply_tokens(self, question: Question) -> int | None:
        return question.max_tokens or self.max_tokens

    def window(self, case: CaseEntry) -> Window | None:
        if self.model.proxy:  # making the context fit is the very thing that a proxy is tested on
            return None
        return window(self.model, max(self.reply_tokens(question) or 0 for question in case.questions) or None)

    def fittings(
        self, questions: QuestionSet, cases: Iterable[CaseEntry], recalls: Iterable[Recall]
    ) -> Iterator[CaseFitting]:
        """For each of these cases that has a usable recall."""
        usable = {recall.question_id: recall for recall in recalls if recall.status is Status.OK}
        for case in cases:
            if recalled := [(question, usable[question.id]) for question in case.questions if question.id in usable]:
                context = Context(questions.history(case))
                prompts = partial(CasePrompts, self.template, context, drop=self.drop, shared=self.shared)
                yield CaseFitting(self.model, recalled, prompts, self.request, self.window(case), self.shrinks)

    @property
    def shrinks(self) -> bool:
        """Whether a prompt may prove too long by the model's own count, and can then be shortened."""
        return self.drop and bool(self.model.max_context and self.model.service.url) and not self.model.proxy

    def request(self, question: Question, messages: tuple[Message, ...], shared_chars: int = 0) -> Request:
        tokens = self.reply_tokens(question)
        return Request(messages, trial=question.trial, max_tokens=tokens, shared_chars=shared_chars)


class _Asking:
    """One pass over the questions. Prompts are made as they are sent, so that long ones are never all in memory."""

    def __init__(
        self,
        reader: Answering,
        questions: QuestionSet,
        recalls: Sequence[Recall],
        calls: ModelClient,
        listeners: Sequence[Callable[[Answer], None]],
    ) -> None:
        self._reader = reader
        self._questions = questions
        self._recalls = {recall.question_id: recall for recall in recalls}
        self._calls = calls
        self._listeners = listeners
        self._outcomes: dict[str, QuestionOutcome[Answer]] = {
            one.question_id: (Answer(one.question_id, None, None, one.status), None, None) for one in recalls
        }
        self._dialogues: dict[str, _Dialogue] = {}

    def run(self, label: str) -> StageResult[Answer]:
        self._settle(self._questions.cases, self._openings(), label)
        while waiting := [dialogue for dialogue in self._dialogues.values() if dialogue.goes_on]:
            requests = [self._reader.request(one.question, one.follow_up()) for one in waiting]
            for dialogue, reply in zip(waiting, self._calls.ask(self._reader.model, requests), strict=True):
                dialogue.replies.append(reply)
                self._finish(dialogue)
        if shortened := sum(bool(one.fit.steps and one.dropped) for one in self._dialogues.values()):
            say(f"  {label}: {shortened:,} prompts were shortened to fit `max_context` by the model's own count.")
        return collect(self._outcomes.values())

    def _openings(self) -> Iterator[Opening]:
        """A case's first question goes ahead if its prompt is long, so that the others need not be too long too."""
        model, cases = self._reader.model, self._questions.cases
        size = len(self._recalls) if model.batch else _ROUNDS_IN_A_GROUP * model.concurrency
        for group in pack(cases, lambda case: len(case.questions), size):
            if self._reader.shrinks:
                several = self._fittings([case for case in group if len(case.questions) > 1])
                firsts = (case.opening(case.questions[0]) for case in several)
                self._settle(group, (opening for opening in firsts if opening.fit.is_long))
            for case in self._fittings(group):
                ahead = self._dialogues.get(case.questions[0].id)
                for question in case.questions[1:] if ahead else case.questions:
                    yield case.first_opening(question, ahead.fit.steps if ahead else 0, self._calls)

    def _settle(self, cases: Sequence[CaseEntry], openings: Iterable[Opening], label: str | None = None) -> None:
        """Ask these, and shorter ones in place of those that are too long."""
        again = self._ask(openings, (label, len(self._recalls)) if label else None)
        while again:
            fittings = self._fittings(cases, again)
            shorter = (case.opening(question, again[question.id]) for case in fittings for question in case.questions)
            again = self._ask(shorter, (label, len(again)) if label else None)

    def _ask(self, openings: Iterable[Opening], progress: tuple[str, int] | None) -> dict[str, int]:
        """Returns the steps by which to shrink the window, for each question that is to be asked again."""
        asked: list[_Dialogue] = []
        again = {}

        def requests() -> Iterator[Request]:
            for opening in openings:
                if dialogue := self._open(opening):
                    asked.append(dialogue)
                    yield opening.request

        replies = self._calls.ask(self._reader.model, requests())
        for number, reply in enumerate(track(replies, *progress) if progress else replies):
            (dialogue := asked[number]).replies.append(reply)
            if steps := dialogue.fit.next_steps(reply):
                again[dialogue.question.id] = steps
            else:
                self._finish(dialogue)
        return again

    def _open(self, opening: Opening) -> _Dialogue | None:
        question, prompt = opening.question, opening.prompt
        chars, tokens, longer = len(prompt.text), count_tokens(prompt.text), self._dialogues.get(question.id)
        if prompt.fits:
            kept = opening.request.messages if question.follow_ups else ()
            too_long = longer.too_long + longer.replies if longer else []
            self._dialogues[question.id] = _Dialogue(
                question, chars, tokens, prompt.dropped, opening.fit, kept, too_long
            )
            return self._dialogues[question.id]
        if longer:  # it cannot be shortened, so what became of it stands
            self._finish(longer)
        else:
            answer = Answer(question.id, None, chars, Status.OVER_WINDOW, tokens)
            failure = Failure(question.id, answer.status, "the prompt does not fit the reader's window")
            self._outcomes[question.id] = answer, None, failure
        return None

    def _finish(self, dialogue: _Dialogue) -> None:
        if not dialogue.goes_on:
            self._outcomes[dialogue.question.id] = outcome = dialogue.outcome()
            for listener in self._listeners:
                listener(outcome[0])

    def _fittings(self, cases: Sequence[CaseEntry], only: Container[str] | None = None) -> Iterator[CaseFitting]:
        ids = (question.id for case in cases for question in case.questions)
        recalls = (self._recalls[one] for one in ids if one in self._recalls and (only is None or one in only))
        return self._reader.fittings(self._questions, cases, recalls)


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
    text = recall.answer and answer_in(recall.answer)
    if not text and recall.status is Status.OK:  # a recall that an earlier release kept
        failure = Failure(question.id, Status.UNREADABLE, EMPTY_ANSWER, recall.answer or None)
        return Answer(question.id, None, None, failure.status, recall.tokens), None, failure
    text = text.strip() if text and text != recall.answer else text
    return Answer(question.id, text, None, recall.status, recall.tokens), None, None
