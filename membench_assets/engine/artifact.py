"""An artifact is one asset on one benchmark: a recipe, its parents, and the step that makes its files."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

from membench_assets.engine.planning import Planning
from membench_assets.engine.spec import ArtifactSpec
from membench_assets.engine.state import States
from membench_assets.llm import Estimate, ModelClient
from membench_assets.llm.spending import total_usage
from membench_assets.store.files import read_rows, write_rows
from membench_assets.store.manifest import Manifest
from membench_assets.types import Failure, Status, Usage

Row = TypeVar("Row")

HERE = "local"  # the endpoint of work that this machine does


class Markdown(str):
    """A metadata value that Dagster should render. Whatever users wrote in it must be escaped already."""


@dataclass(frozen=True)
class BuildContext:
    """What an artifact may use while it builds."""

    calls: ModelClient
    states: States  # of its parents
    connect: Callable[[Path], AbstractContextManager[Any]]  # opens a DuckDB file
    # The children that this launch builds on other endpoints, each with the client that its step will use.
    children_elsewhere: Callable[[], Mapping["Artifact", ModelClient]] = dict


@dataclass(frozen=True)
class BuildResult:
    """What a step made. `facts` is JSON for the manifest."""

    rows: int
    files: Sequence[Path] = ()  # besides `output`, and like it part of the version
    side_files: Sequence[Path] = ()  # what may differ between equal results: times, costs, a database
    gaps: Mapping[Status, int] = field(default_factory=dict)
    facts: Mapping[str, Any] = field(default_factory=dict)
    usage: Usage | None = None


class Artifact(ArtifactSpec, ABC):
    """One asset on one benchmark, and how to build it. A subclass's docstring describes the asset in Dagster."""

    OPEN_ENDED: ClassVar[bool] = False  # its prompts depend on its replies, so an estimate is only ever a bound

    parents: tuple["Artifact", ...]
    endpoint = HERE  # steps on different endpoints run side by side
    brief = False  # whether it runs no model and no code of the user's, and so ends within seconds

    @abstractmethod
    def build(self, step: BuildContext) -> BuildResult:
        """Write `output` and any other files, each atomically."""

    def ask_ahead(self, calls: ModelClient) -> Callable[[Any], None]:
        """What its parent calls with each row as it is made, to start the calls that `build` will need for it."""
        return lambda row: None

    def estimate(self, planning: Planning) -> Estimate | None:
        """The model calls that `build` would make, at most. None where that cannot be known."""
        return Estimate()

    def libraries(self) -> dict[str, str]:
        """The versions of the libraries behind it, for its manifest."""
        return {}

    def check(self) -> None:
        """For `plan`: raise if this machine cannot build it. It calls no model and no service."""

    def note(self, planning: Planning) -> str | None:
        """What `plan` should say about this step."""
        return None

    def metadata(self, manifest: Manifest) -> dict[str, Any]:
        """What Dagster shows with each materialization, besides rows, calls and path."""
        return dict(manifest.facts)

    @cached_property
    def ancestors(self) -> frozenset["Artifact"]:
        return frozenset(self.parents).union(*(parent.ancestors for parent in self.parents))


class RowsArtifact(Artifact, Generic[Row]):
    """An artifact whose output is JSONL, with usage and errors in files beside it."""

    ROW: type[Row]
    ERRORS: ClassVar[str] = "errors.jsonl"

    @property
    def usage_path(self) -> Path:
        return self.output.with_suffix(".usage.jsonl")

    @property
    def errors_path(self) -> Path:
        return self.output.with_name(self.ERRORS)

    def rows(self) -> list[Row]:
        return read_rows(self.output, self.ROW)

    def usage(self) -> list[Usage]:
        return read_rows(self.usage_path, Usage) if self.usage_path.exists() else []

    def write(
        self,
        rows: Sequence[Row],
        usage: Iterable[Usage | None] = (),
        failures: Iterable[Failure | None] = (),
        facts: Mapping[str, Any] | None = None,
    ) -> BuildResult:
        used, failed = [row for row in usage if row], [row for row in failures if row]
        write_rows(self.output, rows)
        side_files = []
        for path, side_rows in ((self.usage_path, used), (self.errors_path, failed)):
            if side_rows:
                write_rows(path, side_rows)
                side_files.append(path)
            else:
                path.unlink(missing_ok=True)
        gaps = Counter(failure.status for failure in failed)
        return BuildResult(len(rows), (), side_files, gaps, facts or {}, total_usage(self.name, used))
