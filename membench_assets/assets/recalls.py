"""The artifact in which a system recalls."""

from dataclasses import replace
from itertools import filterfalse
from pathlib import Path

from membench_assets.assets.memories import Memories, total_estimate
from membench_assets.assets.on_split import SystemOnSplit
from membench_assets.engine.artifact import BuildContext, BuildResult, RowsArtifact
from membench_assets.engine.planning import Planning
from membench_assets.llm import Estimate
from membench_assets.llm.spending import total_usage
from membench_assets.stages.recall import Recalling
from membench_assets.store.files import write_rows
from membench_assets.systems.base import Services, System
from membench_assets.systems.baselines.fixed import Oracle
from membench_assets.types import Recall


def ingest_usage_path(recalls: Path) -> Path:
    return recalls.with_name("ingest.usage.jsonl")


class Recalls(RowsArtifact[Recall]):
    """What a system recalled for each question, held to `k` and the token budget."""

    ROW = Recall

    def __init__(self, on_split: SystemOnSplit, system: System) -> None:
        questions, workspace = on_split.questions, on_split.questions.workspace
        self._recalling = Recalling(system, workspace, on_split.repeat)
        self.memories = None if isinstance(system, Oracle) else Memories(on_split, self._recalling.ingesting)
        parents = [self.memories, questions] if self.memories else [questions]
        key, output = (*on_split.key, "recalls"), on_split.folder / "recalls.jsonl"
        super().__init__(workspace, key, questions.benchmark, output, self._recalling.recipe, parents)
        self.on_split, self.repeat = on_split, on_split.repeat
        self.system = system
        self.asks_again = bool(self.memories and self.memories.asks_again)
        self.brief = not self.memories or self.memories.brief

    def build(self, step: BuildContext) -> BuildResult:
        facts = self.on_split.look(self.recipe, overwrite=step.calls.overwrite if self.asks_again else None)
        questions, memories = self.on_split.questions.read(), self.memories.rows() if self.memories else []
        recalls, ingests = self._recalling.recall(questions, memories, step.calls, str(self))
        built = self.write(*recalls, facts)
        failed = [row for row in self.memories.usage() if row.failed] if self.memories else []
        write_rows(ingest_usage_path(self.output), ingests + failed)
        # The memories step has already counted the ingests that it saved.
        saved = {row.case_id for row in memories if row.store}
        ingested_here = [row for row in ingests if row.id not in saved]
        side_files = [*built.side_files, ingest_usage_path(self.output)]
        return replace(built, side_files=side_files, usage=total_usage(self.name, recalls.usage + ingested_here))

    def libraries(self) -> dict[str, str]:
        return self.system.libraries(self.workspace)

    def check(self) -> None:
        self.system.check_start(self.workspace)

    def note(self, planning: Planning) -> str | None:
        if not self.memories or self.memories.store:
            return None
        again = "ingests again, since the system has no `save` and `load`" if self.system.COSTLY_RECALL else None
        return self.memories.prefixes_note(planning) or again

    def estimate(self, planning: Planning) -> Estimate | None:
        if not self.memories or not self.system.asks_models():
            return Estimate()
        services = Services(self.workspace, planning.calls)
        new = [self._recalling.kept(timeline, planning.calls)[1] for timeline in self.memories.timelines(planning)]
        asked = (list(map(self.system.query_for, one)) for timeline in new for one in timeline.stops.values() if one)
        ingests = self.memories.ingest_estimate(planning, filterfalse(self.memories.ingesting.saves, new))
        return total_estimate([ingests, *(self.system.recall_estimate(services, queries) for queries in asked)])
