"""What an artifact may use to estimate its calls, without making one and without changing a file."""

import tempfile
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from pathlib import Path
from typing import Any, Generic, TypeVar, cast

from membench_assets.config import Workspace
from membench_assets.engine.spec import ArtifactSpec
from membench_assets.engine.state import States
from membench_assets.llm import ModelClient
from membench_assets.store.overwrites import unfinished_overwrite

T = TypeVar("T")


class Previewable(ArtifactSpec, Generic[T]):
    """An artifact whose content can be worked out before it is built."""

    @abstractmethod
    def read(self) -> T: ...

    @abstractmethod
    def preview(self, planning: "Planning") -> T:
        """What `read` will give once the artifact is built."""


class Planning:
    def __init__(self, states: States, calls: ModelClient, folder: Path) -> None:
        self.states = states
        self.calls = calls
        self._folder = folder
        self._contents: dict[ArtifactSpec, Any] = {}

    @contextmanager
    def of(self, artifact: ArtifactSpec) -> Iterator["Planning"]:
        """This, with the cache as the artifact's step will see it: it may go on with an unfinished overwrite."""
        unfinished = unfinished_overwrite(artifact.output)
        overwrite = self.calls.overwrite or (unfinished and unfinished.run)
        if overwrite == self.calls.overwrite and artifact.repeat == 1:
            yield self
            return
        own = copy(self)
        with ModelClient(artifact.workspace, overwrite=overwrite or False, repeat=artifact.repeat) as own.calls:
            yield own

    def scratch(self) -> Path:
        """A new folder that lasts as long as the plan."""
        return Path(tempfile.mkdtemp(dir=self._folder))

    def ready(self, artifact: ArtifactSpec) -> bool:
        """Whether the artifact's files are what its children will be built from."""
        return not self.states[artifact].due

    def read(self, source: Previewable[T]) -> T:
        """The content as it will be after a run."""
        if source not in self._contents:
            self._contents[source] = source.read() if self.ready(source) else source.preview(self)
        return cast(T, self._contents[source])


@contextmanager
def open_planning(workspace: Workspace, states: States, *, overwrite: bool = False) -> Iterator[Planning]:
    with tempfile.TemporaryDirectory() as folder, ModelClient(workspace, overwrite=overwrite) as calls:
        yield Planning(states, calls, Path(folder))
