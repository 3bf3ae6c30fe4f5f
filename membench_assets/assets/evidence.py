"""The artifact in which recalls are graded against the evidence that the dataset labels."""

from membench_assets.assets.grades import score_facts
from membench_assets.assets.recalls import Recalls
from membench_assets.engine.artifact import BuildContext, BuildResult, RowsArtifact
from membench_assets.stages import evidence
from membench_assets.types import Grade


class Evidence(RowsArtifact[Grade]):
    """How much of each question's evidence the system recalled. No model is involved."""

    ROW = Grade
    ERRORS = "evidence.errors.jsonl"

    def __init__(self, recalls: Recalls) -> None:
        on_split, recipe = recalls.on_split, {"stages": {"evidence": evidence.VERSION}}
        output, parents = on_split.folder / "evidence.jsonl", [recalls, on_split.questions]
        super().__init__(recalls.workspace, (*on_split.key, "evidence"), recalls.benchmark, output, recipe, parents)
        self._recalls = recalls

    def build(self, step: BuildContext) -> BuildResult:
        questions, recalls = self._recalls.on_split.questions.read(), self._recalls.rows()
        basis = evidence.basis_of(recalls)
        grades = evidence.grade_evidence(questions, recalls, basis)
        metric = "source_all" if basis == "sources" else evidence.METRIC
        return self.write(grades, facts=score_facts(metric, grades, questions.gold))
