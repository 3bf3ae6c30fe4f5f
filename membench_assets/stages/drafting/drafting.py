"""Takes excerpts through drafting and the checks, or estimates what that would cost."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from membench_assets.llm import Estimate, ModelClient, ModelSettings, Reply
from membench_assets.progress import track
from membench_assets.stages.drafting.checks import BlindCheck, Dropped, TextChecks
from membench_assets.stages.drafting.drafts import Draft, drafts_in, request_for
from membench_assets.stages.drafting.excerpts import Excerpt
from membench_assets.types import Failure, Status


@dataclass
class Drafted:
    kept: list[Draft] = field(default_factory=list)
    dropped: Counter[Dropped] = field(default_factory=Counter)
    unread: list[Failure] = field(default_factory=list)  # excerpts with no usable reply
    unchecked: list[Failure] = field(default_factory=list)


def draft_questions(
    excerpts: Sequence[Excerpt], model: ModelSettings, check: BlindCheck, calls: ModelClient
) -> Drafted:
    replies = track(calls.ask(model, map(request_for, excerpts)), "drafting", len(excerpts))
    result = _sifted(excerpts, list(replies))
    faults, result.unchecked = check.faults(result.kept, calls)
    result.dropped.update(filter(None, faults))
    result.kept = [draft for draft, fault in zip(result.kept, faults, strict=True) if not fault]
    return result


def estimate_drafting(
    excerpts: Sequence[Excerpt], model: ModelSettings, check: BlindCheck, calls: ModelClient
) -> Estimate:
    """An upper bound. The checks of drafts that are in the cache are known, and the others are taken at their limit."""
    requests = list(map(request_for, excerpts))
    stored = [(one, calls.stored(model, request)) for one, request in zip(excerpts, requests, strict=True)]
    known = _sifted([one for one, reply in stored if reply], [reply for _, reply in stored if reply]).kept
    unknown = sum(one.count for one, reply in stored if reply is None)
    return calls.estimate(model, requests) + check.estimate(known, unknown, calls)


def _sifted(excerpts: Sequence[Excerpt], replies: Sequence[Reply]) -> Drafted:
    """The drafts in the replies, after the checks that need no model."""
    result = Drafted()
    checks: dict[int, TextChecks] = {}
    for excerpt, reply in zip(excerpts, replies, strict=True):
        history = excerpt.history
        if reply.status is not Status.OK:
            result.unread.append(Failure(history.id, reply.status, reply.error or reply.status))
            continue
        if history.number not in checks:
            asked = [one.text for one in history.case.questions] if history.questions else []
            checks[history.number] = TextChecks(asked)
        for number, draft in enumerate(drafts_in(reply.text, excerpt)):
            if fault := Dropped.SURPLUS if number >= excerpt.count else checks[history.number].fault(draft):
                result.dropped[fault] += 1
            else:
                result.kept.append(draft)
    return result
