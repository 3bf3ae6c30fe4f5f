"""The artifacts at the top of the graph: haystacks, datasets, and the questions of each split."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import cache, lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from membench_assets.assets.project import Project
from membench_assets.benchmarks.base import Haystack, Materials
from membench_assets.config import slug
from membench_assets.engine.artifact import Artifact, BuildContext, BuildResult, RowsArtifact
from membench_assets.engine.planning import Planning, Previewable
from membench_assets.errors import MembenchError
from membench_assets.hygiene.events import SplitDeclared
from membench_assets.hygiene.gate import Gate
from membench_assets.hygiene.ledger import Ledger, dataset_id
from membench_assets.hygiene.splits import case_marks, declare_split, resolve_split, split_path
from membench_assets.progress import prints_kept_beside, say, track
from membench_assets.stages import load, select
from membench_assets.stages.question_set import QuestionSet
from membench_assets.store.dataset import DatasetFolder
from membench_assets.store.files import file_hash, fingerprint, read_rows, read_text, write_rows
from membench_assets.store.manifest import cached_hash, read_manifest
from membench_assets.store.upstream import upstream_versions
from membench_assets.systems import context
from membench_assets.types import CaseEntry, Document, Gold, Item, Split


class Haystacks(RowsArtifact[Document]):
    """The documents from which a generated benchmark is made."""

    ROW = Document
    brief = True

    def __init__(self, project: Project, name: str, haystack: Haystack) -> None:
        recipe = {"kind": type(haystack).__name__, "version": haystack.VERSION, "settings": haystack.recipe()}
        output = project.workspace.results / slug(name) / "haystack" / "documents.jsonl"
        super().__init__(project.workspace, ("haystacks",), name, output, recipe)
        self.haystack = haystack
        self.sources = haystack.files(project.workspace)

    def build(self, step: BuildContext) -> BuildResult:
        documents = list(self.haystack.documents(self.workspace))
        return self.write(documents, facts={"sha256": fingerprint(documents)})


class QuestionSource(Artifact, Previewable[QuestionSet]):
    """An artifact that others read questions, gold and histories from."""

    benchmark: str
    brief = True


class Dataset(QuestionSource):
    """Every case of a benchmark. Questions, gold and histories are stored apart."""

    def __init__(self, project: Project, name: str) -> None:
        self.settings = project.benchmarks[name]
        self.spec = project.specs[name]
        self.folder = project.workspace.results / slug(name)
        haystack = self.settings.haystack()
        self.haystacks = Haystacks(project, name, haystack) if haystack else None
        recipe = {**self.settings.dataset_recipe(), "stages": {"load": load.VERSION, "context": context.VERSION}}
        self.code = project.loaders.get(name)
        recipe |= {"code": self.code.identity} if self.code else {}
        self.upstream = self.settings.upstream
        recipe |= {"upstream": upstream_versions(project.workspace, self.upstream)} if self.upstream else {}
        self.brief = not self.code
        self._holds_out = "heldout" in project.splits(name)
        parents = [self.haystacks] if self.haystacks else []
        super().__init__(project.workspace, ("datasets",), name, self._stored().cases, recipe, parents)
        self.sources = self.settings.files(project.workspace)

    def build(self, step: BuildContext) -> BuildResult:
        stored, materials = self._stored(), self._materials()
        cases = self._load(stored, materials)
        facts = {
            "questions": sum(len(case.questions) for case in cases),
            "history_tokens": sum(case.tokens for case in cases),
            "dataset": dataset_id(cases),
            "source": materials.source,
        }
        return BuildResult(len(cases), [path for path in stored.files if path != self.output], facts=facts)

    def check(self) -> None:
        if self.code:
            self.code.check_start()

    def read(self) -> QuestionSet:
        return self._question_set(self._stored(), self._materials)

    def history_reader(self) -> Callable[[CaseEntry], Sequence[Item]]:
        return self._histories(self._stored(), self._materials)

    def preview(self, planning: Planning) -> QuestionSet:
        if self.settings.RUNS_OWN_CODE and not self.code:  # of another project, whose code is not run from here
            if not self.output.exists():
                raise MembenchError(f"`{self.benchmark}` is not loaded. Run `membench run` in {self.workspace.root}.")
            return self.read()
        stored = DatasetFolder(planning.scratch())
        if self.haystacks and not planning.ready(self.haystacks):
            materials = Materials(self.workspace, list(self.haystacks.haystack.documents(self.workspace)))
        else:
            materials = self._materials()
        self._load(stored, replace(materials, kept=False))
        return self._question_set(stored, lambda: materials)

    @property
    def gold_path(self) -> Path:
        return self._stored().gold

    def identity(self) -> str:
        """The `dataset_id` that the ledger records. Empty until the dataset is built."""
        manifest = read_manifest(self.output)
        return str(manifest.facts["dataset"]) if manifest else ""

    def held_out_among(self, used: Sequence[CaseEntry], own: Sequence[CaseEntry]) -> Iterator[tuple[Gate, list[str]]]:
        """Its gate, with the ids of those of its `own` cases that are held out and in `used`, if there are any."""
        marks = {mark for case in used for mark in case_marks(case)}
        if shared := {case.id for case in own if not marks.isdisjoint(case_marks(case))}:
            split = resolve_split(self.workspace, self.benchmark, self.settings, own)
            if held := sorted(shared.intersection(split.heldout)):
                yield Gate(self.workspace, self.benchmark, dataset_id(own), "heldout"), held

    def _stored(self) -> DatasetFolder:
        return DatasetFolder(self.folder / "dataset")

    def _materials(self) -> Materials:
        return Materials(self.workspace, self.haystacks.rows() if self.haystacks else (), code=self.code)

    def _load(self, stored: DatasetFolder, materials: Materials) -> list[CaseEntry]:
        with prints_kept_beside(stored.cases) if self._holds_out else nullcontext():
            return stored.write(track(load.index_cases(self.settings.load(materials), self.benchmark), f"{self} cases"))

    def _question_set(self, stored: DatasetFolder, materials: Callable[[], Materials]) -> QuestionSet:
        return QuestionSet(
            read_rows(stored.cases, CaseEntry), read_rows(stored.gold, Gold), self._histories(stored, materials)
        )

    def _histories(
        self, stored: DatasetFolder, materials: Callable[[], Materials]
    ) -> Callable[[CaseEntry], Sequence[Item]]:
        materials = cache(materials)

        @lru_cache(maxsize=1)
        def read(history_hash: str) -> Sequence[Item]:
            history = stored.history(history_hash)
            return history.items if history.recipe is None else self.settings.rebuild(history.recipe, materials())

        return lambda case: read(case.history)


class Questions(QuestionSource):
    """The cases and questions of one split, after any filter or sample."""

    def __init__(
        self, dataset: Dataset, split: Split, others: Iterable[Dataset] = (), limit: int | None = None
    ) -> None:
        """With a `limit`, it has only the first questions. It and all below it are kept apart from the whole split."""
        self.dataset = dataset
        self.limit = limit
        self._others = [other for other in others if other is not dataset]
        self.split = split
        self.folder = dataset.folder / "partial" / split if limit else dataset.folder / split
        settings, workspace = dataset.settings, dataset.workspace
        rule = {} if split == "all" else {"tuning": settings.tuning, "grouped": settings.grouped}
        recipe = {"stages": {"select": select.VERSION}, **rule, **select.selection_recipe(settings)}
        recipe |= {"limit": limit} if limit else {}
        output = self.folder / "questions.jsonl"
        super().__init__(workspace, (split, "questions"), dataset.benchmark, output, recipe, [dataset])
        self._gold = self.folder / "gold.jsonl"
        self.sources = [workspace.path(settings.tuning)] if isinstance(settings.tuning, str) else []

    @property
    def gate(self) -> Gate:
        return Gate(self.workspace, self.benchmark, self.dataset.identity(), self.split)

    def build(self, step: BuildContext) -> BuildResult:
        chosen = self._select(self.dataset.read(), declare=True)
        if not chosen.gold:
            say(f"{self} has no questions, so nothing is scored there. Check its `tuning` and `question_types`.")
        write_rows(self._gold, chosen.gold)
        write_rows(self.output, chosen.cases)
        # Either of two benchmarks may be built first, so each checks in both directions.
        others = [Questions(one, "tuning", [self.dataset]) for one in self._others if one.settings.tuning is not None]
        for tuning in (self, *others):
            for gate, cases in tuning.held_out_elsewhere():
                say(f"warning: {tuning} tunes on cases that `{gate.benchmark}` holds out. That counts as a look.")
                gate.show(cases, fingerprint(cases))
        return BuildResult(len(chosen.gold), [self._gold], facts={"cases": len(chosen.cases)})

    def read(self) -> QuestionSet:
        return QuestionSet(
            read_rows(self.output, CaseEntry), read_rows(self._gold, Gold), self.dataset.history_reader()
        )

    def preview(self, planning: Planning) -> QuestionSet:
        return self._select(planning.read(self.dataset), declare=False)

    def version_in(self, planning: Planning) -> str:
        """The version that this has, or would have if it were built now."""
        if manifest := planning.states.made(self):
            return manifest.version
        chosen, path = planning.read(self), planning.scratch() / self.output.name
        hashes = []
        for rows in (chosen.cases, chosen.gold):
            write_rows(path, rows)
            hashes.append(file_hash(path))
        return fingerprint(hashes)

    def shaping_settings(self) -> dict[str, Any]:
        """The settings that decide which questions it has, and what they say."""
        loading = {name: value for name, value in self.dataset.recipe["settings"].items() if name != "path"}
        return loading | self.dataset.settings.implied_settings() | select.selection_recipe(self.dataset.settings)

    def held_out_elsewhere(self) -> Iterator[tuple[Gate, list[str]]]:
        """For a tuning split: the gate of each other benchmark that holds some of its cases out, and their ids."""
        for other in self._others if self.split == "tuning" else ():
            with suppress(MembenchError, FileNotFoundError):  # it is not built yet, or its own step reports why
                if _marks(self.output, cached_hash(self.output)) & _marks(other.output, cached_hash(other.output)):
                    yield from other.held_out_among(
                        read_rows(self.output, CaseEntry), read_rows(other.output, CaseEntry)
                    )

    def live_inputs(self) -> dict[str, str]:
        if self.split == "all":
            return {}
        path = split_path(self.workspace, self.benchmark)
        ledger = Ledger(self.workspace, tolerant=True)  # if the damaged entry is this split's, the step says so
        declared = [one for one in ledger.events(SplitDeclared) if one.benchmark == self.benchmark]
        written = read_text(path) if path.exists() else ""
        return {self.workspace.shown(path): fingerprint([written, declared[-1:]])}

    def _select(self, whole: QuestionSet, *, declare: bool) -> QuestionSet:
        settings = self.dataset.settings
        ids = [case.id for case in whole.cases]
        if self.split != "all":
            split = (declare_split if declare else resolve_split)(self.workspace, self.benchmark, settings, whole.cases)
            ids = split.tuning if self.split == "tuning" else split.heldout
        chosen = QuestionSet(*select.select_questions(settings, whole.cases, whole.gold, set(ids)), whole.history)
        return chosen.subset(list(islice(chosen.with_gold(), self.limit))) if self.limit else chosen


@lru_cache(maxsize=256)
def _marks(cases: Path, sha256: str) -> frozenset[int]:
    """Every tuning step asks, and most benchmarks share no case."""
    return frozenset(hash(mark) for case in read_rows(cases, CaseEntry) for mark in case_marks(case))
