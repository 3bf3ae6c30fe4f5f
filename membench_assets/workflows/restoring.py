"""`membench restore`: takes over the results of a bundle that the project would make alike. It calls no model."""

import gzip
import hashlib
import zlib
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from membench_assets.assets.graph import Graph
from membench_assets.assets.project import Project
from membench_assets.config import Workspace
from membench_assets.engine.artifact import Artifact, RowsArtifact
from membench_assets.engine.state import States, own_recipe_change
from membench_assets.engine.steps import Launch, run_step, stamps_of, step_guard
from membench_assets.errors import MembenchError
from membench_assets.hygiene.bundle import REPLIES, BundleIndex, inside
from membench_assets.hygiene.splits import split_path
from membench_assets.hygiene.verify import MAX_FILE_BYTES, verified
from membench_assets.llm.providers.base import Completion
from membench_assets.llm.replay import add_replies
from membench_assets.store.files import file_hash, read_packed, write_bytes, write_json
from membench_assets.store.manifest import Manifest, manifest_path, read_manifest
from membench_assets.workflows.bundle import in_bundle
from membench_assets.workflows.loading import load_graph
from membench_assets.workflows.restorable import open_artifacts, own_files, packed_name


@dataclass
class Restored:
    replies: int
    taken: list[Artifact] = field(default_factory=list)
    left: dict[Artifact, str] = field(default_factory=dict)  # with the reason. What is below them is left too


def restore(workspace: Workspace, bundle: Path) -> Restored:
    """Results that are up to date stay. What costs nothing, such as a dataset, is made here if the bundle lacks it."""
    index = verified(bundle).index
    _add_records(workspace, bundle, index)
    replies = read_packed(bundle / REPLIES, dict[str, Completion]) if REPLIES in index.files else {}
    graph, done = load_graph(workspace), Restored(add_replies(workspace, replies) if replies else 0)
    for artifact in open_artifacts(graph):
        if not done.left.keys() & artifact.ancestors and States()[artifact].outdated:
            with step_guard(artifact):
                why = _take(graph, artifact, bundle, index)
            if why is None:
                done.taken.append(artifact)
            elif artifact.asks_again:
                done.left[artifact] = why
            else:
                run_step(artifact, Launch(max_calls=0), nullcontext)
    return done


def _add_records(workspace: Workspace, bundle: Path, index: BundleIndex) -> None:
    """Add what `splits/` lacks, as a merge in git would: manifests name entries of the ledger."""
    names = [name for name in index.files if name.startswith("splits/")]
    places = {name: inside(workspace.root, name) for name in names}
    project = Project(workspace, benchmarks_only=True)
    held_out = {split_path(workspace, name) for name in project.benchmarks if project.is_split}
    new = (name for name, path in places.items() if not path.exists() and path not in held_out)
    if strange := [name for name in new if name.endswith(".split.json")]:
        raise MembenchError(
            f"{bundle} has {strange[0]}, a split that the config lacks. Is it another project's bundle?"
        )
    for name, path in places.items():
        if path.exists() and file_hash(path) != index.files[name] and not name.endswith(".split.json"):
            raise MembenchError(f"{name} differs between the project and {bundle}. Is it another project's bundle?")
    for name, path in places.items():
        if not path.exists():
            write_bytes(path, inside(bundle, name).read_bytes())


def _take(graph: Graph, artifact: Artifact, bundle: Path, index: BundleIndex) -> str | None:
    """Copy the artifact's files and manifest, or say why they are not this project's."""
    files, named = own_files(artifact), in_bundle(graph, manifest_path(artifact.output))
    manifest = read_manifest(bundle / in_bundle(graph, artifact.output)) if named in index.files else None
    # What is read from a file of the user's is read again.
    if not (manifest and isinstance(artifact, RowsArtifact) and files) or artifact.sources:
        return "the bundle does not have it"
    if change := own_recipe_change(artifact, manifest):
        return change
    if manifest.inputs != States().parent_versions(artifact) | artifact.live_inputs():
        return "it was made from other data or results"
    contents = dict(_contents(graph, files, manifest, bundle, index))
    if artifact.output not in contents:
        return "the bundle does not have its rows"
    for path, content in contents.items():
        write_bytes(path, content)
    for path in {*files, artifact.errors_path} - contents.keys():
        path.unlink(missing_ok=True)
    output = stamps_of(artifact, [artifact.output])
    side_files = stamps_of(artifact, [path for path in contents if path != artifact.output])
    write_json(manifest_path(artifact.output), replace(manifest, files=output, side_files=side_files))
    return None


def _contents(
    graph: Graph, files: list[Path], manifest: Manifest, bundle: Path, index: BundleIndex
) -> Iterator[tuple[Path, bytes]]:
    """Those of the files that the bundle has, as the manifest records them."""
    stamps = manifest.files | manifest.side_files
    for path in files:
        plain, zipped, stamp = in_bundle(graph, path), packed_name(graph, path), stamps.get(graph.workspace.shown(path))
        if not (stamp and index.files.keys() & {plain, zipped}):
            continue
        try:
            with (bundle / plain).open("rb") if plain in index.files else gzip.open(bundle / zipped) as file:
                content = file.read(min(stamp.size, MAX_FILE_BYTES))
        except (gzip.BadGzipFile, EOFError, zlib.error):
            content = b""
        if hashlib.sha256(content).hexdigest() != stamp.sha256:
            raise MembenchError(f"{plain if plain in index.files else zipped} in {bundle} does not match its manifest.")
        yield path, content
