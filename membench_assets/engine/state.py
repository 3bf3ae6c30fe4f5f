"""Says which artifacts are outdated, and why. Dagster cannot tell this for partitioned assets."""

from dataclasses import dataclass

from membench_assets.config.settings import without_prices
from membench_assets.differences import differences
from membench_assets.engine.spec import ArtifactSpec
from membench_assets.store.files import fingerprint
from membench_assets.store.manifest import Manifest, read_manifest
from membench_assets.store.overwrites import unfinished_overwrite


@dataclass(frozen=True)
class State:
    manifest: Manifest | None
    outdated: str | None = None  # why its files must not be read: a change here or above
    pending: str | None = None  # why the next run launches it in any case: rows to retry, here or above
    build_reason: str | None = None  # why its step has work to do, with its parents as they are now
    lost: bool = False  # part of a round that is not on this machine or cannot be read, and will not be made

    @property
    def usable(self) -> bool:
        return not (self.outdated or self.lost)

    @property
    def due(self) -> str | None:
        return self.outdated or self.pending


class States:
    """Each artifact's state, as it was when first asked for."""

    def __init__(self, *, overwrite: bool = False) -> None:
        self._overwrite = overwrite
        self._known: dict[ArtifactSpec, State] = {}

    def __getitem__(self, artifact: ArtifactSpec) -> State:
        if artifact not in self._known:
            self._known[artifact] = self._find(artifact)
        return self._known[artifact]

    def made(self, artifact: ArtifactSpec) -> Manifest | None:
        """Its manifest, if it is up to date."""
        return self[artifact].manifest if self[artifact].usable else None

    def parent_versions(self, artifact: ArtifactSpec) -> dict[str, str | None]:
        versions: dict[str, str | None] = {}
        for parent in artifact.parents:
            manifest = self.made(parent)
            version = manifest.version if manifest else None
            if manifest and artifact.ACCEPTS_OUTDATED_PARENTS:  # tables also show costs and times
                version = fingerprint([version, [stamp.sha256 for stamp in manifest.side_files.values()]])
            versions[parent.name if parent.benchmark == artifact.benchmark else str(parent)] = version
        return versions | artifact.keeper.inputs(artifact, self.made)

    def _new_input(self, artifact: ArtifactSpec, manifest: Manifest) -> str | None:
        inputs = self.parent_versions(artifact) | artifact.live_inputs()
        changed = (name for name in inputs | manifest.inputs if inputs.get(name) != manifest.inputs.get(name))
        return next((f"new input: {name}" for name in changed), None)

    def _find(self, artifact: ArtifactSpec) -> State:
        if artifact.refusal:
            return State(None, outdated=artifact.refusal, build_reason=artifact.refusal)
        manifest = read_manifest(artifact.output)
        manifest = manifest if manifest and artifact.keeper.owns(manifest) else None
        if artifact.keeper.out_of_reach(self.made, overwrite=self._overwrite):
            return State(manifest, lost=True)
        if artifact.closed:
            return State(manifest, lost=manifest is None or bool(damaged(artifact, manifest)))
        parents = [(parent, self[parent]) for parent in artifact.parents]
        if not artifact.ACCEPTS_OUTDATED_PARENTS and any(state.lost for _, state in parents):
            return State(manifest, lost=True)
        if manifest is None:
            return State(None, outdated="missing", build_reason="missing")
        if changed := own_change(artifact, manifest):
            return State(manifest, outdated=changed, build_reason=changed)
        parents = [(parent, state) for parent, state in parents if artifact.waits_for(parent)]
        new_input = self._new_input(artifact, manifest)
        retry = f"{manifest.retry:,} to retry" if manifest.retry else None
        if not retry and artifact.asks_again and unfinished_overwrite(artifact.output):
            retry = "asked again"
        return State(
            manifest,
            outdated=next((f"below {parent.name}" for parent, state in parents if state.outdated), new_input),
            pending=retry or next((f"below {parent.name}" for parent, state in parents if state.pending), None),
            build_reason=new_input or retry,
        )


def own_recipe_change(artifact: ArtifactSpec, manifest: Manifest) -> str | None:
    if manifest.recipe_hash != artifact.recipe_hash:
        made_with = without_prices(manifest.recipe)  # format 1 had them in recipes
        if fingerprint(made_with) != artifact.recipe_hash:
            return f"changed: {differences(made_with, artifact.recipe) or 'recipe'}"
    return None


def own_change(artifact: ArtifactSpec, manifest: Manifest) -> str | None:
    """What differs from the manifest in the artifact's recipe, source files or output."""
    if change := own_recipe_change(artifact, manifest):
        return change
    sources = {artifact.workspace.shown(path): path for path in artifact.sources}
    for name in sorted(sources.keys() | manifest.sources.keys()):
        if name not in sources or name not in manifest.sources or not manifest.sources[name].matches(sources[name]):
            return f"changed: {name}"
    file = damaged(artifact, manifest)
    return file and f"{file} was edited or removed"


def damaged(artifact: ArtifactSpec, manifest: Manifest) -> str | None:
    files = manifest.files | manifest.side_files
    return next((name for name, stamp in files.items() if not stamp.matches(artifact.workspace.root / name)), None)
