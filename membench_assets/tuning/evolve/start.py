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
from membench_assets.systems.worker.evolved_file import CLASS, without_heading
from membench_assets.systems.worker.plugin import Plugin
from membench_assets.systems.worker.user_code import UserCode
from membench_assets.tuning.evolve.imports import with_toolkit_import
from membench_assets.tuning.evolve.settings import EvolveSettings

DEFAULT_BUDGET = 3500

NO_SOURCE = {
    "oracle": "it is the gold evidence itself",
    "hybrid2": "its ranking is in fitted weights, while that of `hybrid` is written out",
    **dict.fromkeys(("http", "mcp", "add-search", "zep"), "its logic is on a server"),
    **dict.fromkeys(("mem0", "graphiti"), "its logic is in a library or on a server"),
}


class StartingPipeline(NamedTuple):
    source: str
    system: Evolved
    identity: str  # the fingerprint of a user's source, or a built-in's kind and VERSION, whatever its text


def starting_point(project: Project, settings: EvolveSettings, path: str) -> StartingPipeline:
    """Resolve `settings.start`. `path` is the best pipeline's file."""
    written, workspace = settings.start_among(project.systems), project.workspace
    try:
        system = project.systems.get(written) or _unconfigured(written, project, settings)
        source, entry = _of_system(system, workspace) if system else _of_file(written, workspace)
        identity = fingerprint(source)
        if system and not isinstance(system, Evolved | Plugin):
            identity = f"{system.kind}, version {system.VERSION}"
        models = {"model": settings.pipeline_model, "embedder": settings.embedder}
        ingest = entry.get("ingest", {}) | {key: _non_defaults(value) for key, value in models.items() if value}
        recall = entry.get("recall", {})
        recall |= {"budget_tokens": settings.budget_tokens or recall.get("budget_tokens") or DEFAULT_BUDGET}
        entry |= {"ingest": ingest, "recall": recall, "allow_unsandboxed": settings.allow_unsandboxed}
        return StartingPipeline(source, Evolved.model_validate({**entry, "kind": "evolved", "path": path}), identity)
    except ValidationError as error:
        place, problem = first_problem(error)
        raise MembenchError(f"Cannot start from `{written}`: {'.'.join(map(str, place))}: {problem}") from None


def _unconfigured(written: str, project: Project, settings: EvolveSettings) -> System | None:
    """The system for a `module:Class` or a built-in kind. None for a file."""
    kind = written.lower()
    if ".py" in kind:
        return None
    if ":" in kind:
        return create_system(written, {})
    if kind not in KINDS:
        raise MembenchError(unknown("system to start from", written, {*project.systems, *KINDS}))
    _check_has_source(kind)
    model = settings.pipeline_model or settings.model
    writes_with_a_model = KINDS[kind].model_fields["ingest"].is_required()
    return create_system(kind, {"ingest": {"model": model}} if writes_with_a_model else {})


def _check_has_source(kind: str) -> None:
    if kind in NO_SOURCE:
        raise MembenchError(f"`{kind}` has no code to rewrite: {NO_SOURCE[kind]}. Start from another system.")


def _of_system(system: System, workspace: Workspace) -> tuple[str, dict[str, Any]]:
    _check_has_source(system.kind)
    entry = _non_defaults(system) | {"ingest": _non_defaults(system.ingest), "recall": _non_defaults(system.recall)}
    if isinstance(system, Evolved):
        return system.source(workspace), entry
    if isinstance(system, Plugin):
        if system.python or system.requires or system.gateway:
            raise MembenchError(
                f"{system.kind} has its own `python`, `requires` or `gateway`, and a pipeline runs in the sandbox "
                "with membench's packages and no network. Start from another system."
            )
        entry.pop("in_process", None)
        module, _, name = system.kind.partition(":")
        code = UserCode(module, workspace.root)
        files = dict(code.project_files)
        own = files.pop(module, None)
        source = read_text(workspace.path(own)) if own else ast.unparse(code.tree)
        return _named(source, name), entry | {"modules": list(files.values())}
    # The code is told its embedder by name, a default one included.
    if embedder := getattr(system.ingest, "embedder", None):
        entry["ingest"]["embedder"] = _non_defaults(embedder)
    entry["recall"].setdefault("budget_tokens", system.recall.budget_tokens)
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
        files = UserCode(module, workspace.root).project_files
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
