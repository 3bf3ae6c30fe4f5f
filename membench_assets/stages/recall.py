"""Asks a memory each question of its case, and holds what it returns to `k` and the budget."""

from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from membench_assets.errors import MembenchError
from membench_assets.llm import ModelClient
from membench_assets.llm.spending import total_usage
from membench_assets.stages.metering import Meter
from membench_assets.systems.base import Memory, Recalled, RecallSettings, System
from membench_assets.systems.context import Context
from membench_assets.tokens import count_tokens
from membench_assets.types import (
    Failure,
    Gold,
    Item,
    OwnAnswer,
    Passage,
    Prompt,
    Query,
    Question,
    Recall,
    Status,
    Usage,
)

VERSION = 1


class RecallResult(Struct, frozen=True):
    recall: Recall
    usage: Usage
    failure: Failure | None = None


def recall_case(
    system: System, memory: Memory, history: Sequence[Item], questions: Sequence[Question], calls: ModelClient
) -> Iterator[RecallResult]:
    """One result for each question, from a memory that already holds `history`."""
    context = Context(history)
    with Meter("", calls) as batch:
        memory.expect([query_for(system, question) for question in questions])
    if batch.failure:
        yield from failed_recalls(questions, batch.failure)
        return
    shared: Recall | None = None
    for question in questions:
        with Meter(question.id, calls) as meter:
            recalled = memory.query(query_for(system, question), system.recall.budget_tokens)
        usage = _with_batch(meter.usage, batch.usage, len(questions), first=question is questions[0])
        if meter.failure:
            yield RecallResult(Recall(question.id, meter.failure.status), usage, meter.failure)
            continue
        recall = replace(shared, question_id=question.id) if shared else hold(system, context, question, recalled)
        shared = recall if system.SHARED_CONTEXT else None
        over = Failure(question.id, recall.status, f"its {recall.tokens} tokens are over the budget")
        yield RecallResult(recall, usage, None if recall.status is Status.OK else over)


def query_for(system: System, question: Question) -> Query:
    """A system that writes the prompt or the answer itself also needs what a reader is told, such as the options."""
    return question.query if system.returns == "passages" else Query(question.in_full, question.date)


def failed_recalls(questions: Sequence[Question], cause: Failure) -> list[RecallResult]:
    return [RecallResult(Recall(q.id, cause.status), Usage(q.id), replace(cause, id=q.id)) for q in questions]


def recall_evidence(settings: RecallSettings, context: Context, gold: Gold) -> RecallResult:
    """The oracle's recall: the evidence itself, or the labelled sessions where no turn is labelled."""
    items = gold.evidence or [item.id for item in context.history if item.session in gold.evidence_sessions]
    recall = hold_passages(settings, context, gold.question_id, [Passage(item) for item in items])
    return RecallResult(recall, Usage(gold.question_id))


def hold(system: System, context: Context, question: Question, recalled: Recalled) -> Recall:
    """Check what a system returned, and apply the limits that every system shares."""
    returned = "prompt" if isinstance(recalled, Prompt) else "answer" if isinstance(recalled, OwnAnswer) else "passages"
    if returned != system.returns:
        raise MembenchError(f"System `{system.kind}` returned its own {returned}; set `returns: {returned}` on it.")
    if not isinstance(recalled, Prompt | OwnAnswer):
        return hold_passages(system.recall, context, question.id, checked(recalled, context.history))
    sources = tuple(checked([Passage(item) for item in recalled.sources], context.history))
    if isinstance(recalled, Prompt):
        tokens = max(0, count_tokens(recalled.text) - count_tokens(question.in_full))
        recall = Recall(question.id, Status.OK, tokens, sources, prompt=recalled.text)
    else:
        recall = Recall(question.id, Status.OK, recalled.context_tokens, sources, answer=recalled.text)
    # Only the system could shorten its own prompt, so one that is too long is reported and not scored.
    budget = system.recall.budget_tokens
    return (
        Recall(question.id, Status.OVER_WINDOW, recall.tokens) if budget and (recall.tokens or 0) > budget else recall
    )


def hold_passages(settings: RecallSettings, context: Context, question_id: str, ranked: Sequence[Passage]) -> Recall:
    ranked = ranked[: settings.passage_limit]
    kept, tokens = context.fit(ranked, settings.budget_tokens)
    shown = {passage.item for passage in kept}
    cut = dict.fromkeys(passage.item for passage in ranked if passage.item is not None and passage.item not in shown)
    return Recall(question_id, Status.OK, tokens, tuple(kept), tuple(cut))


def checked(passages: Sequence[Passage], history: Sequence[Item]) -> list[Passage]:
    """The passages without repeats. One that points outside the history is an error."""
    distinct: dict[Passage, None] = {}
    for passage in passages:
        if (passage.item is None) == (passage.text is None):
            raise MembenchError(f"A passage needs an `item` or a `text`, and not both: {passage!r:.200}")
        for item in passage.sources if passage.item is None else (passage.item,):
            if not 0 <= item < len(history):
                raise MembenchError(f"The system recalled item {item}, but this history has {len(history)} items.")
        if passage.item is not None and passage.span:
            length = len(history[passage.item].text)
            if not 0 <= passage.span[0] <= passage.span[1] <= length:
                raise MembenchError(f"The span {passage.span} lies outside item {passage.item} ({length} characters).")
            if passage.span == (0, length):
                passage = Passage(passage.item)
        distinct[passage] = None
    return list(distinct)


def _with_batch(usage: Usage, batch: Usage, questions: int, *, first: bool) -> Usage:
    """Spread the time of work done for a whole case over its questions; the first one carries its calls."""
    usage = total_usage(usage.id, [usage, replace(batch, seconds=0.0)]) if first else usage
    return replace(usage, seconds=round(usage.seconds + batch.seconds / questions, 6))
