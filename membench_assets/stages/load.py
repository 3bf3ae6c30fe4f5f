"""Checks and indexes the cases that a benchmark yields."""

import hashlib
from bisect import bisect_left
from collections.abc import Iterable, Iterator

import msgspec
from msgspec.structs import replace

from membench_assets.errors import MembenchError
from membench_assets.stages.timeline import NOTHING
from membench_assets.store.files import fingerprint
from membench_assets.systems.context import Context
from membench_assets.tokens import count_tokens
from membench_assets.types import Case, CaseEntry, Gold, Passage, Prefix, Question

VERSION = 1


def index_cases(cases: Iterable[Case], benchmark: str) -> Iterator[tuple[CaseEntry, Case]]:
    """Pair each case with its entry. Everything later joins on ids, so a repeated one is an error."""
    seen: set[tuple[str, str]] = set()
    tokens: dict[str, int] = {}
    for case in map(_with_timeline, cases):
        for named in (("case", case.id), *(("question", question.id) for question in case.questions)):
            if named in seen:
                raise MembenchError(f"Benchmark `{benchmark}` has the {named[0]} id `{named[1]}` more than once.")
            seen.add(named)
        history = fingerprint(case.history)
        if history not in tokens:
            tokens[history] = count_tokens(Context(case.history).render_all())
        entry = CaseEntry(
            case.id, history, len(case.history), tokens[history], case.questions, case.stratum, case.links
        )
        if case.forgets or any(question.after is not None for question in case.questions):
            entry = replace(entry, forgets=case.forgets, prefixes=tuple(_prefixes(case)))
        yield entry, case
    if not any(kind == "question" for kind, _ in seen):
        raise MembenchError(f"Benchmark `{benchmark}` has no questions.")


def _with_timeline(case: Case) -> Case:
    """With the forget events before each question counted, and the questions marked whose recall can leak."""
    places = [event.after for event in case.forgets]
    firsts = {item.user: item.id for item in reversed(case.history) if item.user}
    earliest = sorted(firsts, key=firsts.__getitem__)[:2]  # one of them is another than the user who asks

    def counted(question: Question) -> Question:
        if question.after is None:
            return question
        return replace(question, forgets=max(question.forgets, bisect_left(places, question.after)))

    def marked(question: Question, gold: Gold) -> Gold:
        items, forgets = _point(case, question)
        others = question.user and any(user != question.user and firsts[user] < items for user in earliest)
        return replace(gold, can_leak=True) if gold.forbidden or gold.forbidden_text or forgets or others else gold

    questions = tuple(map(counted, case.questions))
    return replace(case, questions=questions, gold=tuple(map(marked, questions, case.gold)))


def _point(case: Case, question: Question) -> tuple[int, int]:
    return (len(case.history), len(case.forgets)) if question.after is None else (question.after + 1, question.forgets)


def _prefixes(case: Case) -> Iterator[Prefix]:
    """A prefix's hash leaves out all that follows, so its memory and recalls are kept when the history grows."""
    context, held = Context(case.history), NOTHING
    of_items, of_forgets = hashlib.sha256(), hashlib.sha256()
    for items, forgets in sorted({_point(case, question) for question in case.questions}):
        of_items.update(b"".join(map(msgspec.json.encode, case.history[held.items : items])))
        of_forgets.update(b"".join(map(msgspec.json.encode, case.forgets[held.forgets : forgets])))
        # The last item so far is counted on both sides, so that its heading is not counted again.
        added = list(map(Passage, range(max(0, held.items - 1), items)))
        tokens = held.tokens + context.tokens(added) - (context.tokens(added[:1]) if held.items else 0)
        yield (held := Prefix(items, forgets, fingerprint([of_items.hexdigest(), of_forgets.hexdigest()]), tokens))
