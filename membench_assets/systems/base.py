"""What every memory system provides. A subclass's fields are its keys in the config."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal

from pydantic import PositiveInt

from membench_assets.config import Names, Settings, Workspace
from membench_assets.llm import Estimate, ModelClient, Reply
from membench_assets.types import Item, OwnAnswer, Passage, Prompt, Query

_ESTIMATES = ("ingest_estimate", "recall_estimate")

Recalled = Sequence[Passage] | Prompt | OwnAnswer


class CallFailed(Exception):
    """A system's own model call gave no usable reply. It fails one case or question, with the reply's status."""

    def __init__(self, reply: Reply) -> None:
        super().__init__(f"the system's model call ended as `{reply.status}`: {reply.error or reply.raw!r:.300}")
        self.status = reply.status


@dataclass(frozen=True)
class Services:
    """What the harness lends a system. Calls made through `calls` are cached, limited and counted."""

    workspace: Workspace
    calls: ModelClient


class Memory(ABC):
    """A running system. It serves one case at a time: `reset`, then `ingest` or `load`, then each `query`."""

    @abstractmethod
    def reset(self) -> None:
        """Forget everything about the case before."""

    @abstractmethod
    def ingest(self, items: Sequence[Item]) -> None: ...

    @abstractmethod
    def query(self, question: Query, budget: int | None) -> Recalled:
        """Return passages, best first. The harness holds them to `k` and to the budget, in tokens."""

    def expect(self, questions: Sequence[Query]) -> None:  # noqa: B027
        """Hear a case's questions just before they are asked, to embed them in one batch."""

    def save(self, folder: Path) -> None:
        """Write what `ingest` built into an empty folder, which is renamed afterwards."""
        raise NotImplementedError

    def load(self, folder: Path, items: Sequence[Item]) -> None:
        """Stand in for `ingest`, given what `save` wrote. The folder is shared: do not change it."""
        raise NotImplementedError

    def close(self) -> None:  # noqa: B027
        """Let go of clients and files after the last case."""


class IngestSettings(Settings):
    """Settings that shape a memory."""


class RecallSettings(Settings):
    """Settings that shape what is recalled from a memory. The harness enforces these two on every system."""

    k: PositiveInt | None = None
    budget_tokens: PositiveInt | None = None

    @property
    def passage_limit(self) -> int | None:
        """The most passages that the harness keeps."""
        return self.k


class System(Settings, ABC):
    """A system's settings. Building one is cheap; `open` starts it."""

    VERSION: ClassVar[int] = 1  # bump it when the same settings give other memories or recalls
    SHARED_CONTEXT: ClassVar[bool] = False  # recalls the same for every question of a case
    COSTLY_RECALL: ClassVar[bool] = False  # slow or paid outside the call cache, so recalls are kept per case
    OPERATIONAL = frozenset({"benchmarks"})

    kind: str
    ingest: IngestSettings = IngestSettings()
    recall: RecallSettings = RecallSettings()
    returns: Literal["passages", "prompt", "answer"] = "passages"
    version: str | None = None  # of a remote system, which can change behind its address
    benchmarks: Names | None = None

    @abstractmethod
    def open(self, services: Services) -> Memory: ...

    def saves(self, workspace: Workspace) -> bool:
        """Whether its memory has `save` and `load`. Without them, each recall pass ingests again."""
        return False

    def metered(self) -> bool:
        """Whether all its model calls go through the harness. If not, its cost is unknown, not zero."""
        return True

    def asks_models(self) -> bool:
        """Whether it has estimates of its own to give. If not, a plan need not read any history."""
        return any(getattr(type(self), name) is not getattr(System, name) for name in _ESTIMATES)

    def ingest_estimate(self, services: Services, history: Sequence[Item]) -> Estimate | None:
        """The model calls that ingesting one history takes. None where that cannot be known beforehand."""
        return Estimate()

    def recall_estimate(self, services: Services, questions: Sequence[Query]) -> Estimate | None:
        return Estimate()

    def code(self, workspace: Workspace) -> dict[str, Any]:
        """What identifies the code: it enters recipes, and a lock's round closes when it changes."""
        return {"version": self.VERSION}

    def ingest_recipe(self, workspace: Workspace) -> dict[str, Any]:
        settings = {name: value for name, value in self.recipe().items() if name not in ("recall", "returns")}
        return {"code": self.code(workspace), "settings": settings}

    def recall_recipe(self, workspace: Workspace) -> dict[str, Any]:
        return {"code": self.code(workspace), "settings": self.recipe()}
