"""Every cell of a project, and how they group into the rows of a leaderboard."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from membench_assets.errors import MembenchError
from membench_assets.graph.cells import Cell, Key, RowsCell
from membench_assets.graph.datasets import Dataset, Questions
from membench_assets.graph.grades import Graders, Grades
from membench_assets.graph.project import Project
from membench_assets.graph.state import States
from membench_assets.hygiene.locks import read_locks
from membench_assets.types import Answer, Grade, Recall, Split

C = TypeVar("C", bound=Cell)


@dataclass(frozen=True)
class ReaderLane:
    reader: str
    model: str | None
    answers: RowsCell[Answer]
    grades: list[Grades]
    settings: Mapping[str, Any] = field(default_factory=dict)
    proxy: bool = False


@dataclass(frozen=True)
class Lane:
    """The cells of one system, or one import, on one split of one benchmark."""

    questions: Questions
    system: str
    round: int | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    recalls: RowsCell[Recall] | None = None
    evidence: RowsCell[Grade] | None = None
    readers: list[ReaderLane] = field(default_factory=list)
    ceiling: bool = False
    imported: bool = False
    closed: bool = False

    @property
    def cells(self) -> list[Cell]:
        """Those that its results are read from."""
        cells: list[Cell | None] = [self.recalls, self.evidence]
        for reader in self.readers:
            cells += [reader.answers, *reader.grades]
        return [cell for cell in cells if cell]


class Graph:
    """It starts with the datasets. `pipeline.load_graph` adds the rest."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.workspace = project.workspace
        self.graders = Graders(project)
        self.locks = read_locks(project.workspace)
        self.lanes: list[Lane] = []
        self.searches: defaultdict[str, list[Cell]] = defaultdict(list)  # by system: what its next lock rests on
        self._cells: dict[tuple[Key, str | None], Cell] = {}
        self._questions: dict[tuple[str, Split], Questions] = {}
        self.datasets: dict[str, Dataset] = {}
        for name in project.benchmarks:
            with project.file.at("benchmarks", name):
                self.datasets[name] = self.add(Dataset(project, name))

    @property
    def cells(self) -> list[Cell]:
        """Parents come before their children."""
        return list(self._cells.values())

    def add(self, cell: C) -> C:
        """Add a cell, and any of its ancestors that are not in the graph yet."""
        known = self._cells.get((cell.key, cell.benchmark))
        if known is None:
            for parent in cell.parents:
                self.add(parent)
            self._cells[cell.key, cell.benchmark] = cell
        elif known is not cell:
            raise MembenchError(f"Two assets would be named {cell}. Give one of them another name in the config.")
        return cell

    def add_lane(self, lane: Lane) -> None:
        self.lanes.append(lane)
        for cell in lane.cells:
            self.add(cell)

    def questions(self, benchmark: str, split: Split) -> Questions:
        """The cell of a split. It joins the graph when it is first asked for."""
        if (benchmark, split) not in self._questions:
            self._questions[benchmark, split] = self.add(Questions(self.datasets[benchmark], split))
        return self._questions[benchmark, split]

    def due(self, states: States, targets: Iterable[Cell] | None = None, *, overwrite: bool = False) -> list[Cell]:
        """What a run launches to bring `targets`, or else the whole project, up to date."""
        wanted = set(targets if targets is not None else (cell for cell in self.cells if not cell.ON_DEMAND))
        for cell in reversed(self.cells):
            if cell in wanted:
                wanted.update(parent for parent in cell.parents if not (cell.TOLERANT and parent.ON_DEMAND))
        due: dict[Cell, None] = {}
        for cell in self.cells:
            again = overwrite and (cell.asks_again or any(parent in due for parent in cell.parents))
            if cell in wanted and not (cell.closed or states[cell].lost) and (again or states[cell].due):
                due[cell] = None
        return list(due)
