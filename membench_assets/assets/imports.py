"""The artifacts of answers that were made elsewhere. They need no lock, but each counts as a look."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from msgspec.structs import replace

from membench_assets.assets.grades import Grades, score_facts
from membench_assets.assets.graph import Graph, ReaderArtifacts, SystemArtifacts
from membench_assets.assets.imported_questions import IMPORTED, ImportedQuestions
from membench_assets.assets.imported_rankings import ranking_artifacts
from membench_assets.assets.project import Project
from membench_assets.engine.artifact import BuildContext, BuildResult, RowsArtifact
from membench_assets.engine.planning import Planning, Previewable
from membench_assets.errors import MembenchError
from membench_assets.progress import say
from membench_assets.reporting.results import PUBLISHED_BY
from membench_assets.stages import imports
from membench_assets.stages.imports import Import, Imported, import_answers
from membench_assets.stages.question_set import QuestionSet
from membench_assets.store.files import fingerprint
from membench_assets.store.manifest import read_manifest
from membench_assets.types import Answer, Grade, Status

Row = TypeVar("Row", Answer, Grade)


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
        gate = self.questions.gate_of(answered)
        return gate.count_import(self.import_name, said) if gate else {}


class PublishedGrades(Grades):
    """The grades that came with imported answers. It has no rows where none did."""

    def __init__(self, answers: ImportedAnswers, judge: str) -> None:
        super().__init__(answers, answers.questions, judge, answers.recipe)
        self._imported = answers
        self.sources = answers.sources
        # Nothing says that two files were graded alike, so each is a protocol of its own.
        self.protocol = PUBLISHED_BY + answers.import_name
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
        for reader in () if settings.is_ranking else project.readers.values():
            if name in (reader.settings.systems or ()):
                raise MembenchError(f"the reader `{reader.name}` lists it, but it has its answers already")
        return settings

    return project.entries("imports", create)


def add_imports(graph: Graph) -> None:
    sources: dict[str, ImportedQuestions] = {}
    for name, settings in read_imports(graph.project).items():
        benchmark = settings.benchmark
        splits = [graph.questions(benchmark, split) for split in graph.project.splits(benchmark)]
        questions = sources.setdefault(benchmark, ImportedQuestions(graph.datasets[benchmark], splits))
        artifacts = ranking_artifacts if settings.is_ranking else _answer_artifacts
        for system in artifacts(graph, questions, name, settings):
            graph.add_system(system)


def _answer_artifacts(graph: Graph, questions: ImportedQuestions, name: str, settings: Import) -> list[SystemArtifacts]:
    answers = ImportedAnswers(questions, name, settings)
    published = [PublishedGrades(answers, judge) for judge in settings.judges]
    grades = [*published, *graph.graders.artifacts(answers, questions)]
    readers = [ReaderArtifacts(IMPORTED, settings.model, answers, grades)]
    return [
        SystemArtifacts(split, name, settings=answers.recipe, readers=readers, imported=True)
        for split in questions.splits
    ]


def _chosen(rows: Sequence[Row], questions: QuestionSet) -> list[Row]:
    chosen = {gold.question_id for gold in questions.gold}
    return [row for row in rows if row.question_id in chosen]
