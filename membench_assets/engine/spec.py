"""What an artifact is made from. That is enough to tell whether it is outdated."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from membench_assets.config import Workspace
from membench_assets.store.files import fingerprint

Key = tuple[str, ...]


class ArtifactSpec:
    """The name, recipe and parents of one asset on one benchmark. Making one must stay cheap: it reads no data."""

    ACCEPTS_OUTDATED_PARENTS: ClassVar[bool] = False  # a table: built last, from parents in any state
    ON_DEMAND: ClassVar[bool] = False  # built only when it is asked for by name

    asks_again = False  # whether `--overwrite` builds it even when it is up to date
    closed = False  # kept as it is, and never built again
    sources: Sequence[Path] = ()  # the user's files: a change in their content outdates it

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
