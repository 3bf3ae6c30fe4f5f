"""Arranges cases by the memory that serves them: what it is given, and where on the way it is asked."""

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import dropwhile, pairwise

from membench_assets.store.files import fingerprint
from membench_assets.types import CaseEntry, Forget, Prefix, Question

NOTHING = Prefix(0, 0, "", 0)


@dataclass(frozen=True)
class Timeline:
    """What one memory goes through. It stops at one prefix, unless it is given its history `in_turn`."""

    key: str  # names all that the memory is given
    in_turn: bool
    cases: list[CaseEntry] = field(default_factory=list)  # that share it
    stops: dict[Prefix, list[Question]] = field(default_factory=dict)  # in order

    @property
    def questions(self) -> list[Question]:
        return [question for questions in self.stops.values() for question in questions]

    @property
    def end(self) -> Prefix:
        return next(reversed(self.stops))

    def asking(self, ids: Container[str]) -> "Timeline":
        """As far as the last of these questions. It stops where it did before, so it is given the same pieces."""
        stops = [(prefix, [one for one in asked if one.id in ids]) for prefix, asked in self.stops.items()]
        return replace(self, stops=dict(reversed(list(dropwhile(lambda stop: not stop[1], reversed(stops))))))

    def events(self, held: Prefix, wanted: Prefix) -> Iterator[slice | Forget]:
        """The items and forget events between two prefixes. Unless they come in turn, the items come at once."""
        start, forgets = held.items, self.cases[0].forgets[held.forgets : wanted.forgets]
        for event in forgets:
            if start < (end := event.after + 1 if self.in_turn else wanted.items):
                yield slice(start, start := end)
            yield event
        if start < wanted.items or not wanted.items:
            yield slice(start, wanted.items)

    def pieces(self) -> Iterator[slice]:
        """The items of each call that gives the memory some."""
        for held, wanted in pairwise([NOTHING, *self.stops]):
            yield from (event for event in self.events(held, wanted) if isinstance(event, slice))


def timelines(
    cases: Iterable[CaseEntry], *, incremental: bool, asked: Callable[[CaseEntry, Question], bool] = lambda *_: True
) -> Sequence[Timeline]:
    """One for each distinct prefix, or for an incremental system one for each distinct history."""
    found: dict[str, Timeline] = {}
    for case in cases:
        whole = fingerprint([case.history, case.forgets]) if incremental and case.prefixes else None
        for question in (question for question in case.questions if asked(case, question)):
            prefix = case.prefix_of(question)
            key = whole or prefix.history
            timeline = found.setdefault(key, Timeline(key, in_turn=bool(whole)))
            if not timeline.cases or timeline.cases[-1] is not case:
                timeline.cases.append(case)
                # Also those of questions that a sample leaves out, so that no sample changes the pieces.
                timeline.stops.update({one: [] for one in case.prefixes if whole and one not in timeline.stops})
            timeline.stops.setdefault(prefix, []).append(question)
    in_order = (replace(one, stops=dict(sorted(one.stops.items()))) for one in found.values())
    return [one.asking({question.id for question in one.questions}) for one in in_order]
