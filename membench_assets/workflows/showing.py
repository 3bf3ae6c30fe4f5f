"""`membench show`: one question in full, a system's failures, or what a change won and lost."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from difflib import get_close_matches

from msgspec import structs

from membench_assets.assets.gaps import errors_of
from membench_assets.assets.graph import Graph
from membench_assets.batching import grouped
from membench_assets.errors import MembenchError
from membench_assets.progress import say
from membench_assets.reporting.explanations import Explanation, Listed, explain, failures, listed
from membench_assets.reporting.results import Results
from membench_assets.reporting.statistics.causes import verdicts
from membench_assets.reporting.statistics.sides import Selector, Side
from membench_assets.workflows.viewing import compared, say_missing, sides_for, view, with_text

_VERSION = re.compile(r"previous|trial-\d+|round-\d+(-try-\d+)?")


@dataclass(frozen=True)
class Showing:
    """`system` may have a version, as in `hybrid@previous`. Held-out text needs `heldout`, and is then a look."""

    graph: Graph
    system: str | None = None
    benchmarks: Collection[str] = ()
    reader: str | None = None
    judge: str | None = None
    heldout: bool = False

    def question(self, question_id: str) -> list[Explanation]:
        """One for each benchmark that has a question of this id."""
        results = view(self.graph, self.benchmarks)
        having = [one for one in results.splits if any(gold.question_id == question_id for gold in one.gold)]
        if not having:
            ids = [gold.question_id for one in results.splits if one.readable for gold in one.gold]
            near = "".join(f"Did you mean `{one}`? " for one in get_close_matches(question_id, ids, n=1, cutoff=0.8))
            raise MembenchError(
                f"No question `{question_id}` has a result. {near}`membench show` lists the failures, with their ids. "
                "A held-out question has a result only once its round has run."
            )
        if not self.heldout and not (having := [one for one in having if one.readable]):
            raise MembenchError(f"`{question_id}` is held out. `--heldout` shows it, and counts as a look.")
        found = []
        for sides in grouped(self._sides(replace(results, splits=having)), lambda side: side.place).values():
            side = sides[0]
            readings = {one.reader: one.reading for one in sides if one.reading}
            judges = {one.judge for one in sides}
            shown = [replace(r, gradings=[g for g in r.gradings if g.judge in judges]) for r in readings.values()]
            if all(gold.question_id != question_id for gold in side.results.gold):
                raise MembenchError(f"{side.name} was not asked `{question_id}`.")
            explanation = explain(side.results, replace(side.entry, readings=shown), question_id)
            found.append(structs.replace(explanation, errors=self._errors(side, question_id)))
        return found

    def failures(self) -> list[Listed]:
        """Of each reader, by its first judge. Of a system with no reader, by its evidence."""
        rows: list[Listed] = []
        for sides in grouped(self._sides(self._listable()), lambda side: side.place).values():
            graded = grouped((one for one in sides if one.reading and one.grading), lambda side: side.reader).values()
            first = [min(own, key=_judges_first) for own in graded] or [one for one in sides if one.stage == "recalls"]
            rows += [row for side in first for row in failures(side)]
        return rows

    def changes(self, against: str) -> list[Listed]:
        """`against` is another system, or a version of this one, such as `previous`."""
        results = self._listable()
        system = self._system(results)
        other = f"{system.partition('@')[0]}@{against}" if _VERSION.fullmatch(against) else against
        rows, results = compared(self.graph, results, *map(self._selector, (system, other)), heldout=self.heldout)
        splits = {(one.benchmark, str(one.split)): one for one in results.splits}
        found: list[Listed] = []
        for row in (row for row in rows if row.group in ("overall", "apart")):
            outcomes = dict.fromkeys(row.won_ids or (), "won") | dict.fromkeys(row.lost_ids or (), "lost")
            found += listed(splits[row.benchmark, row.split], f"{row.a} against {row.b} by {row.metric}", outcomes)
        return found

    def _listable(self) -> Results:
        results = view(self.graph, self.benchmarks)
        splits = [one for one in results.splits if self.heldout or one.readable]
        if not splits:
            raise MembenchError("The only results are held out. `--heldout` lists them, and counts as a look.")
        if len(splits) < len(results.splits):
            say("Held-out questions are left out. `--heldout` lists them too, and counts as a look.")
        return replace(results, splits=splits)

    def _system(self, results: Results) -> str:
        if self.system:
            return self.system
        say_missing(results)  # the one that is meant may be outdated
        names = sorted({entry.system for one in results.splits for entry in one.entries})
        if len(names) != 1:
            raise MembenchError(f"Name one with --system: {', '.join(names)}.")
        return names[0]

    def _selector(self, system: str) -> str:
        return f"{system}/{self.reader or '*'}/{self.judge or '*'}"

    def _sides(self, results: Results) -> list[Side]:
        """The columns that are meant, with their text."""
        written = self._selector(self._system(results))

        def taken(results: Results) -> list[Side]:
            sides = sides_for(self.graph, results, written)
            return list(filter(Selector.parse(written, sides).takes, sides))

        if not (found := taken(results)):  # before any look is counted
            raise MembenchError(f"`{written.replace('/*', '')}` has no up-to-date results there.")
        if held := {side.results.benchmark for side in found if not side.results.readable}:
            found = taken(with_text(self.graph, results, held))
        if elsewhere := next((side for side in found if not side.results.readable), None):
            raise MembenchError(f"The held-out questions of {elsewhere.results.benchmark} are not on this machine.")
        return found

    def _errors(self, side: Side, question_id: str) -> list[str]:
        """Those of the question, and of its case's ingest. Only the results that are on disk have them."""
        case = next(case.id for case in side.results.cases for one in case.questions if one.id == question_id)
        on_disk = side.versions[0] == "latest" or side.entry.round
        errors = errors_of(self.graph, side.results, side.entry) if on_disk else {}
        return [str(one) for id in dict.fromkeys((case, question_id)) for one in errors.get(id, ())]


def _judges_first(side: Side) -> int:
    assert side.reading
    return next(
        (place for place, one in enumerate(verdicts(side.reading)) if one is side.grading), len(side.reading.gradings)
    )
