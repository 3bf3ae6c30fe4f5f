"""The artifact in which a system recalls."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace as amend
from pathlib import Path

from msgspec.structs import replace

from membench_assets.assets.memories import Memories, opened_when_needed, total_estimate
from membench_assets.assets.on_split import SystemOnSplit
from membench_assets.engine.artifact import BuildContext, BuildResult, RowsArtifact
from membench_assets.engine.planning import Planning
from membench_assets.llm import Estimate
from membench_assets.llm.spending import total_usage
from membench_assets.progress import track
from membench_assets.stages import recall
from membench_assets.stages.ingest import ingest_case
from membench_assets.stages.metering import reused, unmetered
from membench_assets.stages.question_set import QuestionSet
from membench_assets.stages.recall import RecallResult, failed_recalls, query_for, recall_case, recall_evidence
from membench_assets.store.files import write_rows
from membench_assets.store.recalls import KeptRecalls, RecallStore, query_key
from membench_assets.systems import context
from membench_assets.systems.base import Memory, Services, System
from membench_assets.systems.baselines.fixed import Oracle
from membench_assets.types import CaseEntry, Failure, Question, Recall, Status, Usage


def ingest_usage_path(recalls: Path) -> Path:
    return recalls.with_name("ingest.usage.jsonl")


class Recalls(RowsArtifact[Recall]):
    """What a system recalled for each question, held to `k` and the token budget."""

    ROW = Recall

    def __init__(self, on_split: SystemOnSplit, system: System) -> None:
        questions, workspace = on_split.questions, on_split.questions.workspace
        self.memories = None if isinstance(system, Oracle) else Memories(on_split, system)
        recipe = {**system.recall_recipe(workspace), "stages": {"recall": recall.VERSION, "context": context.VERSION}}
        parents = [self.memories, questions] if self.memories else [questions]
        output = on_split.folder / "recalls.jsonl"
        super().__init__(workspace, (*on_split.key, "recalls"), questions.benchmark, output, recipe, parents)
        self.on_split = on_split
        self.system = system
        self.asks_again = bool(self.memories and self.memories.asks_again)
        self._kept = RecallStore(workspace.cache, recipe) if system.COSTLY_RECALL else None

    def build(self, step: BuildContext) -> BuildResult:
        # A system that answers for itself has no reader to count its second try.
        again = step.overwrite and self.system.returns == "answer" and self.on_split.has_looked(self.recipe)
        facts = self.on_split.look([self.recipe, step.launch_id] if again else self.recipe)
        asked = self.on_split.questions.read()
        ingests: list[Usage] = []
        results = list(self._recall(self.memories, asked, step, ingests) if self.memories else self._evidence(asked))
        usage = [result.usage for result in results]
        if not self.system.metered():
            ingests, usage = [unmetered(row) for row in ingests], [unmetered(row) for row in usage]
        built = self.write([result.recall for result in results], usage, (result.failure for result in results), facts)
        write_rows(ingest_usage_path(self.output), ingests)
        # Ingests that the step before made are in its count.
        ingested_here = [] if self.memories and self.memories.store else ingests
        side_files = [*built.side_files, ingest_usage_path(self.output)]
        return amend(built, side_files=side_files, usage=total_usage(self.name, usage + ingested_here))

    def note(self) -> str | None:
        if self.memories and self.system.COSTLY_RECALL and not self.memories.store:
            return "ingests again, since the system has no `save` and `load`"
        return None

    def estimate(self, planning: Planning) -> Estimate | None:
        if not self.memories or not self.system.asks_models():
            return Estimate()
        services, saves = Services(self.workspace, planning.calls), self.memories.store
        estimates = []
        for case in planning.read(self.on_split.questions).cases:
            if new := self._unknown(case, self._known(case, planning.overwrite)):
                estimates.append(self.system.recall_estimate(services, [query_for(self.system, q) for q in new]))
                estimates.append(Estimate() if saves else self.memories.ingest_estimate(planning, [case]))
        return total_estimate(estimates)

    def _evidence(self, asked: QuestionSet) -> Iterator[RecallResult]:
        gold = iter(asked.gold)
        for case in asked.cases:
            history = context.Context(asked.history(case))
            yield from (recall_evidence(self.system.recall, history, next(gold)) for _ in case.questions)

    def _recall(
        self, memories: Memories, asked: QuestionSet, step: BuildContext, ingests: list[Usage]
    ) -> Iterator[RecallResult]:
        statuses = {row.case_id: row.status for row in memories.rows()}
        with opened_when_needed(self.system, Services(self.workspace, step.calls)) as memory:
            for case in track(asked.cases, str(self), len(asked.cases)):
                if (status := statuses[case.id]) is not Status.OK:
                    # The gap arose in the memories, and is theirs to report and retry.
                    yield from (RecallResult(Recall(q.id, status), Usage(q.id)) for q in case.questions)
                    continue
                ingest, results = self._recall_case(memories, memory, case, asked, step)
                ingests.append(ingest)
                yield from results

    def _recall_case(
        self, memories: Memories, memory: Callable[[], Memory], case: CaseEntry, asked: QuestionSet, step: BuildContext
    ) -> tuple[Usage, list[RecallResult]]:
        known = self._known(case, step.overwrite)
        new = self._unknown(case, known)
        results: dict[str, RecallResult] = {}
        if known and not new:
            ingest = reused(known.ingest, case.id)
        else:
            history = asked.history(case)
            meter = ingest_case(memory(), case, history, step.calls, memories.store)
            ingest = meter.usage
            failure: Failure | None = meter.failure
            made = (
                failed_recalls(new, failure)
                if failure
                else recall_case(self.system, memory(), history, new, step.calls)
            )
            results = {result.recall.question_id: result for result in made}
        by_query = known.by_query if known else {}
        if self._kept and new:
            whole = {self._key(q): results[q.id] for q in new if not results[q.id].failure}
            fresh = {key: (result.recall, result.usage) for key, result in whole.items()}
            stored = self._kept.get(case.history)  # also when asking again: other cases may share the history
            self._kept.put(case.history, KeptRecalls(ingest, (stored.by_query if stored else {}) | fresh))
        for question in case.questions:
            if question.id not in results:
                row, usage = by_query[self._key(question)]
                results[question.id] = RecallResult(replace(row, question_id=question.id), reused(usage, question.id))
        return ingest, [results[question.id] for question in case.questions]

    def _known(self, case: CaseEntry, overwrite: bool) -> KeptRecalls | None:
        return self._kept.get(case.history) if self._kept and not overwrite else None

    def _unknown(self, case: CaseEntry, known: KeptRecalls | None) -> Sequence[Question]:
        return [q for q in case.questions if not known or self._key(q) not in known.by_query]

    def _key(self, question: Question) -> str:
        return query_key(query_for(self.system, question), question.trial)
