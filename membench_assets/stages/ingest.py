"""Has a system ingest each case's history, and saves the memories."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeVar

from msgspec import Struct, field
from msgspec.structs import replace

from membench_assets.batching import grouped
from membench_assets.config import Workspace
from membench_assets.differences import differences
from membench_assets.errors import MembenchError
from membench_assets.llm import ModelClient
from membench_assets.stages.instances import Instance, share_out
from membench_assets.stages.metering import reported, reused
from membench_assets.stages.playback import Playback, ingests_as_one
from membench_assets.stages.question_set import HistoryReader
from membench_assets.stages.result import StageResult
from membench_assets.stages.timeline import Timeline, timelines
from membench_assets.store.memories import MemoryStore
from membench_assets.systems.base import CodeChanged, Memory, Services, System
from membench_assets.types import CaseEntry, Failure, Feature, Question, Status, Usage

VERSION = 1

R = TypeVar("R")


class MemoryRow(Struct, frozen=True):
    case_id: str
    history: str  # the hash of what the memory holds. A case that is asked at several prefixes has a row for each
    status: Status
    store: str | None = field(name="shelf")  # the folder in `data/cache/memories`; None for a system that does not save


class Ingesting:
    """One system, and the store of its memories. Systems with the same ingest settings share that store."""

    def __init__(self, system: System, workspace: Workspace, repeat: int = 1) -> None:
        self.system = system
        self.repeat = repeat
        self.workspace = workspace
        self.asks_again = system.COSTLY_RECALL or system.asks_models()  # or else `overwrite` would change nothing

    @cached_property
    def recipe(self) -> dict[str, Any]:
        return {**self.system.ingest_recipe(self.workspace), "stages": {"ingest": VERSION}}

    @cached_property
    def store(self) -> MemoryStore | None:
        if not self.system.saves(self.workspace):
            return None
        recipe, former = self.stored_under(self.recipe)
        return MemoryStore(self.workspace.cache, recipe, costly=self.system.COSTLY_RECALL, former=former)

    def stored_under(self, recipe: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        """What names a store of this repeat, now and in format 1."""
        own = recipe | ({"repeat": self.repeat} if self.repeat > 1 else {})
        return own, as_in_format_1(own, self.system)

    def check_code(self) -> None:
        """Raise if the system's code is no longer what the recipe names."""
        named = self.recipe["code"]
        try:
            change = differences(named, self.system.ingest_recipe(self.workspace)["code"])
        except MembenchError as error:
            raise CodeChanged(str(error)) from None
        if change:
            raise CodeChanged(change)

    def ingest(
        self,
        cases: Sequence[CaseEntry],
        history: HistoryReader,
        calls: ModelClient,
        label: str,
    ) -> StageResult[MemoryRow]:
        """Put each prefix's memory in the store. A system that does not save it ingests when it recalls."""
        run, timelines = self.overwrite(calls), self.timelines(cases)

        def ingest(instance: Instance, timeline: Timeline) -> tuple[Usage, Failure | None]:
            store, case = self.store, timeline.cases[0]
            if store and (saved := store.usage(timeline.key, run)):
                store.mark_if_costly(timeline.key)
                return reused(saved, case.id), None
            playback = self.playback(instance, timeline, history, run)
            list(playback)
            return playback.usage, playback.failure

        saving = list(filter(self.saves, timelines))
        made = self.for_each(ingest, saving, calls, label) if saving else {}
        rows, failures = [], []
        for case, timeline in case_by_case(timelines, cases):
            if failure := made[timeline.key][1] if timeline.key in made else None:
                failures.append(replace(failure, id=case.id))
            store = self.store.name if self.store and timeline.key in made else None
            rows.append(MemoryRow(case.id, timeline.key, failure.status if failure else Status.OK, store))
        usage = usage_by_case(saving, cases, {key: usage for key, (usage, _) in made.items()})
        return StageResult(rows, reported(self.system, usage), failures)

    def timelines(self, cases: Iterable[CaseEntry]) -> Sequence[Timeline]:
        """Of the questions that the system supports."""
        return timelines(cases, incremental=self.system.incremental, asked=lambda *one: not self.lacks(*one))

    def lacks(self, case: CaseEntry, question: Question) -> list[Feature]:
        return [feature for feature in case.needs(question) if feature not in self._features]

    def saves(self, timeline: Timeline) -> bool:
        return bool(self.store) and not timeline.in_turn

    def playback(
        self, instance: Instance, timeline: Timeline, history: HistoryReader, overwrite: str | None = None
    ) -> Playback:
        items, store = history(timeline.cases[0]), self.store
        return Playback(instance.memory(), timeline, items, instance.calls, store, overwrite, check=self.check_code)

    def overwrite(self, calls: ModelClient) -> str | None:
        """The `--overwrite` that `calls` belongs to, if any. Older memories are not reused then."""
        return calls.overwrite if self.asks_again else None

    def for_each(
        self, work: Callable[[Instance, Timeline], R], timelines: Sequence[Timeline], calls: ModelClient, label: str
    ) -> dict[str, R]:
        """Give `work` each timeline, and an instance of the system. Results are by the timeline's key."""
        results = share_out(work, timelines, self._open, calls, self.system.cases_at_once(), label)
        return {timeline.key: result for timeline, result in zip(timelines, results, strict=True)}

    @cached_property
    def _features(self) -> Collection[Feature]:
        """Asked only when a question needs one, since a user's class may have to be imported to tell."""
        return self.system.features(self.workspace)

    def _open(self, calls: ModelClient) -> Memory:
        self.check_code()
        return self.system.open(Services(self.workspace, calls))


def case_by_case(timelines: Iterable[Timeline], cases: Iterable[CaseEntry]) -> list[tuple[CaseEntry, Timeline]]:
    """Each case with each of its timelines, in the order of `cases`."""
    pairs = grouped(((case, timeline) for timeline in timelines for case in timeline.cases), lambda pair: pair[0].id)
    return [pair for case in cases for pair in pairs.get(case.id, ())]


def usage_by_case(timelines: Iterable[Timeline], cases: Iterable[CaseEntry], made: Mapping[str, Usage]) -> list[Usage]:
    """What each case took to ingest. Of those that share a timeline, only the first made its calls."""
    parts = (
        made[timeline.key] if case is timeline.cases[0] else reused(made[timeline.key], case.id)
        for case, timeline in case_by_case(timelines, cases)
    )
    return list(map(ingests_as_one, grouped(parts, lambda part: part.id).values()))


def as_in_format_1(recipe: dict[str, Any], system: System) -> dict[str, Any]:
    """The recipe with the prices of the system's models. Format 1 named its folders in the cache by that."""
    priced = system.format_1_recipe()
    return recipe | {"settings": {name: priced[name] for name in recipe["settings"]}}
