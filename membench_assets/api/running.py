"""Takes one system through the stages."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial

from membench_assets.api.contenders import Contender, Live
from membench_assets.api.datasets import Loaded
from membench_assets.api.graders import Graders
from membench_assets.api.loops import in_a_thread
from membench_assets.errors import MembenchError
from membench_assets.llm import ModelClient
from membench_assets.progress import say, track
from membench_assets.reporting.results import Entry, Reading
from membench_assets.stages import ingest
from membench_assets.stages.answer import Answering, own_answers
from membench_assets.stages.evidence import basis_of, grade_recall
from membench_assets.stages.metering import unmetered
from membench_assets.stages.readers import SELF
from membench_assets.stages.recall import RecallResult, failed_recalls, recall_case, recall_evidence
from membench_assets.store.memories import MemoryStore
from membench_assets.systems.base import Services
from membench_assets.systems.baselines.fixed import Oracle
from membench_assets.systems.context import Context
from membench_assets.systems.services.graphiti import Graphiti
from membench_assets.types import Failure, Usage

READER = "reader"


@dataclass(frozen=True)
class Run:
    loaded: Loaded
    graders: Graders
    calls: ModelClient
    overwrite: bool

    def entry(self, contender: Contender) -> tuple[Entry, list[Failure]]:
        system, asked = contender.system, self.loaded.asked
        answering = self._answering(contender)
        recall = partial(self._recall, contender)
        ingests, results = in_a_thread(recall) if isinstance(system, Graphiti) else recall()
        recalls, usage = [one.recall for one in results], [one.usage for one in results]
        failures = [one.failure for one in results if one.failure]
        if not system.metered():
            ingests, usage = list(map(unmetered, ingests)), list(map(unmetered, usage))

        entry = Entry(contender.name, ceiling=isinstance(system, Oracle))
        if not (proxy := bool(contender.reader and contender.reader.proxy)):
            basis, rows = basis_of(recalls), zip(asked.questions(), asked.gold, recalls, strict=True)
            evidence = [grade_recall(gold, one, asked.history(case), basis) for (case, _), gold, one in rows]
            entry = replace(entry, ingest_usage=ingests, recalls=recalls, recall_usage=usage, evidence=evidence)
        if answering:
            answered = answering.answer(asked, {one.question_id: one for one in recalls}, self.calls, contender.name)
        elif system.returns == "answer":
            answered = own_answers(asked, recalls)
        else:
            return entry, failures

        answers, spent = [one.answer for one in answered], [one.usage for one in answered if one.usage]
        if proxy and not self.overwrite and (reused := sum(row.reused for row in spent)):
            say(f"Reused {reused:,} replies of {contender.name}. If the proxy has changed, pass overwrite=True.")
        graded = self.graders.grade(answers, recalls, self.calls, contender.name)
        model = answering.model.model if answering else None
        reading = Reading(READER if answering else SELF, model, answers, spent, graded.gradings, proxy)
        failures += [one.failure for one in answered if one.failure] + graded.failures
        return replace(entry, readings=[reading]), failures

    def _answering(self, contender: Contender) -> Answering | None:
        loaded, reader = self.loaded, contender.reader
        if reader is None:
            return None
        template = reader.template(loaded.workspace, loaded.name, loaded.spec.prompt)
        drop = loaded.settings.overflow == "drop"
        return Answering(reader, template, loaded.spec.max_tokens, drop=drop, shared=contender.system.SHARED_CONTEXT)

    def _recall(self, contender: Contender) -> tuple[list[Usage], Sequence[RecallResult]]:
        ingests: list[Usage] = []
        if isinstance(contender.system, Oracle):
            return ingests, list(self._evidence(contender.system))
        try:
            return ingests, list(track(self._recalls(contender, ingests), contender.name, len(self.loaded.asked.gold)))
        except MembenchError as error:
            if isinstance(contender.system, Live) and "`returns" in str(error):
                error.add_note('From Python, that setting is an attribute of your system: returns = "answer"')
            raise

    def _recalls(self, contender: Contender, ingests: list[Usage]) -> Iterator[RecallResult]:
        system, asked, workspace = contender.system, self.loaded.asked, self.loaded.workspace
        store = None
        if system.saves(workspace):
            store = MemoryStore(
                workspace.cache, {**system.ingest_recipe(workspace), "stages": {"ingest": ingest.VERSION}}
            )
        with closing(system.open(Services(workspace, self.calls))) as memory:
            for case in asked.cases:
                history = asked.history(case)
                meter = ingest.ingest_case(memory, case, history, self.calls, store, overwrite=self.overwrite)
                ingests.append(meter.usage)
                if meter.failure:
                    yield from failed_recalls(case.questions, meter.failure)
                else:
                    yield from recall_case(system, memory, history, case.questions, self.calls)

    def _evidence(self, system: Oracle) -> Iterator[RecallResult]:
        asked = self.loaded.asked
        gold = iter(asked.gold)
        for case in asked.cases:
            context = Context(asked.history(case))
            yield from (recall_evidence(system.recall, context, next(gold)) for _ in case.questions)
