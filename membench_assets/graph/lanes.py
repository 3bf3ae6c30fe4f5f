"""Wires each system's cells: from the config on the open split, and from locks on the held-out one."""

from pathlib import Path
from typing import TypeVar

from membench_assets.errors import MembenchError
from membench_assets.graph.answers import Answers, OwnAnswers
from membench_assets.graph.cells import Built, Cell, RowsCell, Step
from membench_assets.graph.contenders import Contender, from_config, from_lock
from membench_assets.graph.evidence import Evidence
from membench_assets.graph.graph import Graph, Lane, ReaderLane
from membench_assets.graph.recalls import Recalls
from membench_assets.graph.seats import Seat
from membench_assets.hygiene.locks import Lock
from membench_assets.stages.readers import SELF
from membench_assets.systems.fixed import Oracle
from membench_assets.types import Answer, Grade, Recall

Row = TypeVar("Row")


class Kept(RowsCell[Row]):
    """Part of a closed round: the code has changed since the lock, so this is kept and never made again."""

    closed = True

    def __init__(self, seat: Seat, path: Path, row: type[Row], parent: Cell) -> None:
        key = (*seat.key, *path.with_suffix("").parts)
        super().__init__(parent.workspace, key, parent.benchmark, seat.folder / path, {}, [parent])
        self.ROW = row

    def build(self, step: Step) -> Built:
        raise MembenchError(f"{self} belongs to a closed round.")


def add_lanes(graph: Graph) -> None:
    project = graph.project
    for name in project.systems:
        contender = from_config(project, name)
        for benchmark in contender.benchmarks:
            if split := project.open_split(benchmark):
                graph.add_lane(_lane(graph, Seat(graph.questions(benchmark, split), name), contender))
    if graph.locks and not project.is_split:
        raise project.file.error(
            ("benchmarks",), "this project has locks in splits/locks, so at least one benchmark must set `tuning`"
        )
    for lock in graph.locks:
        locked = from_lock(project, lock)
        for benchmark in project.narrowed(lock.frozen.benchmarks):
            if "heldout" in project.splits(benchmark):
                seat = Seat(graph.questions(benchmark, "heldout"), lock.system, lock)
                graph.add_lane(_lane(graph, seat, locked) if locked else _closed_lane(graph, seat, lock))


def _lane(graph: Graph, seat: Seat, contender: Contender) -> Lane:
    questions, system = seat.questions, contender.system
    recalls = Recalls(seat, system)
    readers = []
    if system.returns == "answer":
        own = OwnAnswers(recalls)
        readers.append(ReaderLane(SELF, None, own, graph.graders.cells(own, questions)))
    for name, reader in contender.readers.items():
        if questions.benchmark in reader.templates:
            answers = Answers(recalls, reader, contender.benchmarks[questions.benchmark])
            grades, model = graph.graders.cells(answers, questions), reader.settings
            readers.append(ReaderLane(name, model.model, answers, grades, answers.recipe, model.proxy))
    return Lane(
        questions,
        seat.system,
        seat.lock.round if seat.lock else None,
        recalls.recipe,
        recalls,
        Evidence(recalls),
        readers,
        ceiling=isinstance(system, Oracle),
    )


def _closed_lane(graph: Graph, seat: Seat, lock: Lock) -> Lane:
    questions, frozen = seat.questions, lock.frozen
    recalls = Kept(seat, Path("recalls.jsonl"), Recall, questions)
    settings = {name: one.settings for name, one in frozen.readers.items() if questions.benchmark in one.prompts}
    if frozen.settings.get("returns") == "answer":
        settings[SELF] = {}
    readers = []
    for name, reader in settings.items():
        answers = Kept(seat, Path(name, "answers.jsonl"), Answer, recalls)
        grades = graph.graders.cells(answers, questions)
        readers.append(
            ReaderLane(name, reader.get("model"), answers, grades, {"settings": reader}, bool(reader.get("proxy")))
        )
    return Lane(
        questions,
        seat.system,
        lock.round,
        {"code": frozen.code["system"], "settings": frozen.settings},
        recalls,
        Kept(seat, Path("evidence.jsonl"), Grade, recalls),
        readers,
        ceiling=frozen.settings.get("kind") == "oracle",
        closed=True,
    )
