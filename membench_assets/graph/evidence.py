"""The cell in which recalls are held against the evidence that the dataset labels."""

from membench_assets.graph.cells import Built, RowsCell, Step
from membench_assets.graph.grades import score_facts
from membench_assets.graph.recalls import Recalls
from membench_assets.stages import evidence
from membench_assets.types import Grade


class Evidence(RowsCell[Grade]):
    """How much of each question's evidence the system recalled. No model is involved."""

    ROW = Grade
    ERRORS = "evidence.errors.jsonl"

    def __init__(self, recalls: Recalls) -> None:
        seat, recipe = recalls.seat, {"stages": {"evidence": evidence.VERSION}}
        output, parents = seat.folder / "evidence.jsonl", [recalls, seat.questions]
        super().__init__(recalls.workspace, (*seat.key, "evidence"), recalls.benchmark, output, recipe, parents)
        self._recalls = recalls

    def build(self, step: Step) -> Built:
        asked, recalls = self._recalls.seat.questions.read(), self._recalls.rows()
        basis = evidence.basis_of(recalls)
        grades = [
            evidence.grade_recall(gold, recall, asked.history(case), basis)
            for (case, _), gold, recall in zip(asked.questions(), asked.gold, recalls, strict=True)
        ]
        metric = "source_all" if basis == "sources" else evidence.METRIC
        return self.write(grades, facts=score_facts(metric, grades, asked.gold))
