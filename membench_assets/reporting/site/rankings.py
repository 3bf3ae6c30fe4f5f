"""Sorts the scores of many bundles into rankings of like with like, and says why the rest stand apart."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from membench_assets.batching import grouped
from membench_assets.errors import MembenchError
from membench_assets.reporting.site.listings import TERMS, Listing
from membench_assets.reporting.statistics.leads import Finding, Verdict, all_pairs
from membench_assets.reporting.tables.leads import named
from membench_assets.reporting.tables.standings import shortfall

MAX_RANKED = 300  # in one ranking, since every pair is tested

_WEIGHTIEST_FIRST = list(dict.fromkeys(["metric", "split", "data", "reader", "judge", *TERMS]))


@dataclass(frozen=True, eq=False)
class Ranking:
    """Two or more scores on the same terms, best first."""

    number: int
    listings: Sequence[Listing]
    names: Mapping[Listing, str]

    @cached_property
    def pairs(self) -> dict[tuple[int, int], Finding]:
        columns = [replace(one.column, name=self.names[one]) for one in self.listings]
        return all_pairs(columns, self.listings[0].side.results)

    def finding(self, one: int, other: int) -> Finding | None:
        """Of the one at this place against the other."""
        found = self._pair(one, other)
        return found.reversed() if found and one > other else found

    def ties(self, place: int) -> list[int]:
        """Gaps make no tie, or a line with few scores would tie with all."""
        found = ((other, self._pair(place, other)) for other in range(len(self.listings)))
        return [other for other, one in found if one and one.verdict is Verdict.CHANCE]

    def rank(self, place: int) -> str:
        """1, plus the lines above it that it is not tied with. `=` marks a tie."""
        ties = self.ties(place)
        return f"{1 + place - sum(other < place for other in ties)}{'=' * bool(ties)}"

    def _pair(self, one: int, other: int) -> Finding | None:
        return self.pairs.get((min(one, other), max(one, other)))


@dataclass(frozen=True)
class Contest:
    """All the scores on one benchmark."""

    benchmark: str
    rankings: Sequence[Ranking]
    apart: Mapping[Listing, str]  # with the reason


def contests(listings: Iterable[Listing], names: Mapping[Listing, str]) -> list[Contest]:
    """Bundles may call one dataset by several names, and it goes by the first."""
    known_as: dict[str, str] = {}

    def benchmark(one: Listing) -> str:
        name = one.row.benchmark
        return known_as.setdefault(one.submission.datasets.get(name) or name, name)

    return [_contest(name, own, names) for name, own in grouped(listings, benchmark).items()]


def differences(one: Listing, other: Listing) -> list[str]:
    found = [term for term, a, b in zip(TERMS, one.terms, other.terms, strict=True) if a != b]
    if bool(one.side.grading) != bool(other.side.grading):  # evidence recall has no reader or judge to differ
        found = [term for term in found if not term.startswith(("reader", "judge"))]
    return [term for term in found if TERMS[term] not in found]


def why_apart(one: Listing, others: Iterable[tuple[str, Listing]]) -> str:
    """How it differs from the nearest of the others, which are given with their names."""
    found = [(name, differences(one, other)) for name, other in others]
    if not found:
        return "no other score on this benchmark can be ranked"
    name, terms = min(found, key=lambda pair: [term in pair[1] for term in _WEIGHTIEST_FIRST])
    return f"it differs from {name} in the {named(terms)}"


def ranking_names(rankings: Iterable[Ranking]) -> list[tuple[str, Listing]]:
    return [(f"ranking {one.number}", one.listings[0]) for one in rankings]


def _contest(benchmark: str, listings: Sequence[Listing], names: Mapping[Listing, str]) -> Contest:
    apart = {one: why for one in listings if (why := one.never_ranked)}
    alike = list(grouped((one for one in listings if one not in apart), lambda one: one.terms).values())
    alike.sort(key=lambda group: (group[0].row.split != "heldout", -len(group)))
    if (most := max(map(len, alike), default=0)) > MAX_RANKED:
        raise MembenchError(f"{benchmark!r:.80} has {most:,} scores on the same terms; the limit is {MAX_RANKED}.")
    rankings = [
        Ranking(number, sorted(group, key=lambda one: (shortfall(one.row), names[one])), names)
        for number, group in enumerate((group for group in alike if group[1:]), start=1)
    ]
    alone = [group[0] for group in alike if not group[1:]]
    for one in alone:
        others = ((_in_full(other, names[other]), other) for other in alone if other is not one)
        apart[one] = why_apart(one, [*ranking_names(rankings), *others])
    ordered = sorted(apart, key=lambda one: (one.row.split != "heldout", names[one]))
    return Contest(benchmark, rankings, {one: apart[one] for one in ordered})


def _in_full(one: Listing, name: str) -> str:
    return f"{name} with {one.side.reader} and {one.side.judge}" if one.side.grading else f"the recall of {name}"
