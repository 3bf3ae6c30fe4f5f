"""Runs the stages for one system, and gives the results in the form that tables are made from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from membench_assets.api.datasets import LoadedDataset
from membench_assets.api.graders import ChosenGraders
from membench_assets.api.loops import in_a_thread
from membench_assets.api.systems import CallerSystem, SystemWithReader
from membench_assets.engine.steps import Launch
from membench_assets.errors import MembenchError
from membench_assets.llm import ModelClient
from membench_assets.progress import say
from membench_assets.reporting.results import Entry, Reading
from membench_assets.stages.answer import Answering
from membench_assets.stages.chain import ChainResult, run_stages
from membench_assets.stages.readers import SELF
from membench_assets.store.files import fingerprint
from membench_assets.store.overwrites import begin_overwrite, end_overwrite
from membench_assets.systems.base import Services, System
from membench_assets.systems.baselines.fixed import Oracle
from membench_assets.systems.services.graphiti import Graphiti
from membench_assets.types import Failure, Status

READER = "reader"


def run_systems(
    loaded: LoadedDataset, graders: ChosenGraders, configurations: Sequence[SystemWithReader], launch: Launch
) -> list[tuple[Entry, list[Failure]]]:
    """An overwrite that leaves gaps goes on with the next call that has the same questions, systems and readers."""
    named = [[one.name, one.reader and one.reader.recipe()] for one in configurations]
    output = loaded.workspace.results / "overwrites" / fingerprint([loaded.questions.cases, named])[:32]
    if launch.overwrite:
        begin_overwrite(output, launch.id)
    with launch.calls(loaded.workspace, output) as calls:
        done = [SystemRunner(loaded, graders, calls).entry(one) for one in configurations]
    if calls.overwrite:
        gaps = {failure.status for _, failures in done for failure in failures if failure.status.retryable}
        end_overwrite(output, calls.overwrite, gaps=bool(gaps), cut_short=Status.NOT_ASKED in gaps)
    return done


@dataclass(frozen=True)
class SystemRunner:
    loaded: LoadedDataset
    graders: ChosenGraders
    calls: ModelClient

    def entry(self, configuration: SystemWithReader) -> tuple[Entry, list[Failure]]:
        name, system, reader = configuration.name, configuration.system, configuration.reader
        done = self._run(name, system, self._answering(configuration))
        entry, (recalls, usage, _) = Entry(name, ceiling=isinstance(system, Oracle)), done.recalls
        # A proxy is handed the whole history, so its recall says nothing about it.
        if not (proxy := bool(reader and reader.proxy)):
            entry = replace(
                entry, ingest_usage=done.ingests, recalls=recalls, recall_usage=usage, evidence=done.evidence
            )
        if done.answers is None:
            return entry, done.failures
        answers, usage, _ = done.answers
        if proxy and not self.calls.overwrite and (reused := sum(row.reused for row in usage)):
            say(f"Reused {reused:,} replies of {name}. If the proxy has changed, pass overwrite=True.")
        gradings = self.graders.gradings(done.grades, answers, recalls, name)
        reading = Reading(READER if reader else SELF, reader.model if reader else None, answers, usage, gradings, proxy)
        return replace(entry, readings=[reading]), done.failures

    def _run(self, name: str, system: System, reader: Answering | None) -> ChainResult:
        graders, questions = self.graders.built_in, self.loaded.questions
        services = Services(self.loaded.workspace, self.calls)
        run = partial(run_stages, system, reader, graders, questions, services, label=name)
        try:
            return in_a_thread(run) if isinstance(system, Graphiti) else run()
        except MembenchError as error:
            if isinstance(system, CallerSystem) and "`returns" in str(error):
                error.add_note('From Python, that setting is an attribute of your system: returns = "answer"')
            raise

    def _answering(self, configuration: SystemWithReader) -> Answering | None:
        loaded, reader = self.loaded, configuration.reader
        if reader is None:
            return None
        template = reader.template(loaded.workspace, loaded.name, loaded.spec.prompt)
        drop, shared = loaded.settings.overflow == "drop", configuration.system.SHARED_CONTEXT
        return Answering(reader, template, loaded.spec.max_tokens, drop=drop, shared=shared)
