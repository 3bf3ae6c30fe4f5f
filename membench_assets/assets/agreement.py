"""The artifact that sets each pair of judges side by side."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

from msgspec import Struct

from membench_assets.assets.grades import Grades, ScorerGrades
from membench_assets.assets.graph import Graph, ReaderArtifacts, SystemArtifacts
from membench_assets.engine.artifact import BuildContext, BuildResult, Markdown, RowsArtifact
from membench_assets.engine.state import States
from membench_assets.grading.agreement import compare
from membench_assets.reporting.formats import percent
from membench_assets.reporting.text import Table, render
from membench_assets.store.manifest import Manifest

VERSION = 1


class JudgePair(Struct, frozen=True):
    """A row of `agreement.jsonl`: two judges on one reader's answers."""

    split: str
    system: str
    round: int | None
    reader: str
    judges: tuple[str, str]
    protocols: tuple[str, str]
    n: int
    agreement: float | None
    kappa: float | None
    disagreements: tuple[str, ...]


class JudgeAgreement(RowsArtifact[JudgePair]):
    """How often each two judges agree, Cohen's kappa, and the questions on which they differ."""

    ACCEPTS_OUTDATED_PARENTS = True
    ROW = JudgePair

    def __init__(self, graph: Graph, benchmark: str, judged: list[tuple[SystemArtifacts, ReaderArtifacts]]) -> None:
        self._judged = judged
        parents = dict.fromkeys(
            artifact for system, reader in judged for artifact in (system.questions, *_judges(reader))
        )
        output = graph.datasets[benchmark].folder / "agreement.jsonl"
        super().__init__(graph.workspace, ("agreement",), benchmark, output, {"version": VERSION}, parents)

    def build(self, step: BuildContext) -> BuildResult:
        return self.write([pair for system, reader in self._judged for pair in _pairs(system, reader, step.states)])

    def metadata(self, manifest: Manifest) -> dict[str, Any]:
        header = ["answers", "judges", "n", "agreement", "kappa", "disagreements"]
        return {
            "agreement": Markdown(render([Table("", header, [_shown(pair) for pair in self.rows()], keys=2)], "md"))
        }


def add_agreement(graph: Graph) -> None:
    for benchmark in graph.project.benchmarks:
        systems = graph.systems_on(benchmark)
        if judged := [(system, reader) for system in systems for reader in system.readers if len(_judges(reader)) > 1]:
            graph.add(JudgeAgreement(graph, benchmark, judged))


def _judges(reader: ReaderArtifacts) -> list[Grades]:
    return [artifact for artifact in reader.grades if not isinstance(artifact, ScorerGrades)]


def _pairs(system: SystemArtifacts, reader: ReaderArtifacts, states: States) -> Iterator[JudgePair]:
    if not states[system.questions].usable:
        return
    ids = {gold.question_id for gold in system.questions.read().gold}  # an import's grades span the splits
    usable = (artifact for artifact in _judges(reader) if states[artifact].usable)
    grades = {artifact: [grade for grade in artifact.rows() if grade.question_id in ids] for artifact in usable}
    for one, other in combinations(grades, 2):
        if one.metric == other.metric and (found := compare(grades[one], grades[other])).n:
            place = system.questions.split, system.name, system.round, reader.name
            judges = (one.judge_name, other.judge_name), (one.protocol, other.protocol)
            yield JudgePair(*place, *judges, found.n, found.agreement, found.kappa, found.disagreements)


def _shown(pair: JudgePair) -> list[str]:
    answers = "/".join(
        filter(None, (pair.split, pair.system, f"round-{pair.round}" if pair.round else "", pair.reader))
    )
    kappa = "-" if pair.kappa is None else f"{pair.kappa:.2f}"
    return [
        answers,
        " and ".join(pair.judges),
        f"{pair.n:,}",
        percent(pair.agreement),
        kappa,
        f"{len(pair.disagreements):,}",
    ]
