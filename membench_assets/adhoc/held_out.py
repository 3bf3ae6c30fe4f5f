"""Tells the projects around a generated one that their held-out questions are being used."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path

from membench_assets.assets.datasets import Dataset
from membench_assets.assets.graph import Graph
from membench_assets.assets.project import Project
from membench_assets.benchmarks.own_loader import OwnLoader
from membench_assets.config import Workspace
from membench_assets.engine.planning import open_planning
from membench_assets.engine.state import States
from membench_assets.errors import MembenchError
from membench_assets.progress import say
from membench_assets.store.files import fingerprint


def note_held_out(graph: Graph, *, look: bool) -> None:
    """Warn if `graph` uses questions that a project holds out. With `look`, also count it in that project's ledger."""
    for name in graph.datasets:
        source = _source(graph.project, name)
        for project in _projects_around(source, graph.workspace):
            for held in project.benchmarks:
                dataset, same = Dataset(project, held), _source(project, held) == source
                if same and isinstance(dataset.settings, OwnLoader):  # another project's code is not run from here
                    same = False
                    if not (look and dataset.output.exists()) and "heldout" in project.splits(held):
                        say(
                            f"warning: the project in {project.workspace.root} may hold out these questions as "
                            f"`{held}`. Its ledger counts a look once `membench run` has loaded them there."
                        )
                # A copy is known by its content, which is at hand once that project has run.
                if "heldout" not in project.splits(held) or not (same or (look and dataset.output.exists())):
                    continue
                if not look or _count_look(graph, name, dataset, same=same):
                    say(
                        f"warning: the project in {project.workspace.root} holds out questions of `{held}`. "
                        f"Its ledger {'counts' if look else 'would count'} this run as a look. "
                        "Choose no setting by its results."
                    )


def split_benchmarks(files: Collection[Path], generated: Workspace) -> Iterator[tuple[Dataset, bool]]:
    """Each benchmark with a held-out split in the projects around these files, and whether it reads one of them."""
    sources = [file.resolve() for file in files]
    projects = {one.workspace: one for source in sources for one in _projects_around(source, generated)}
    for project in projects.values():
        for name in project.benchmarks:
            if "heldout" in project.splits(name):
                yield Dataset(project, name), _source(project, name) in sources


def _source(project: Project, name: str) -> object:
    """The file or the published dataset that a benchmark reads."""
    benchmark = project.benchmarks[name]
    path = getattr(benchmark, "path", None)
    named = getattr(benchmark, "dataset", None) or getattr(benchmark, "format", "")
    published = type(benchmark), named, type(benchmark.haystack())
    return project.workspace.path(path).resolve() if path else published


def _projects_around(source: object, generated: Workspace) -> Iterator[Project]:
    """`MEMBENCH_PROJECT`, and any project that holds the current folder or the dataset's file."""
    named = Path(os.environ.get("MEMBENCH_PROJECT") or ".").expanduser().resolve()
    folders = [named, Path.cwd(), *Path.cwd().parents, *(source.parents if isinstance(source, Path) else ())]
    for workspace in map(Workspace, dict.fromkeys(folders)):
        try:
            if workspace != generated and workspace.config.is_file():
                yield Project(workspace, benchmarks_only=True)
        except MembenchError as error:
            say(f"warning: if the project in {workspace.root} holds out these questions, no look is counted: {error}")


def _count_look(generated: Graph, name: str, around: Dataset, *, same: bool) -> bool:
    """Returns whether any of the cases used is held out."""
    with open_planning(generated.workspace, States()) as planning:
        used = planning.read(generated.questions(name, generated.project.open_split(name) or "all")).cases
        own = (planning.read(around) if same else around.read()).cases
    held = list(around.held_out_among(used, own))
    for gate, cases in held:
        gate.show(cases, fingerprint(cases))
    return bool(held)
