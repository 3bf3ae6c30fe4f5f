"""The pipeline that a search starts from: its source, and the settings that every candidate runs with."""

import ast
import inspect
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from membench_assets.assets.project import Project
from membench_assets.config import Settings, Workspace
from membench_assets.config.file import first_problem
from membench_assets.errors import MembenchError
from membench_assets.registry import unknown
from membench_assets.store.files import fingerprint, read_text
from membench_assets.systems import KINDS, create_system
from membench_assets.systems.base import System
from membench_assets.systems.worker.evolved import Evolved
from membench_assets.systems.worker.evolved_file import without_heading
from membench_assets.systems.worker.evolved_messages import CLASS
from membench_assets.systems.worker.plugin import Plugin, project_files
from membench_assets.systems.worker.user_code import UserCode
from membench_assets.tuning.evolve.imports import with_toolkit_import
from membench_assets.tuning.evolve.record import SearchFolder
from membench_assets.tuning.evolve.settings import EvolveSettings

DEFAULT_BUDGET = 3500

_NO_SOURCE = {
    "oracle": "it is the gold evidence itself",
    **dict.fromkeys(("http", "zep"), "its logic is on a server"),
    **dict.fromkeys(("mem0", "graphiti"), "its logic is in a library or on a server"),
}
# The fingerprints of the sources that earlier releases started from, with the kind and the VERSION of each.
_RELEASED_SOURCES = {
    "71fa05853d5f3c7eefaea5463cebb8a099dc3b64ee4c6ab80cbf21dbfb4c4526": ("none", 1),
    "254438eaa4f03ce1b7d3f229e321448dbe04d4600e905bd9941c5c1ac1917487": ("full", 1),
    "571db16955eada0429c3c0b42a2f1937fda39933c4bb313e8acdb1f21da4931f": ("bm25", 1),
    "5cd8fecec4ee5252a68533fa10f302f20aad826154bbfd4f4bacadb65b35ff53": ("embedding", 1),
    "70cdaff5056fc288613a651ccae3f8f1b6e9a3f856873aa1e11c48b184892ff3": ("hybrid", 1),
    "9a9000ea17b5358d614f184b6e519117b3e9b2d29ff9fa5da8f5e34cf1b07336": ("rlm", 1),
    "73f2ae0a5208aa1a2918ccb76cb87e75ac4a82d9fd6c9a9f8e108b705b32a162": ("holt", 1),
    "e9444a555a6ff760fbb41bf9c7611f214c5a284c55b792b33b566f74784a8c50": ("entity", 1),
    "1b235bb0a2da4b26bd561f25cae3c567c1eb9d4fb28fd8ba3769c10c720f90fb": ("triples", 1),
}


class StartingPipeline(NamedTuple):
    source: str
    system: Evolved


def starting_point(project: Project, settings: EvolveSettings, path: str) -> StartingPipeline:
    """Resolve `settings.start`. `path` is the best pipeline's file, in the search's folder."""
    written, workspace = settings.start_among(project.systems), project.workspace
    folder = SearchFolder(workspace, workspace.path(path).parent)
    try:
        if written in project.systems:
            source, entry = _of_system(project.systems[written], folder)
        elif ".py" in written.lower():
            source, entry = _of_file(written, workspace)
        else:
            source, entry = _of_system(_built_in(written, project, settings), folder)
        models = {"model": settings.pipeline_model, "embedder": settings.embedder}
        ingest = entry.get("ingest", {}) | {key: _non_defaults(value) for key, value in models.items() if value}
        recall = entry.get("recall", {})
        recall |= {"budget_tokens": settings.budget_tokens or recall.get("budget_tokens") or DEFAULT_BUDGET}
        entry |= {"ingest": ingest, "recall": recall, "allow_unsandboxed": settings.allow_unsandboxed}
        return StartingPipeline(source, Evolved.model_validate({**entry, "kind": "evolved", "path": path}))
    except ValidationError as error:
        place, problem = first_problem(error)
        raise MembenchError(f"Cannot start from `{written}`: {'.'.join(map(str, place))}: {problem}") from None


def _built_in(written: str, project: Project, settings: EvolveSettings) -> System:
    kind = written.lower()
    if ":" in kind:
        return create_system(written, {})
    if kind not in KINDS:
        raise MembenchError(unknown("system to start from", written, {*project.systems, *KINDS}))
    _check_has_source(kind)
    model = settings.pipeline_model or settings.model
    writes_with_a_model = KINDS[kind].model_fields["ingest"].is_required()
    return create_system(kind, {"ingest": {"model": model}} if writes_with_a_model else {})


def _check_has_source(kind: str) -> None:
    if kind in _NO_SOURCE:
        raise MembenchError(f"`{kind}` has no code to rewrite: {_NO_SOURCE[kind]}. Start from another system.")


def _of_system(system: System, folder: SearchFolder) -> tuple[str, dict[str, Any]]:
    _check_has_source(system.kind)
    entry = _non_defaults(system) | {"ingest": _non_defaults(system.ingest), "recall": _non_defaults(system.recall)}
    workspace = folder.workspace
    if isinstance(system, Evolved):
        return system.source(workspace), entry
    if isinstance(system, Plugin):
        module, _, name = system.kind.partition(":")
        code = UserCode(module, workspace.root)
        files = project_files(code, workspace)
        own = files.pop(module, None)
        source = read_text(workspace.path(own)) if own else ast.unparse(code.tree)
        return _named(source, name), entry | {"modules": list(files.values())}
    # The code is told its embedder by name, a default one included.
    if embedder := getattr(system.ingest, "embedder", None):
        entry["ingest"]["embedder"] = _non_defaults(embedder)
    entry["recall"].setdefault("budget_tokens", system.recall.budget_tokens)
    # A search that an earlier release began keeps that release's source for this system, so that it can resume.
    stored = state.baseline.source if (state := folder.state()) else ""
    if _RELEASED_SOURCES.get(fingerprint(stored)) == (system.kind, system.VERSION):
        return stored, entry
    return _named(with_toolkit_import(read_text(Path(inspect.getfile(type(system))))), type(system).__name__), entry


def _of_file(written: str, workspace: Workspace) -> tuple[str, dict[str, Any]]:
    """The source and settings of a start written as `pipeline.py` or `pipeline.py:Class`."""
    file, _, name = written.rpartition(":") if written.rpartition(":")[2].isidentifier() else (written, "", "")
    path = workspace.path(file)
    source = without_heading(read_text(path))
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError) as error:
        raise MembenchError(f"{path} is not valid Python: {error}") from None
    modules = []
    if path.is_relative_to(workspace.root) and all(map(str.isidentifier, _parts(path, workspace))):
        module = ".".join(_parts(path, workspace))
        files = project_files(UserCode(module, workspace.root), workspace)
        modules = [one for key, one in files.items() if key != module]
    return _named(source, name or _only_class(tree, path)), {"modules": modules}


def _parts(path: Path, workspace: Workspace) -> tuple[str, ...]:
    return path.relative_to(workspace.root).with_suffix("").parts


def _only_class(tree: ast.Module, path: Path) -> str:
    classes = [node for node in tree.body if isinstance(node, ast.ClassDef)]
    assigned = [target for node in tree.body if isinstance(node, ast.Assign) for target in node.targets]
    if CLASS in {*(node.name for node in classes), *map(ast.unparse, assigned)}:
        return CLASS
    for methods in ({"open"}, {"query", "process"}):  # a `System` comes with a memory class of its own
        found = [node.name for node in classes if any(getattr(one, "name", "") in methods for one in node.body)]
        if len(found) == 1:
            return found[0]
    raise MembenchError(f"Cannot tell which class of {path} is the pipeline. Write {path.name}:CLASS.")


def _named(source: str, name: str) -> str:
    return source.rstrip() + ("\n" if name == CLASS else f"\n\n\n{CLASS} = {name}\n")


def _non_defaults(settings: Settings) -> dict[str, Any]:
    return settings.model_dump(mode="json", exclude_defaults=True)
