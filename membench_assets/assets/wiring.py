"""Wires each system's artifacts: from the config on the open split, and from locks on the held-out one."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from membench_assets.assets.answers import Answers, OwnAnswers
from membench_assets.assets.configurations import Configuration, code_change, from_config, from_lock
from membench_assets.assets.evidence import Evidence
from membench_assets.assets.graph import Graph, ReaderArtifacts, SystemArtifacts
from membench_assets.assets.on_split import SystemOnSplit
from membench_assets.assets.recalls import Recalls
from membench_assets.assets.rounds import Round
from membench_assets.engine.artifact import Artifact, BuildContext, BuildResult, RowsArtifact
from membench_assets.errors import MembenchError
from membench_assets.hygiene.locks import Lock
from membench_assets.stages.readers import SELF
from membench_assets.systems.baselines.fixed import Oracle
from membench_assets.types import Answer, Grade, Recall

Row = TypeVar("Row")
# Makes one repeat, from another's recalls if it has none of its own, with these readers and their numbers of repeats.
_Wire = Callable[[SystemOnSplit, RowsArtifact[Recall] | None, Mapping[str, int]], SystemArtifacts]


class ClosedRoundRows(RowsArtifact[Row]):
    """Part of a closed round: the code has changed since the lock, so this is kept and never made again."""

    closed = True

    def __init__(self, on_split: SystemOnSplit, path: Path, row: type[Row], parent: Artifact) -> None:
        key = (*on_split.key, *path.with_suffix("").parts)
        super().__init__(parent.workspace, key, parent.benchmark, on_split.folder / path, {}, [parent])
        self.ROW = row

    def build(self, step: BuildContext) -> BuildResult:
        raise MembenchError(f"{self} belongs to a closed round.")


def add_systems(graph: Graph) -> None:
    project = graph.project
    for name in project.systems:
        configuration = from_config(project, name)
        for benchmark in configuration.benchmarks:
            if split := project.open_split(benchmark):
                graph.add_system(
                    _system_artifacts(graph, SystemOnSplit(graph.questions(benchmark, split), name), configuration)
                )
    if graph.locks and not project.is_split:
        raise project.file.error(
            ("benchmarks",), "this project has locks in splits/locks, so at least one benchmark must set `tuning`"
        )
    for lock in () if graph.limit else graph.locks:
        change = code_change(graph.workspace, lock, graph.ledger)
        locked = None if change else from_lock(project, lock)
        for benchmark in project.narrowed(lock.frozen.benchmarks):
            if "heldout" in project.splits(benchmark):
                on_split = SystemOnSplit(graph.questions(benchmark, "heldout"), lock.system, lock)
                system = _system_artifacts(graph, on_split, locked) if locked else _closed_round(graph, on_split, lock)
                graph.add_system(Round(graph, lock, system, change).system)


def _repeated(on_split: SystemOnSplit, system: int, readers: Mapping[str, int], wire: _Wire) -> SystemArtifacts:
    """`system` and `readers` are numbers of repeats. A reader reads each of the system's, and then goes round again."""
    counts = {name: max(system, own) for name, own in readers.items()}
    made: list[SystemArtifacts] = []
    for repeat in range(1, max([system, *counts.values()]) + 1):
        recalls = made[(repeat - 1) % system].recalls if repeat > system else None
        reading = {name: count for name, count in counts.items() if repeat <= count}
        wired = wire(replace(on_split, repeats=system, repeat=repeat), recalls, reading)
        made.append(replace(wired, repeats=system, repeat=repeat))
    return replace(made[0], further=made[1:])


def _system_artifacts(graph: Graph, first: SystemOnSplit, configuration: Configuration) -> SystemArtifacts:
    questions, system = first.questions, configuration.system

    def wire(
        on_split: SystemOnSplit, shared: RowsArtifact[Recall] | None, repeats: Mapping[str, int]
    ) -> SystemArtifacts:
        recalls = shared if isinstance(shared, Recalls) else Recalls(on_split, system)
        readers = []
        if system.returns == "answer":
            own = OwnAnswers(recalls)
            readers.append(
                ReaderArtifacts(SELF, None, own, graph.graders.artifacts(own, questions), repeats=system.repeats)
            )
        for name, count in repeats.items():
            reader = configuration.readers[name]
            answers = Answers(recalls, reader, configuration.benchmarks[questions.benchmark], on_split, count)
            grades, model = graph.graders.artifacts(answers, questions), reader.settings
            readers.append(
                ReaderArtifacts(name, model.model, answers, grades, answers.recipe, model.proxy, model.price, count)
            )
        return SystemArtifacts(
            questions,
            on_split.system,
            on_split.lock.round if on_split.lock else None,
            recalls.recipe,
            recalls=recalls,
            evidence=None if shared else Evidence(recalls, questions),
            readers=readers,
            ceiling=isinstance(system, Oracle),
            price=system.price(),
        )

    reading = (reader for reader in configuration.readers.values() if questions.benchmark in reader.templates)
    return _repeated(first, system.repeats, {reader.name: reader.settings.repeats for reader in reading}, wire)


def _closed_round(graph: Graph, first: SystemOnSplit, lock: Lock) -> SystemArtifacts:
    questions, frozen = first.questions, lock.frozen
    settings = {name: one.settings for name, one in frozen.readers.items() if questions.benchmark in one.prompts}
    if frozen.settings.get("returns") == "answer":
        settings[SELF] = {}

    def wire(
        on_split: SystemOnSplit, shared: RowsArtifact[Recall] | None, repeats: Mapping[str, int]
    ) -> SystemArtifacts:
        recalls = shared or ClosedRoundRows(on_split, Path("recalls.jsonl"), Recall, questions)
        readers = []
        for name, count in repeats.items():
            answers, reader = ClosedRoundRows(on_split, Path(name, "answers.jsonl"), Answer, recalls), settings[name]
            grades, proxy = graph.graders.artifacts(answers, questions), bool(reader.get("proxy"))
            readers.append(
                ReaderArtifacts(name, reader.get("model"), answers, grades, {"settings": reader}, proxy, repeats=count)
            )
        return SystemArtifacts(
            questions,
            on_split.system,
            lock.round,
            {"code": frozen.code["system"], "settings": frozen.settings},
            recalls=recalls,
            evidence=None if shared else ClosedRoundRows(on_split, Path("evidence.jsonl"), Grade, recalls),
            readers=readers,
            ceiling=frozen.settings.get("kind") == "oracle",
            closed=True,
        )

    of_readers = {name: reader.get("repeats", 1) for name, reader in settings.items()}
    return _repeated(first, frozen.settings.get("repeats", 1), of_readers, wire)
