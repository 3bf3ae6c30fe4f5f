"""Every artifact of a project, and how they group into the rows of a leaderboard."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from membench_assets.assets.datasets import Dataset, Questions
from membench_assets.assets.grades import Graders, Grades
from membench_assets.assets.project import Project
from membench_assets.engine.artifact import Artifact, RowsArtifact
from membench_assets.engine.spec import ArtifactSpec, Key
from membench_assets.engine.state import States
from membench_assets.errors import MembenchError
from membench_assets.hygiene.ledger import Ledger
from membench_assets.hygiene.locks import read_locks
from membench_assets.llm.settings import Price
from membench_assets.store.overwrites import unfinished_overwrite
from membench_assets.types import Answer, Grade, Recall, Split

C = TypeVar("C", bound=Artifact)


@dataclass(frozen=True)
class ReaderArtifacts:
    name: str
    model: str | None
    answers: RowsArtifact[Answer]
    grades: list[Grades]
    settings: Mapping[str, Any] = field(default_factory=dict)
    proxy: bool = False
    price: Price | None = None
    repeats: int = 1


@dataclass(frozen=True)
class SystemArtifacts:
    """The artifacts of one system, or one import, on one split of one benchmark."""

    questions: Questions
    name: str
    round: int | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    recalls: RowsArtifact[Recall] | None = None
    evidence: RowsArtifact[Grade] | None = None
    readers: list[ReaderArtifacts] = field(default_factory=list)
    ceiling: bool = False
    imported: bool = False
    closed: bool = False
    price: Price | None = None  # of the system's own calls
    repeats: int = 1  # of the system. A reader may have more
    repeat: int = 1
    further: Sequence["SystemArtifacts"] = ()  # the repeats after this one. Some only read another's recalls again

    def repeat_with(self, artifact: ArtifactSpec) -> "SystemArtifacts":
        """The repeat that has this evidence, or these answers or grades."""
        return next((one for one in self.further if artifact is not one.recalls and artifact in one.artifacts), self)

    @property
    def artifacts(self) -> list[Artifact]:
        """Those that its results are read from."""
        return self.artifacts_of(())

    def artifacts_of(self, readers: Collection[str]) -> list[Artifact]:
        """The same, with only these readers if any are named."""
        artifacts: list[Artifact | None] = [self.recalls, self.evidence]
        for reader in self.readers:
            artifacts += [reader.answers, *reader.grades] if not readers or reader.name in readers else []
        artifacts += [artifact for one in self.further for artifact in one.artifacts_of(readers)]
        return list(dict.fromkeys(filter(None, artifacts)))


class Graph:
    """A project's artifacts. A new graph has only the datasets; `workflows.loading.load_graph` adds the rest."""

    def __init__(self, project: Project, *, tolerant: bool = False, limit: int | None = None) -> None:
        self.project = project
        self.limit = limit  # of the questions on each open split. Such a graph has nothing held out, and no tables
        self.workspace = project.workspace
        self.graders = Graders(project)
        self.ledger = Ledger(project.workspace, tolerant=tolerant)
        self.ledger.recover()
        self.locks = read_locks(self.ledger)
        self.systems: list[SystemArtifacts] = []
        self.searches: defaultdict[str, list[Artifact]] = defaultdict(list)  # by system: what its next lock rests on
        self._artifacts: dict[tuple[Key, str | None], Artifact] = {}
        self._questions: dict[tuple[str, Split], Questions] = {}
        self.datasets: dict[str, Dataset] = {}
        for name in project.benchmarks:
            if locks := [lock for lock in self.locks if name in lock.frozen.benchmarks]:
                data = max(locks, key=lambda lock: (lock.made, lock.round)).frozen.data.get(name)
                project.benchmarks[name] = project.benchmarks[name].as_locked(data.settings if data else {})
            with project.file.at("benchmarks", name):
                self.datasets[name] = self.add(Dataset(project, name))

    @property
    def artifacts(self) -> list[Artifact]:
        """Parents come before their children."""
        return list(self._artifacts.values())

    @property
    def system_names(self) -> list[str]:
        """The config's systems in its order, then imports and the systems that only locks name."""
        return list(dict.fromkeys([*self.project.systems, *(system.name for system in self.systems)]))

    @property
    def upstream(self) -> list[str]:
        """The keys of the user's own assets that the config, or a round that is open, depends on."""
        named = (*(one.upstream for one in self.artifacts), *(one.upstream for one in self.project.systems.values()))
        return sorted({key for keys in named for key in keys})

    def add(self, artifact: C) -> C:
        """Add an artifact, and any of its ancestors that are not in the graph yet."""
        known = self._artifacts.get((artifact.key, artifact.benchmark))
        if known is None:
            for parent in artifact.parents:
                self.add(parent)
            self._artifacts[artifact.key, artifact.benchmark] = artifact
        elif known is not artifact:
            raise MembenchError(f"Two assets would be named {artifact}. Give one of them another name in the config.")
        return artifact

    def add_system(self, system: SystemArtifacts) -> None:
        self.systems.append(system)
        for artifact in system.artifacts:
            self.add(artifact)

    def systems_on(self, benchmark: str, split: Split | None = None) -> list[SystemArtifacts]:
        on_benchmark = (system for system in self.systems if system.questions.benchmark == benchmark)
        return [system for system in on_benchmark if split in (None, system.questions.split)]

    def questions(self, benchmark: str, split: Split) -> Questions:
        """The artifact of a split. It joins the graph when it is first asked for."""
        if (benchmark, split) not in self._questions:
            self._questions[benchmark, split] = self.add(
                Questions(self.datasets[benchmark], split, self.datasets.values(), self.limit)
            )
        return self._questions[benchmark, split]

    def overwrite_was_cut_short(self) -> bool:
        """Whether a cap or a kill stopped an `--overwrite`. Another one then finishes it, and starts nothing anew."""
        asking = (artifact for artifact in self.due(States()) if artifact.asks_again)
        return any((one := unfinished_overwrite(artifact.output)) and one.cut_short for artifact in asking)

    def due(
        self, states: States, targets: Iterable[Artifact] | None = None, *, overwrite: bool = False
    ) -> list[Artifact]:
        """What a run launches to bring `targets`, or else the whole project, up to date."""
        wanted = set(
            targets if targets is not None else (artifact for artifact in self.artifacts if not artifact.ON_DEMAND)
        )
        for artifact in reversed(self.artifacts):
            if artifact in wanted:
                wanted.update(parent for parent in artifact.parents if artifact.waits_for(parent))
        due: dict[Artifact, None] = {}
        for artifact in self.artifacts:
            again = overwrite and (artifact.asks_again or any(parent in due for parent in artifact.parents))
            if (
                artifact in wanted
                and not (artifact.closed or states[artifact].lost)
                and (again or states[artifact].due)
            ):
                due[artifact] = None
        return list(due)
