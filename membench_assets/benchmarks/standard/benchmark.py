"""A standard set as a benchmark."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import field_validator

from membench_assets.benchmarks.base import Benchmark, BenchmarkSpec, Materials
from membench_assets.benchmarks.standard.catalogue import SETS
from membench_assets.benchmarks.standard.examples import Example, cases_of
from membench_assets.benchmarks.standard.harness import read_verdicts
from membench_assets.benchmarks.standard.source import HubTables, MirrorTables, Tables, mirror_files
from membench_assets.benchmarks.standard.tasks import Declaration, Task
from membench_assets.config import Workspace
from membench_assets.errors import MembenchError
from membench_assets.progress import say, track
from membench_assets.registry import unknown
from membench_assets.types import Case


class StandardSet(Benchmark):
    dataset: str  #: `name` or `name:config`; by default the entry's name
    split: str | None = None  #: the repository's split, which must have answers
    revision: str | None = None  #: a branch, tag or commit; by default the newest at first load

    @field_validator("dataset")
    @classmethod
    def _known_config(cls, dataset: str) -> str:
        name, _, written = (part.strip() for part in dataset.partition(":"))
        configs = {config.replace("-", "_"): config for config in SETS[name].all_configs}
        plain = (written or SETS[name].default).replace("-", "_").replace(" ", "_")
        if plain and plain not in configs:
            raise ValueError(unknown(f"{name} config", written, configs.values()))
        return f"{name}:{configs[plain]}" if plain else name

    @property
    def _declared(self) -> Declaration:
        return SETS[self.dataset.partition(":")[0]]

    @property
    def _config(self) -> str:
        return self.dataset.partition(":")[2]

    @property
    def _task(self) -> Task:
        return self._declared.task_for(self._config)

    @property
    def _split(self) -> str:
        return self.split or self._declared.source.split

    def spec(self) -> BenchmarkSpec:
        task = self._task
        citation = self._declared.citation
        return BenchmarkSpec(
            "task", task.scorer, task.protocol, task.options, max_tokens=task.max_tokens, citation=citation
        )

    def dataset_recipe(self) -> dict[str, Any]:
        return super().dataset_recipe() | {"instruction": self._task.instruction}

    def files(self, workspace: Workspace) -> Sequence[Path]:
        return [path for path in self._mirrored(workspace).values() if path.is_file()]

    def load(self, materials: Materials) -> Iterator[Case]:
        tables = self._open(materials.workspace)
        materials.source.update(tables.provenance())
        return cases_of(self._examples(tables, materials.workspace), self._task.instruction)

    def _mirrored(self, workspace: Workspace) -> dict[str | None, Path]:
        """The set's files in the mirror. Empty if the config asks for a revision or for another split."""
        declared = self._declared
        if self.revision or self._split != declared.source.split:
            return {}
        stems = [self.dataset.replace(":", ".")]
        if self._config == declared.default or not declared.source.varies:
            stems.append(self.dataset.partition(":")[0])
        return mirror_files(stems, declared.source, workspace)

    def _open(self, workspace: Workspace) -> Tables:
        source = self._declared.source
        if self._split != source.split and source.file and "{split}" not in source.file:
            raise MembenchError(f"`{self.dataset}` has only one split. Remove `split`.")
        if files := self._mirrored(workspace):
            say(f"Reading {self.dataset} from {files[None]}, in place of {source.repo}. It may hold only some rows.")
            return MirrorTables(files, self._config, self._split)
        say(f"Reading {self.dataset} from {source.repo}")
        return HubTables(source, self._config, self._split, self.revision)

    def _examples(self, tables: Tables, workspace: Workspace) -> Iterator[Example]:
        done = 0
        try:
            for row in track(self._declared.rows(tables), f"rows of {self.dataset}"):
                found = self._declared.read({**row, "_config": self._config})
                for example in [found] if isinstance(found, Example) else found:
                    yield replace(example, id=done) if example.id is None else example
                done += 1
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            problem = f"has no {error}" if isinstance(error, KeyError) else f"cannot be read ({error})"
            place = tables.files[None] if isinstance(tables, MirrorTables) else self._declared.source.repo
            raise MembenchError(
                f"Row {done + 1} of {place} {problem}. `{self.dataset}` needs the fields and the answers that "
                f"the {self._declared.source.split} split of {self._declared.source.repo} has."
            ) from error


class CodeSet(StandardSet):
    OPERATIONAL = StandardSet.OPERATIONAL | {"allow_unsandboxed"}

    allow_unsandboxed: bool = False  #: run model-written code where no sandbox works

    def spec(self) -> BenchmarkSpec:
        return replace(super().spec(), scorer_options={"allow_unsandboxed": self.allow_unsandboxed})


class PatchSet(StandardSet):
    """SWE-bench. With the harness's reports, each gold holds the verdicts on the patches that were tested."""

    #: maps each predictions file to the official harness's report
    reports: dict[str, str] = {}  # noqa: RUF012

    def spec(self) -> BenchmarkSpec:
        return replace(super().spec(), scorer_options={"tested": bool(self.reports)})

    def files(self, workspace: Workspace) -> Sequence[Path]:
        return [*super().files(workspace), *(workspace.path(path) for pair in self.reports.items() for path in pair)]

    def _examples(self, tables: Tables, workspace: Workspace) -> Iterator[Example]:
        verdicts = read_verdicts((workspace.path(a), workspace.path(b)) for a, b in self.reports.items())
        for example in super()._examples(tables, workspace):
            tested = verdicts.get(str(example.id))
            yield replace(example, details={"resolved": tested}) if tested else example
