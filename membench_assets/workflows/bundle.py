"""Writes a project's results as a bundle that others can publish and verify."""

import platform
import re
import shutil
from collections.abc import Iterator
from functools import partial
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from membench_assets.assets.audit import PAGE
from membench_assets.assets.entries import gather_entry, source_of
from membench_assets.assets.gather import gather
from membench_assets.assets.graph import Graph
from membench_assets.assets.recalls import Recalls
from membench_assets.clock import now
from membench_assets.config import slug
from membench_assets.engine.artifact import Artifact
from membench_assets.engine.state import States
from membench_assets.errors import MembenchError
from membench_assets.grading.protocol import find_protocol
from membench_assets.hygiene import bundle
from membench_assets.hygiene.audit import Audit
from membench_assets.hygiene.bundle import BundledSplit, BundleIndex, DatasetCredit, inside
from membench_assets.hygiene.gate import withheld_entry
from membench_assets.llm.credentials import masked, public_url
from membench_assets.reporting.results import Entry, Results, SplitResults
from membench_assets.reporting.rows import LeaderboardRow
from membench_assets.reporting.tables.leaderboard import format_rows, leaderboards
from membench_assets.reporting.text import Table, render
from membench_assets.store.files import file_hash, read_text, write_bytes, write_json, write_rows, write_text
from membench_assets.store.git import commit_of
from membench_assets.store.manifest import Manifest, manifest_path
from membench_assets.store.provenance import Provenance
from membench_assets.workflows.restorable import files_to_restore

_PACKAGES = (
    *("membench", "dagster", "numpy", "scipy", "nltk", "torch", "transformers", "sentence-transformers"),
    *("datasets", "openai", "anthropic", "google-genai"),
)
_URL_WITH_MORE = re.compile(r"https?://[^\s\"'{}\[\],]*[@?][^\s\"'{}\[\],]*")
_INTRODUCTION = f"""# Results

Made with membench. `membench verify FOLDER` checks every hash, the locks and the ledger, and computes
{bundle.LEADERBOARD} again from the grades. It needs no key and no dataset. The held-out audit is in [{PAGE}]({PAGE}).
"""


def export_bundle(
    graph: Graph, found: Audit, folder: Path, *, with_source: bool = False, with_recalled_text: bool = False
) -> BundleIndex:
    """Write the bundle. Its folder appears whole or not at all."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise MembenchError(f"{folder} is not an empty folder. Name a new one, or delete it first.")
    states = States()
    results = gather(graph, states)
    if not any(split.entries or split.earlier for split in results.splits):
        raise MembenchError("There are no up-to-date results to export. Run `membench run` first.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder.parent, prefix=".export-") as scratch:
        for name, content in _sources(graph) if with_source else ():
            write_bytes(inside(Path(scratch, "bundle"), name), content)
        for name, content in files_to_restore(graph, states, with_recalled_text=with_recalled_text):
            write_bytes(inside(Path(scratch, "bundle"), name), content)
        index = _write(graph, states, results, found, Path(scratch, "bundle"))
        Path(scratch, "bundle").replace(folder.resolve())
    return index


def _write(graph: Graph, states: States, results: Results, found: Audit, folder: Path) -> BundleIndex:
    splits = [BundledSplit.of(one, partial(_row_files, graph, states, one)) for one in results.splits]
    listed = (name for split in splits for one in split.entries for name in one.files.values())
    copies = {name: graph.workspace.results / name.removeprefix(f"{bundle.RESULTS}/") for name in listed}
    for name, path in (copies | dict(_records(graph, states))).items():
        inside(folder, name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, inside(folder, name))
    rows = leaderboards(results.splits)
    datasets = {
        name: _credit(graph, name, manifest)
        for name, dataset in graph.datasets.items()
        if states[dataset].usable and (manifest := states[dataset].manifest)
    }
    config = _URL_WITH_MORE.sub(lambda url: public_url(url[0]), read_text(graph.workspace.config))
    write_text(folder / graph.workspace.config.name, masked(config))
    write_json(folder / bundle.LEADERBOARD, rows)
    write_rows(folder / bundle.SPLITS, splits)
    write_text(folder / PAGE, found.page())
    write_text(folder / "README.md", _readme(rows, datasets, results))
    write_text(folder / ".gitattributes", "* -text\n")  # or git on Windows would change the hashes
    files = {
        path.relative_to(folder).as_posix(): file_hash(path) for path in sorted(folder.rglob("*")) if path.is_file()
    }
    versions = {"python": platform.python_version()} | {name: version(name) for name in _PACKAGES}
    index = BundleIndex(bundle.FORMAT, now(), versions, datasets, tuple(results.missing), files, _provenance(graph))
    write_json(folder / bundle.INDEX, index)
    return index


def _provenance(graph: Graph) -> Provenance:
    systems = graph.project.systems.values()
    libraries = {name: one for system in systems for name, one in system.libraries(graph.workspace).items()}
    return Provenance(*commit_of(graph.workspace), libraries)


def _sources(graph: Graph) -> Iterator[tuple[str, bytes]]:
    """The user's own code behind each system of the config and each round whose code is unchanged.

    That of a benchmark's loader and scorers is in a folder that no system can be named after.
    """
    systems = dict(graph.project.systems)
    for one in graph.systems:
        if isinstance(one.recalls, Recalls) and (
            one.name not in systems or systems[one.name].kind != one.recalls.system.kind
        ):
            systems[f"{one.name}/round-{one.round}"] = one.recalls.system
    folders = {folder: system.source_files(graph.workspace) for folder, system in systems.items()}
    for benchmark, dataset in graph.datasets.items():
        own = filter(None, (dataset.code, *(one.own_code for one in graph.graders.scorers[benchmark].values())))
        folders[f"_benchmarks/{slug(benchmark)}"] = dict(file for one in own for file in one.source_files().items())
    for folder, files in folders.items():
        for name, content in files.items():
            yield f"source/{folder}/{Path(name).as_posix().replace('../', '').lstrip('/')}", content


def in_bundle(graph: Graph, path: Path) -> str:
    return f"{bundle.RESULTS}/{path.relative_to(graph.workspace.results).as_posix()}"


def _records(graph: Graph, states: States) -> Iterator[tuple[str, Path]]:
    """What is published besides answers and grades. Questions, recalls and error logs can quote the dataset."""
    workspace, project = graph.workspace, graph.project
    for pattern in ("ledger.jsonl", "ledger/[!.]*.json", "*.split.json", "locks/*/round-*", "scores/[!.]*.gz"):
        yield from ((workspace.shown(path), path) for path in workspace.splits.glob(pattern))
    for name, judge in project.judges.items():
        for benchmark in project.narrowed(judge.benchmarks):
            path = find_protocol(judge.protocol_for(benchmark), project.specs[benchmark].protocol, workspace)
            yield f"judges/{name}/{path.name}", path
    searches = {artifact for artifacts in graph.searches.values() for artifact in artifacts}
    tried = ("trials/[!.]*", "tuning/*/searches.jsonl")
    paths = [path for dataset in graph.datasets.values() for pattern in tried for path in dataset.folder.glob(pattern)]
    for artifact in graph.artifacts:
        if states[artifact].usable and states[artifact].manifest and not artifact.ACCEPTS_OUTDATED_PARENTS:
            paths += [manifest_path(artifact.output), *([artifact.output] if artifact in searches else [])]
    yield from ((in_bundle(graph, path), path) for path in paths if path.is_relative_to(workspace.results))


def _row_files(graph: Graph, states: States, results: SplitResults, entry: Entry) -> dict[str, str]:
    """The files that hold the entry's rows. Of a round's tries, only one is on disk."""
    wanted = (entry.system, entry.round, entry.imported)
    systems = graph.systems_on(results.benchmark, results.split)
    system = next((one for one in systems if (one.name, one.round, one.imported) == wanted), None)
    if not (system and states[system.questions].usable):
        return {}
    # Any entry but a round's was read from those very files.
    if not (on_disk := gather_entry(system, states, results.gold) if entry.round else entry):
        return {}
    artifacts: dict[str, Artifact | None] = {"evidence": system.evidence}
    for reader in system.readers:
        artifacts[f"{reader.name}/answers"] = reader.answers
        artifacts.update({f"{reader.name}/{artifact.judge_name}/grades": artifact for artifact in reader.grades})
    shown, stored = _columns(entry), _columns(on_disk)
    same = (key for key in stored if stored[key] and stored[key] == shown.get(key))
    return {key: in_bundle(graph, artifact.output) for key in same if (artifact := artifacts[key])}


def _columns(entry: Entry) -> dict[str, list[object]]:
    bare = withheld_entry(entry)
    answers = {f"{reading.reader}/answers": reading.answers for reading in bare.readings}
    grades = {f"{reading.reader}/{grading.judge}/grades": grading.grades for reading, grading in bare.graded()}
    return {key: list(rows) for key, rows in {"evidence": bare.evidence, **answers, **grades}.items()}


def _credit(graph: Graph, name: str, manifest: Manifest) -> DatasetCredit:
    spec = graph.project.specs[name]
    return DatasetCredit(spec.citation, spec.licence, source_of(manifest), manifest.facts["dataset"])


def _readme(rows: list[LeaderboardRow], datasets: dict[str, DatasetCredit], results: Results) -> str:
    credits = [(name, one.citation or "not stated", one.licence or "not stated") for name, one in datasets.items()]
    note = "No dataset is included. Answers and a judge's reasons may quote one, so its licence can apply to them."
    tables = [Table("Datasets", ("benchmark", "citation", "licence"), credits, keys=3, notes=[note])]
    tables += [Table("Left out", (), (), notes=results.missing)] if results.missing else []
    return f"{_INTRODUCTION}\n{format_rows(rows, 'md')}\n\n{render(tables, 'md')}\n"
