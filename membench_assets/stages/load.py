"""Checks and indexes the cases that a benchmark yields."""

from collections.abc import Iterable, Iterator

from membench_assets.errors import MembenchError
from membench_assets.store.files import fingerprint
from membench_assets.systems.context import Context
from membench_assets.tokens import count_tokens
from membench_assets.types import Case, CaseEntry

VERSION = 1


def index_cases(cases: Iterable[Case], benchmark: str) -> Iterator[tuple[CaseEntry, Case]]:
    """Pair each case with its entry. Everything later joins on ids, so a repeated one is an error."""
    seen: set[tuple[str, str]] = set()
    tokens: dict[str, int] = {}
    for case in cases:
        for named in (("case", case.id), *(("question", question.id) for question in case.questions)):
            if named in seen:
                raise MembenchError(f"Benchmark `{benchmark}` has the {named[0]} id `{named[1]}` more than once.")
            seen.add(named)
        history = fingerprint(case.history)
        if history not in tokens:
            tokens[history] = count_tokens(Context(case.history).render_all())
        entry = CaseEntry(
            case.id, history, len(case.history), tokens[history], case.questions, stratum=case.stratum, links=case.links
        )
        yield entry, case
    if not any(kind == "question" for kind, _ in seen):
        raise MembenchError(f"Benchmark `{benchmark}` has no questions.")
