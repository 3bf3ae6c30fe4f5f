"""The artifact in which a system ingests each history."""

from collections.abc import Iterable, Sequence

from membench_assets.assets.on_split import SystemOnSplit
from membench_assets.engine.artifact import BuildContext, BuildResult, RowsArtifact
from membench_assets.engine.planning import Planning
from membench_assets.llm import Estimate, ModelClient
from membench_assets.stages.ingest import Ingesting, MemoryRow
from membench_assets.stages.result import StageResult
from membench_assets.stages.timeline import Timeline
from membench_assets.store.memories import MemoryStore
from membench_assets.systems.base import Services
from membench_assets.types import CaseEntry


class Memories(RowsArtifact[MemoryRow]):
    """What a system built from each history. Systems with the same ingest settings share the saved memories."""

    ROW = MemoryRow
    ERRORS = "memories.errors.jsonl"

    def __init__(self, on_split: SystemOnSplit, ingesting: Ingesting) -> None:
        questions, key, output = on_split.questions, (*on_split.key, "memories"), on_split.folder / "memories.jsonl"
        # It decides which memories there are, though not what one holds.
        recipe = ingesting.recipe | ingesting.system.model_dump(include={"incremental"}, exclude_defaults=True)
        super().__init__(questions.workspace, key, questions.benchmark, output, recipe, [questions])
        self.on_split, self.repeat = on_split, on_split.repeat
        self.ingesting = ingesting
        self.system = ingesting.system
        self.upstream = self.system.upstream
        self.asks_again = ingesting.asks_again
        embeds = getattr(self.system.ingest, "embedder", None)
        self.brief = not (embeds or self.system.COSTLY_RECALL or self.system.asks_models())

    @property
    def store(self) -> MemoryStore | None:
        return self.ingesting.store

    def build(self, step: BuildContext) -> BuildResult:
        return self.write(*self.ingest(self.on_split.questions.read().cases, step.calls))

    def libraries(self) -> dict[str, str]:
        return self.system.libraries(self.workspace)

    def unsaved(self) -> list[CaseEntry]:
        """One case for each history that is still to be ingested."""
        saving = filter(self.ingesting.saves, self.ingesting.timelines(self.on_split.questions.read().cases))
        return list({one.cases[0].id: one.cases[0] for one in saving if not self._is_saved(one)}.values())

    def ingest(self, cases: Sequence[CaseEntry], calls: ModelClient) -> StageResult[MemoryRow]:
        """Put these cases' memories in the store. On a cluster, each worker is given some of the cases."""
        self.on_split.questions.gate.admit(self.on_split.lock)
        history = self.on_split.questions.dataset.history_reader()
        return self.ingesting.ingest(cases, history, calls, str(self))

    def estimate(self, planning: Planning) -> Estimate | None:
        if self.store is None or not self.system.asks_models():
            return Estimate()
        run, saving = self.ingesting.overwrite(planning.calls), filter(self.ingesting.saves, self.timelines(planning))
        return self.ingest_estimate(planning, (one for one in saving if not self._is_saved(one, run)))

    def note(self, planning: Planning) -> str | None:
        return self.prefixes_note(planning) if self.store else None

    def timelines(self, planning: Planning) -> Sequence[Timeline]:
        return self.ingesting.timelines(planning.read(self.on_split.questions).cases)

    def ingest_estimate(self, planning: Planning, timelines: Iterable[Timeline]) -> Estimate | None:
        services, questions = Services(self.workspace, planning.calls), planning.read(self.on_split.questions)
        with planning.calls.foreseeing():  # prefixes have most of their calls in common
            return total_estimate(
                (self.system.add_estimate if piece.start else self.system.ingest_estimate)(
                    services, questions.history(timeline.cases[0])[piece]
                )
                for timeline in timelines
                for piece in timeline.pieces()
            )

    def prefixes_note(self, planning: Planning) -> str | None:
        """What a new memory for each prefix costs, also where its calls cannot be foreseen."""
        if self.system.incremental:
            return None
        timelines = self.timelines(planning)
        longest = {one.cases[0].history: one.end.tokens for one in sorted(timelines, key=lambda one: one.end)}
        if len(timelines) == len(longest):
            return None
        tokens, once = sum(one.end.tokens for one in timelines), sum(longest.values())
        return (
            f"a new memory for each of {len(timelines):,} prefixes: {tokens:,} tokens to ingest, "
            f"against {once:,} with `incremental: true`"
        )

    def _is_saved(self, timeline: Timeline, run: str | None = None) -> bool:
        return bool(self.store and self.store.usage(timeline.key, run))


def total_estimate(estimates: Iterable[Estimate | None]) -> Estimate | None:
    found = list(estimates)
    return None if None in found else sum(filter(None, found), Estimate())
