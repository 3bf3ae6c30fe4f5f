"""The vocabulary: what a benchmark holds, what a system sees, and the rows that each stage writes."""

from bisect import bisect_left
from datetime import datetime
from enum import StrEnum
from typing import Any, Literal, Self

from msgspec import Struct
from msgspec.structs import asdict

Split = Literal["tuning", "heldout", "all"]
Feature = Literal["forgetting", "users"]  # what some questions need of a system, beyond ingest and recall


class Status(StrEnum):
    """What became of one question in one stage. Only `ok` is ever scored."""

    OK = "ok"
    REFUSED = "refused"
    CUT_OFF = "cut_off"  # the reply hit its token limit
    OVER_WINDOW = "over_window"
    TRUNCATED = "truncated"  # the server silently dropped part of the prompt
    UNSCORABLE = "unscorable"  # there is no gold or rule to grade this question by
    MISSING = "missing"  # an imported file has no row for the question
    UNREADABLE = "unreadable"
    FAILED = "failed"
    NOT_ASKED = "not_asked"  # a cap on calls or cost came first
    UNSUPPORTED = "unsupported"  # the question needs a system that forgets, or that keeps users apart

    @property
    def retryable(self) -> bool:
        """Whether asking again, with the same settings, can fix it."""
        return self in (Status.UNREADABLE, Status.FAILED, Status.NOT_ASKED)


class Item(Struct, frozen=True, omit_defaults=True):
    """One piece of a history, as a system sees it.

    `id` is the position in the history, and `session` numbers the sessions (or documents) from 0, so
    neither carries the dataset's own ids. An event's author is its `speaker`. `details` holds what only
    some kinds have: an event's `platform`, `channel` and `type`, a declaration's `key`, a chunk's `title`.
    """

    id: int
    text: str
    kind: Literal["turn", "chunk", "event", "declaration"] = "turn"
    session: int = 0
    speaker: str | None = None
    role: str | None = None
    date: datetime | None = None
    details: dict[str, str] = {}
    user: str | None = None  # whose it is. Without one, it is every user's

    def fields(self) -> dict[str, Any]:
        """As it is sent or written for another program. `user` is there only if it is set."""
        return {name: value for name, value in asdict(self).items() if name != "user" or value}

    def is_open_to(self, user: str | None) -> bool:
        return user is None or self.user in (None, user)


class Forget(Struct, frozen=True):
    """An event in a history: once the item `after` is in, the memory is told to forget `items`."""

    after: int
    items: tuple[int, ...]


class Query(str):
    """A question as a system sees it: its text, which is a `str`, the date on which it is asked, and who asks."""

    date: datetime | None
    user: str | None

    def __new__(cls, text: str, date: datetime | None = None, user: str | None = None) -> Self:
        query = super().__new__(cls, text)
        query.date, query.user = date, user
        return query


class Question(Struct, frozen=True, omit_defaults=True):
    """A question as the harness holds it. Systems get only its `query`."""

    id: str
    text: str
    date: datetime | None = None
    instruction: str = ""  # shown to the reader after the question: options, an answer format, a hint
    follow_ups: tuple[str, ...] = ()  # later user turns, each sent after the reply to the one before
    max_tokens: int | None = None  # the reply that the task needs, for readers that set no limit
    trial: int = 0  # repeats of one prompt are separate model calls
    after: int | None = None  # the last item that the memory holds when it is asked. None: the history's end
    forgets: int = 0  # how many forget events precede it. Needed only where one directly follows the item `after`
    user: str | None = None  # who asks. Without one, the question may see every user's items

    @property
    def in_full(self) -> str:
        return "\n".join(part for part in (self.text, self.instruction) if part)

    @property
    def query(self) -> Query:
        return Query(self.text, self.date, self.user)

    def without_text(self, *, dated: bool) -> "Question":
        """What figures need of it, and may be told of a held-out one."""
        user, date = self.user and "named", self.date if dated else None
        return Question(self.id, "", date, after=self.after, forgets=self.forgets, user=user)


class Gold(Struct, frozen=True, omit_defaults=True):
    """A question's reference answers and labels. Only graders receive it."""

    question_id: str
    question_type: str
    answers: tuple[str, ...] = ()  # any one of them is right
    rubric: tuple[str, ...] = ()
    evidence: tuple[int, ...] = ()  # item ids
    evidence_sessions: tuple[int, ...] = ()  # only where the dataset labels sessions itself
    unresolved_evidence: tuple[str, ...] = ()  # cited by the dataset, but naming no item
    abstention: bool = False  # the right reply is that the history does not say
    headline: bool = True  # false for types that are reported apart from `overall`
    erratum: str | None = None  # why this gold is known to be wrong
    details: dict[str, Any] = {}  # JSON for the benchmark's own scorer, judge and charts
    forbidden: tuple[int, ...] = ()  # item ids that must not be recalled
    forbidden_text: tuple[str, ...] = ()  # phrases that must not be recalled
    can_leak: bool = False  # something is forbidden, forgotten or another user's. The harness sets it


class Case(Struct, frozen=True):
    """One history and the questions asked of it, as a loader yields it. `gold` is parallel to `questions`."""

    id: str
    history: tuple[Item, ...]
    questions: tuple[Question, ...]
    gold: tuple[Gold, ...]
    stratum: str = ""  # a split takes its share from each stratum
    links: tuple[str, ...] = ()  # cases that share a link leak into each other if they are split apart
    recipe: dict[str, Any] | None = None  # stored in place of a generated history; see `Benchmark.rebuild`
    forgets: tuple[Forget, ...] = ()  # in order


class Prefix(Struct, frozen=True, order=True):
    """A history as far as some question: its first `items` items, and its first `forgets` forget events."""

    items: int
    forgets: int
    history: str  # the hash of both
    tokens: int


class CaseEntry(Struct, frozen=True, omit_defaults=True):
    """A stored case: its questions, and the hash and size of its history."""

    id: str
    history: str
    items: int
    tokens: int  # of the whole history, rendered
    questions: tuple[Question, ...]
    stratum: str = ""
    links: tuple[str, ...] = ()
    forgets: tuple[Forget, ...] = ()
    prefixes: tuple[Prefix, ...] = ()  # at which it is asked, in order. Empty if it has no `after` and no `forgets`

    def prefix_of(self, question: Question) -> Prefix:
        """What the memory holds when the question is asked."""
        if not self.prefixes:
            return Prefix(self.items, 0, self.history, self.tokens)
        if question.after is None:
            return self.prefixes[-1]
        return self.prefixes[bisect_left(self.prefixes, Prefix(question.after + 1, question.forgets, "", 0))]

    def needs(self, question: Question) -> list[Feature]:
        needed: dict[Feature, object] = {"forgetting": self.prefix_of(question).forgets, "users": question.user}
        return [feature for feature, is_needed in needed.items() if is_needed]


class Document(Struct, frozen=True):
    """One text of a haystack."""

    name: str
    text: str


class Passage(Struct, frozen=True, omit_defaults=True):
    """Something recalled: an item, a span of its text, or `text` that the system wrote from `sources`."""

    item: int | None = None
    span: tuple[int, int] | None = None
    text: str | None = None
    sources: tuple[int, ...] = ()
    date: datetime | None = None  # of generated text


class Prompt(Struct, frozen=True):
    """A system's own rendered prompt, sent to the reader as it is. `sources` are the items that it shows."""

    text: str
    sources: tuple[int, ...] = ()


class OwnAnswer(Struct, frozen=True):
    """A system's own answer, with the items that it rests on and the tokens that it read, if it says."""

    text: str
    sources: tuple[int, ...] = ()
    context_tokens: int | None = None


class Recall(Struct, frozen=True, omit_defaults=True):
    """A row of `recalls.jsonl`. Passages are ranked, best first, and already held to `k` and the budget."""

    question_id: str
    status: Status
    tokens: int | None = None  # of the rendered context
    passages: tuple[Passage, ...] = ()
    over_budget: tuple[int, ...] = ()  # items that the system returned and the harness cut
    prompt: str | None = None
    answer: str | None = None


class Answer(Struct, frozen=True):
    """A row of `answers.jsonl`."""

    question_id: str
    hypothesis: str | None
    prompt_chars: int | None
    status: Status
    prompt_tokens: int | None = None  # o200k, as sent
    dropped: int = 0  # the lowest ranked passages that did not fit the reader's window
    follow_ups: tuple[str, ...] = ()  # replies to the question's follow-ups


class Grade(Struct, frozen=True, omit_defaults=True):
    """A row of `grades.jsonl` or `evidence.jsonl`. `score` is the main metric; `metrics` has them all."""

    question_id: str
    question_type: str
    status: Status
    score: float | None
    metrics: dict[str, float] = {}
    label: bool | str | None = None
    nuggets: tuple[float, ...] = ()
    votes: tuple[float, ...] = ()
    reason: str | None = None
    protocol: str | None = None
    protocol_hash: str | None = None


class Usage(Struct, frozen=True, omit_defaults=True):
    """A row of `*.usage.jsonl`: what one question (or the ingest of one case) took.

    Tokens, cost and latency are those of the first call, also when the reply came from the cache.
    """

    id: str
    calls: int = 0  # made by this run
    reused: int = 0  # answered from the cache
    input_tokens: int | None = 0  # as the provider reports them; None where it does not
    output_tokens: int | None = 0
    cached_tokens: int = 0
    cost: float | None = 0.0  # US dollars; None where the price is unknown
    seconds: float = 0.0
    model: str | None = None  # the one that really answered
    temperature: float | Literal["unsupported"] | None = None  # as sent
    redactions: int = 0
    follow_up_tokens: int = 0  # o200k, as sent in the calls after the first
    warm: bool = False  # a system's `seconds` were measured with over a tenth of its replies or vectors cached
    failed: bool = False  # an ingest that did not finish: its calls were paid, but its time says nothing
    estimated_price: bool = False  # `cost` is at a vendor's price, and another host served the calls


class Failure(Struct, frozen=True):
    """A row of `errors.jsonl`."""

    id: str
    status: Status
    error: str
    raw: str | None = None
