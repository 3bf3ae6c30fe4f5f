"""`evolved`: a pipeline that a model wrote. It always runs in the sandbox."""

import ast
import hashlib
import math
import os
import sys
from collections.abc import Collection
from pathlib import Path
from typing import Any

from pydantic import PositiveFloat

from membench_assets.config import Names, Workspace
from membench_assets.errors import MembenchError
from membench_assets.llm.embedding import MINILM, Embedder
from membench_assets.sandbox import Limits, Sandbox
from membench_assets.store.files import read_text
from membench_assets.systems.base import EVERY_FEATURE, Memory, Services, System
from membench_assets.systems.code.closure import closure
from membench_assets.systems.code.search_path import SearchPath
from membench_assets.systems.code.sources import SourceFile
from membench_assets.systems.model_memories.asking import Model
from membench_assets.systems.worker.adapter import Adapter
from membench_assets.systems.worker.evolved_file import without_heading
from membench_assets.systems.worker.pipeline_worker import LentHarness, Pipeline, PipelineWorker
from membench_assets.systems.worker.plugin import OwnIngest, OwnRecall
from membench_assets.types import Feature

_PACKAGE = Path(__file__).resolve().parents[2]
_LIMITS = Limits(memory=8 << 30, disk=1 << 30, output=64 << 20)
_MODELS = ("model", "embedder")


class EvolvedIngest(OwnIngest):
    model: Model | None = None  #: the only model that it may ask
    embedder: Embedder | None = None  #: the only embedder that it may use; by default MiniLM


class EvolvedRecall(OwnRecall):
    @property
    def passage_limit(self) -> None:
        """The pipeline applies `k`, which need not count passages: `holt` counts hits, and adds their neighbours."""


class Evolved(System):
    """The file's `Pipeline` is a plain class as for `module:Class`, or else a `System` as the built-in ones are."""

    COSTLY_RECALL = True
    OPERATIONAL = System.OPERATIONAL | {"timeout"}

    path: str  #: the file that defines `Pipeline`
    modules: Names = ()  #: the project's files that it may import
    ingest: EvolvedIngest = EvolvedIngest()  #: any keys, for the pipeline. It applies `k` itself
    recall: EvolvedRecall = EvolvedRecall()  #: any keys, for the pipeline. It applies `k` itself
    allow_unsandboxed: bool = False  #: run model-written code where no sandbox works
    timeout: PositiveFloat = 300  #: seconds for each call, not counting waits for models

    def source(self, workspace: Workspace) -> str:
        return without_heading(read_text(workspace.path(self.path)))

    def helpers(self, workspace: Workspace) -> dict[str, str]:
        for name in self.modules:
            if Path(name).suffix != ".py" or Path(name).is_absolute() or ".." in Path(name).parts:
                raise MembenchError(f"`modules` lists Python files inside the project, such as helpers.py, not {name}")
        return {name: read_text(workspace.path(name)) for name in self.modules}

    def code(self, workspace: Workspace) -> dict[str, Any]:
        files = {name: SourceFile(Path(name), content) for name, content in self._contents(workspace).items()}
        imported = closure((name for file in files.values() for name in file.imports("")), SearchPath())
        hashes = {name: file.hash for name, file in files.items()}
        return {**super().code(workspace), "source": hashes, **imported.dependencies()}

    def format_1_code(self, workspace: Workspace) -> dict[str, Any]:
        hashes = {name: hashlib.sha256(content).hexdigest() for name, content in self._contents(workspace).items()}
        return {**super().code(workspace), "source": hashes}

    def source_files(self, workspace: Workspace) -> dict[str, bytes]:
        return self._contents(workspace) | {self.path: workspace.path(self.path).read_bytes()}

    def _contents(self, workspace: Workspace) -> dict[str, bytes]:
        texts = {self.path: self.source(workspace), **self.helpers(workspace)}
        return {name: text.encode() for name, text in texts.items()}

    def features(self, workspace: Workspace) -> Collection[Feature]:
        return features_in(self.source(workspace))

    def predictable(self, workspace: Workspace) -> bool:
        """Only running a pipeline would show how often it calls a model."""
        return not (self.ingest.model or (self.ingest.embedder or MINILM).served)

    def check_start(self, workspace: Workspace) -> None:
        Sandbox(_LIMITS, allow_unsandboxed=self.allow_unsandboxed)

    def open(self, services: Services) -> Memory:
        return self.running(self.source(services.workspace), services)

    def running(self, source: str, services: Services, deadline: float = math.inf) -> Memory:
        """Open the system with `source` in place of its file. `deadline` is by `time.monotonic`."""
        _check_data_is_hidden(services.workspace)
        sandbox = Sandbox(_LIMITS, allow_unsandboxed=self.allow_unsandboxed)
        pipeline = Pipeline(source, self.helpers(services.workspace), self.pipeline_settings(), self.model_names())
        harness = LentHarness(services, self.ingest.model, self.ingest.embedder or MINILM)
        return Adapter(PipelineWorker(sandbox, pipeline, harness, services, self.timeout, deadline), self.returns)

    def pipeline_settings(self) -> dict[str, Any]:
        """The settings that are passed to the pipeline. A `k` that is not set keeps the pipeline's default."""
        recall = self.recall.model_dump(mode="json", exclude=set() if self.recall.k else {"k"})
        ingest = self.ingest.model_dump(mode="json", exclude=set(_MODELS))
        return {"ingest": ingest, "recall": recall, "returns": self.returns}

    def model_names(self) -> dict[str, str | None]:
        return {key: settings.model if (settings := getattr(self.ingest, key)) else None for key in _MODELS}


def features_in(source: str) -> Collection[Feature]:
    """What a pipeline opts in to. It is read, since it may run nowhere but in the sandbox."""
    file = SourceFile(Path("pipeline.py"), source.encode())
    if "EVERY_FEATURE" in file.names:
        return EVERY_FEATURE
    methods = [node for node in ast.walk(file.tree()) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)]
    queries = (node.args for node in methods if node.name == "query")
    has: dict[Feature, bool] = {
        "forgetting": any(node.name == "forget" for node in methods),
        "users": any(one.arg == "user" for args in queries for one in (*args.args, *args.kwonlyargs)),
    }
    return [feature for feature, opted in has.items() if opted]


def sandbox_works() -> bool:
    try:
        Sandbox(_LIMITS)
    except MembenchError:
        return False
    return True


def _check_data_is_hidden(workspace: Workspace) -> None:
    """Raise if data lies among Python's libraries or in this package, which sandboxed code can read."""
    shown = [_PACKAGE, *(Path(prefix, "lib").resolve() for prefix in (sys.prefix, sys.base_prefix))]
    shown += map(Path, ("/usr/lib", "/usr/local/lib"))
    mirror = os.environ.get("MEMBENCH_MIRROR")
    for folder in (workspace.root, workspace.cache, workspace.results, *([Path(mirror)] if mirror else [])):
        if inside := next((one for one in shown if folder.resolve().is_relative_to(one)), None):
            raise MembenchError(f"{folder} lies in {inside}, which sandboxed code can read. Move it elsewhere.")
