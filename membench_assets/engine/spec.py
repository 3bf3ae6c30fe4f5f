"""What an artifact is made from. That is enough to tell whether it is outdated."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from membench_assets.config import Workspace
from membench_assets.store.files import fingerprint
from membench_assets.store.manifest import Manifest

Key = tuple[str, ...]


Made = Callable[["ArtifactSpec"], Manifest | None]  # the manifest of an artifact that is up to date


class Keeper:
    """The rules that an artifact is under, beyond its recipe. These are none; a held-out round has its own."""

    def owns(self, manifest: Manifest) -> bool:
        """Whether the files on disk are this artifact's, and not those of another that had its name."""
        return True

    def out_of_reach(self, made: Made, *, overwrite: bool) -> bool:
        """Whether its artifacts are to be neither built nor read."""
        return False

    def inputs(self, artifact: "ArtifactSpec", made: Made) -> dict[str, str]:
        return {}

    def building(self, artifact: "ArtifactSpec", *, reveal: bool) -> AbstractContextManager[None]:
        """Wraps a step's work, up to the writing of its manifest."""
        return nullcontext()

    def finish(self, artifact: "ArtifactSpec") -> dict[str, Any]:
        """Called once the artifact's files are written. Returns facts for its manifest."""
        return {}

    def told(self, error: str, *, reveal: bool) -> str:
        """What a person may be told of an error."""
        return error


class ArtifactSpec:
    """The name, recipe and parents of one asset on one benchmark. Making one must stay cheap: it reads no data."""

    ACCEPTS_OUTDATED_PARENTS: ClassVar[bool] = False  # a table: built last, from parents in any state
    ON_DEMAND: ClassVar[bool] = False  # built only when it is asked for by name

    asks_again = False  # whether `--overwrite` builds it even when it is up to date
    repeat = 1  # which of several independent runs its model calls belong to
    keeper = Keeper()
    closed = False  # kept as it is, and never built again
    refusal: str | None = None  # why it can be neither built nor trusted until a person mends something
    sources: Sequence[Path] = ()  # the user's files: a change in their content outdates it
    upstream: Sequence[str] = ()  # the keys of the user's own Dagster assets, whose versions its recipe has

    def __init__(
        self,
        workspace: Workspace,
        key: Key,
        benchmark: str | None,
        output: Path,
        recipe: Mapping[str, Any],
        parents: Iterable["ArtifactSpec"] = (),
    ) -> None:
        self.workspace = workspace
        self.key = key
        self.benchmark = benchmark  # the partition; None for an asset that has none
        self.output = output
        self.recipe = dict(recipe)
        self.parents = tuple(parents)

    def live_inputs(self) -> dict[str, str]:
        """Hashes of inputs that steps change, such as the ledger. They are read after the build."""
        return {}

    def waits_for(self, parent: "ArtifactSpec") -> bool:
        """Whether this is outdated when `parent` is. A table does not wait for what only runs on demand."""
        return not (self.ACCEPTS_OUTDATED_PARENTS and parent.ON_DEMAND)

    @property
    def name(self) -> str:
        return "/".join(self.key)

    @cached_property
    def recipe_hash(self) -> str:
        return fingerprint(self.recipe)

    @cached_property
    def code_version(self) -> str:
        """Chains the recipes, so that an edit shows on everything below it."""
        return fingerprint([self.recipe_hash, [parent.code_version for parent in self.parents]])

    def __str__(self) -> str:
        return f"{self.name} [{self.benchmark}]" if self.benchmark else self.name
