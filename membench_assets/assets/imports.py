"""The artifacts of answers that were made elsewhere. They need no lock, but each counts as a look."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from msgspec.structs import replace

from membench_assets.assets.datasets import Dataset, Questions, QuestionSource
from membench_assets.assets.grades import Grades, score_facts
from membench_assets.assets.graph import Graph, ReaderArtifacts, SystemArtifacts
from membench_assets.assets.project import Project
from membench_assets.engine.artifact import BuildContext, BuildResult, RowsArtifact
from membench_assets.engine.planning import Planning, Previewable
from membench_assets.errors import MembenchError
from membench_assets.progress import say
from membench_assets.stages import imports
from membench_assets.stages.imports import Import, Imported, import_answers
from membench_assets.stages.question_set import QuestionSet
from membench_assets.store.files import fingerprint, write_rows
from membench_assets.store.manifest import read_manifest
from membench_assets.types import Answer, Grade, Status

Row = TypeVar("Row", Answer, Grade)

IMPORTED = "imported"  # the first part of their keys, and their reader in tables


class ImportedQuestions(QuestionSource):
    """The questions of every split, after any filter or sample: those on which imports are graded."""

    def __init__(self, dataset: Dataset, splits: Sequence[Questions]) -> None:
        self.dataset = dataset
        self.splits = splits
        output = dataset.folder / IMPORTED / "questions.jsonl"
        super().__init__(dataset.workspace, (IMPORTED, "questions"), dataset.benchmark, output, {}, [dataset, *splits])

    def build(self, step: BuildContext) -> BuildResult:
        questions = self.read()
        # Hashes are enough: the questions are stored above, and what is below needs only a version to follow.
        rows = [
            {"question_id": question.id, "sha256": fingerprint([case.history, question, gold])}
            for (case, question), gold in zip(questions.questions(), questions.gold, strict=True)
        ]
        write_rows(self.output, rows)
        return BuildResult(len(rows))

    def read(self) -> QuestionSet:
        return _joined(self.dataset.read(), [split.read() for split in self.splits])

    def preview(self, planning: Planning) -> QuestionSet:
        return _joined(planning.read(self.dataset), [planning.read(split) for split in self.splits])


class ImportedAnswers(RowsArtifact[Answer], Previewable[list[Answer]]):
    """Answers that were made elsewhere, matched to the benchmark's questions."""

    ROW = Answer
    read = RowsArtifact.rows

    def __init__(self, questions: ImportedQuestions, name: str, settings: Import) -> None:
        recipe = {"stages": {"import": imports.VERSION}, "settings": settings.recipe()}
        key, output = (IMPORTED, name, "answers"), questions.output.parent / name / "answers.jsonl"
        super().__init__(questions.workspace, key, questions.benchmark, output, recipe, [questions.dataset, questions])
        self.questions = questions
        self.import_name = name
        self.settings = settings
        self.sources = settings.files(self.workspace)

    def build(self, step: BuildContext) -> BuildResult:
        imported = self.read_file(self.questions.dataset.read())
        if warning := imported.warning():
            say(f"{self}: {warning}")
        answers = _chosen(imported.answers, self.questions.read())
        answered = {answer.question_id for answer in answers if answer.status is Status.OK}
        facts = {"imported": True, "answered": len(answered), "unmatched_rows": len(imported.unmatched)}
        return self.write(answers, facts=facts | self._look(imported, answered))

    def read_file(self, dataset: QuestionSet) -> Imported:
        return import_answers(self.settings, self.workspace, dataset.cases, dataset.gold)

    def preview(self, planning: Planning) -> list[Answer]:
        return self.read_file(planning.read(self.questions.dataset)).answers

    def _look(self, imported: Imported, answered: set[str]) -> dict[str, str]:
        said = {answer.question_id: answer.hypothesis for answer in imported.answers}
        for questions in self.questions.splits:
            if questions.split != "tuning" and any(gold.question_id in answered for gold in questions.read().gold):
                return questions.gate.count_import(self.import_name, said)
        return {}


class PublishedGrades(Grades):
    """The grades that came with imported answers. It has no rows where none did."""

    def __init__(self, answers: ImportedAnswers, judge: str) -> None:
        super().__init__(answers, answers.questions, judge, answers.recipe)
        self._imported = answers
        self.sources = answers.sources
        # Nothing says that two files were graded alike, so each is a protocol of its own.
        self.protocol = f"published by {answers.import_name}"
        self.protocol_hash = fingerprint([self.protocol, judge])

    @property
    def metric(self) -> str:
        return str(self._fact("metric"))

    @property
    def model(self) -> str | None:
        return self._fact("model")

    def build(self, step: BuildContext) -> BuildResult:
        imported = self._imported.read_file(self._imported.questions.dataset.read())
        published = next((one for one in imported.published if one.judge == self.judge_name), None)
        if published is None:
            return self.write([])
        questions = self.questions.read()
        grades = [
            replace(grade, protocol=self.protocol, protocol_hash=self.protocol_hash)
            for grade in _chosen(published.grades, questions)
        ]
        model = {"model": published.model} if published.model else {}
        return self.write(grades, facts=score_facts(published.metric, grades, questions.gold) | model)

    def _fact(self, name: str) -> str | None:
        manifest = read_manifest(self.output)
        return manifest.facts.get(name) if manifest else None


def read_imports(project: Project) -> dict[str, Import]:
    def create(name: str, written: Mapping[str, Any]) -> Import:
        settings = Import.model_validate(written)
        project.check_known("benchmark", [settings.benchmark], project.benchmarks, "imports", name, "benchmark")
        if name in project.systems:
            raise MembenchError("a system has this name too, and tables could not tell them apart")
        return settings

    return project.entries("imports", create)


def add_imports(graph: Graph) -> None:
    sources: dict[str, ImportedQuestions] = {}
    for name, settings in read_imports(graph.project).items():
        benchmark = settings.benchmark
        splits = [graph.questions(benchmark, split) for split in graph.project.splits(benchmark)]
        questions = sources.setdefault(benchmark, ImportedQuestions(graph.datasets[benchmark], splits))
        answers = ImportedAnswers(questions, name, settings)
        published = [PublishedGrades(answers, judge) for judge in settings.judges]
        reader = ReaderArtifacts(
            IMPORTED, settings.model, answers, [*published, *graph.graders.artifacts(answers, questions)]
        )
        for split in splits:
            graph.add_system(SystemArtifacts(split, name, settings=answers.recipe, readers=[reader], imported=True))


def _joined(dataset: QuestionSet, splits: Sequence[QuestionSet]) -> QuestionSet:
    cases = {case.id: case for split in splits for case in split.cases}
    chosen = {gold.question_id for split in splits for gold in split.gold}
    gold = [gold for gold in dataset.gold if gold.question_id in chosen]
    return QuestionSet([cases[case.id] for case in dataset.cases if case.id in cases], gold, dataset.history)


def _chosen(rows: Sequence[Row], questions: QuestionSet) -> list[Row]:
    chosen = {gold.question_id for gold in questions.gold}
    return [row for row in rows if row.question_id in chosen]
