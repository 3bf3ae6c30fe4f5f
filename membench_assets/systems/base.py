"""What every memory system provides. A subclass's fields are its keys in the config."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, PositiveInt

from membench_assets.config import AssetKeys, Names, Repeats, Settings, Workspace
from membench_assets.errors import MembenchError, SystemFault
from membench_assets.llm import Estimate, ModelClient, ModelSettings, Reply
from membench_assets.llm.embedding import Embedder, Embeddings
from membench_assets.llm.settings import Price
from membench_assets.store.files import fingerprint
from membench_assets.store.upstream import upstream_versions
from membench_assets.systems.code.environment import Environment
from membench_assets.systems.code.format_1 import as_named
from membench_assets.systems.code.late_imports import LateImports
from membench_assets.systems.code.packages import package_state
from membench_assets.systems.code.watch import watched_hashes
from membench_assets.types import Feature, Item, OwnAnswer, Passage, Prompt, Query, Question, Status

MAX_CONCURRENCY = 128

EVERY_FEATURE: tuple[Feature, ...] = ("forgetting", "users")

_ESTIMATES = ("predictable", "ingest_estimate", "recall_estimate")
_NOT_OF_INGEST = ("recall", "returns", "incremental")

# A call that ends so says nothing of the system. It fails the system's work even if the system carries on.
UNANSWERED = (Status.FAILED, Status.NOT_ASKED)

Recalled = Sequence[Passage] | Prompt | OwnAnswer


class CallFailed(Exception):
    """A system's own model call gave no usable reply. It fails one case or question, with the reply's status."""

    def __init__(self, reply: Reply) -> None:
        super().__init__(f"the system's model call ended as `{reply.status}`: {reply.error or reply.raw!r:.300}")
        self.reply = reply
        self.status = reply.status


class SystemFailed(Exception):
    """A system in another process raised, crashed or hung. It fails one case or question."""

    def __init__(self, error: str, trace: str = "", status: Status = Status.FAILED, kinds: Sequence[str] = ()) -> None:
        super().__init__(error)
        self.trace = trace
        self.status = status
        self.kinds = kinds  # the names of the class of its exception, and of the bases


class InvalidRecall(SystemFault):
    """A system returned the wrong kind of thing, or a passage that is not in its history. It fails one question."""


class CodeChanged(MembenchError):
    def __init__(self, change: str) -> None:
        super().__init__(
            f"A system's code changed while it was running ({change}), so that work is not kept. "
            "Undo the edit to go on with a locked round; otherwise, run again."
        )


@dataclass(frozen=True)
class Services:
    """What the harness gives a running system. Calls made through `calls` are cached, limited and counted."""

    workspace: Workspace
    calls: ModelClient

    def embeddings(self, embedder: Embedder) -> Embeddings:
        return Embeddings(embedder, self.workspace, self.calls)


class Memory(ABC):
    """A running system. It serves one case at a time: `reset`, then `ingest` or `load`, then each `query`.

    If its system is `incremental`, `add` and `forget` come between the queries.
    """

    @abstractmethod
    def reset(self) -> None:
        """Forget everything about the previous case."""

    @abstractmethod
    def ingest(self, items: Sequence[Item]) -> None: ...

    @abstractmethod
    def query(self, question: Query, budget: int | None) -> Recalled:
        """Return passages, best first. The harness holds them to `k` and to the budget, in tokens."""

    def add(self, items: Sequence[Item]) -> None:
        """Take in the items that follow those that it has."""
        raise MembenchError(f"{type(self).__name__} takes a history only as a whole. Remove `incremental: true`.")

    def forget(self, ids: Sequence[int]) -> None:
        """Never recall these items again, or what was written from them. Ids stay as they are."""
        raise NotImplementedError

    def expect(self, questions: Sequence[Query]) -> None:  # noqa: B027
        """Called with the questions that come next, so that they can be embedded in one batch."""

    def recover(self) -> None:  # noqa: B027
        """Called after a failed `query`, before the next. If that lost the case's history, take it in again."""

    def save(self, folder: Path) -> None:
        """Write what `ingest` built into an empty folder, which is renamed afterwards."""
        raise NotImplementedError

    def load(self, folder: Path, items: Sequence[Item]) -> None:
        """Read what `save` wrote, in place of `ingest`. The folder is shared: do not change it."""
        raise NotImplementedError

    def close(self) -> None:  # noqa: B027
        """Close clients and files after the last case."""


class IngestSettings(Settings):
    """Settings that shape a memory."""


class RecallSettings(Settings):
    """Settings that shape what is recalled from a memory. The harness enforces these two on every system."""

    k: PositiveInt | None = None  #: the most passages
    #: the most o200k tokens of rendered context. Without `k`, a system fills it
    budget_tokens: PositiveInt | None = None

    @property
    def passage_limit(self) -> int | None:
        """The most passages that the harness keeps."""
        return self.k


def price_of(model: object, embedder: object) -> Price | None:
    """The model's price, unless vectors are paid for too."""
    paid_vectors = isinstance(embedder, Embedder) and embedder.served
    return model.price if isinstance(model, ModelSettings) and not paid_vectors else None


class System(Settings, ABC):
    """A system's settings. Building one is cheap; `open` starts it."""

    VERSION: ClassVar[int] = 1  # bump it when the same settings give other memories or recalls
    SHARED_CONTEXT: ClassVar[bool] = False  # recalls the same for every question of one user at one prefix
    COSTLY_RECALL: ClassVar[bool] = False  # slow or paid outside the call cache, so recalls are kept per case
    SAVES: ClassVar[bool] = False  # its memory has `save` and `load`
    FEATURES: ClassVar[tuple[Feature, ...]] = ()  # its memory has `forget`, or heeds a query's `user`
    LIBRARIES: ClassVar[tuple[str, ...]] = ("lancedb", "numpy", "pystemmer", "sentence-transformers", "torch")
    OPERATIONAL = frozenset({"benchmarks", "concurrency", "repeats"})

    kind: str  #: a kind below, or `module:Class`; by default the entry's name
    ingest: IngestSettings = IngestSettings()  #: shapes the memory. Systems with the same `ingest` share it
    recall: RecallSettings = RecallSettings()  #: shapes what is taken from it
    returns: Literal["passages", "prompt", "answer"] = "passages"  #: what it recalls
    # Otherwise each prefix at which a question is asked gets a new memory.
    incremental: bool = False  #: one memory takes a history in pieces
    # `http` requires it. So does `mcp` with no `requires`, script or `watch`.
    version: str | None = None  #: change it when a server changes. A server that reports a version must report this one
    watch: Names = ()  #: files, folders or patterns that count as its code
    benchmarks: Names | None = None  #: those that it runs on; by default all
    repeats: Repeats = 1  #: independent runs
    upstream: AssetKeys = ()  #: Dagster assets that it reads
    # Cases that compete for cores show longer latencies.
    concurrency: Annotated[int, Field(ge=1, le=MAX_CONCURRENCY)] = 1  #: cases at once, each with its own memory

    @abstractmethod
    def open(self, services: Services) -> Memory: ...

    def query_for(self, question: Question) -> Query:
        """What it is asked. A system that writes the prompt or answer also gets the instruction, such as options."""
        return question.query if self.returns == "passages" else Query(question.in_full, question.date, question.user)

    def check_start(self, workspace: Workspace) -> None:
        """Raise if `open` is sure to fail, as far as that shows without starting it."""

    def cases_at_once(self) -> int:
        return self.concurrency

    def saves(self, workspace: Workspace) -> bool:
        """Whether its memory has `save` and `load`. Without them, each recall pass ingests again."""
        return self.SAVES

    def features(self, workspace: Workspace) -> Collection[Feature]:
        """A question that needs any other is not put to it."""
        return self.FEATURES

    def metered(self) -> bool:
        """Whether all its model calls go through the harness. If not, its cost is unknown, not zero."""
        return True

    def price(self) -> Price | None:
        """The price of all its calls, if its settings give one."""
        return price_of(*(getattr(self.ingest, name, None) for name in ("model", "embedder")))

    def asks_models(self) -> bool:
        """Whether it may call a model, judged by whether it overrides an estimate. If not, a plan reads no history."""
        return any(getattr(type(self), name) is not getattr(System, name) for name in _ESTIMATES)

    def predictable(self, workspace: Workspace) -> bool:
        """Whether its model calls can be counted without running it. If not, a plan shows them as unknown."""
        return True

    def ingest_estimate(self, services: Services, history: Sequence[Item]) -> Estimate | None:
        """The model calls that ingesting one history takes. None where that cannot be known beforehand."""
        return Estimate() if self.predictable(services.workspace) else None

    def add_estimate(self, services: Services, items: Sequence[Item]) -> Estimate | None:
        """The same for a later piece of a history."""
        return self.ingest_estimate(services, items)

    def recall_estimate(self, services: Services, questions: Sequence[Query]) -> Estimate | None:
        return Estimate() if self.predictable(services.workspace) else None

    def code(self, workspace: Workspace) -> dict[str, Any]:
        """What identifies the system's code. A change outdates its assets and closes its held-out round."""
        watched = {"watch": watched_hashes(self.watch, workspace)} if self.watch else {}
        upstream = {"upstream": upstream_versions(workspace, self.upstream)} if self.upstream else {}
        return {"version": self.VERSION, **watched, **upstream}

    def format_1_code(self, workspace: Workspace) -> dict[str, Any]:
        """What `code` gave in format 1."""
        return self.code(workspace)

    def environment(self, workspace: Workspace) -> Environment:
        """The Python that its code runs on."""
        return Environment.here()

    def source_files(self, workspace: Workspace) -> dict[str, bytes]:
        """The user's own code, by path, for a bundle."""
        return {}

    def libraries(self, workspace: Workspace) -> dict[str, str]:
        """The versions of the libraries that it runs on, for the record."""
        code = self.code(workspace)
        late = self._late_imports(workspace, code).now()
        imported = (name.removeprefix("package ") for name in late if name.startswith("package "))
        editable = {name.partition(".")[0] for name in code.get("source", ())} - {self.kind.partition(":")[0]}
        names = {*self.LIBRARIES, *code.get("packages", ()), *code.get("resolved", ()), *imported, *editable}
        environment = self.environment(workspace)
        return {name: version for name in sorted(names) if (version := package_state(name, environment))}

    def late_imports(self, workspace: Workspace) -> LateImports:
        return self._late_imports(workspace, self.code(workspace))

    def ingest_recipe(self, workspace: Workspace) -> dict[str, Any]:
        return {"code": self._code_recipe(workspace), "settings": self._ingest_settings()}

    def recall_recipe(self, workspace: Workspace) -> dict[str, Any]:
        return {"code": self._code_recipe(workspace), "settings": self.recipe()}

    def _ingest_settings(self) -> dict[str, Any]:
        """A memory that is saved was ingested at once, so `incremental` does not shape it."""
        return {name: value for name, value in self.recipe().items() if name not in _NOT_OF_INGEST}

    def _late_imports(self, workspace: Workspace, code: dict[str, Any]) -> LateImports:
        return LateImports(workspace, fingerprint([code, self._ingest_settings()]), self.environment(workspace))

    def _code_recipe(self, workspace: Workspace) -> dict[str, Any]:
        code = self.code(workspace)
        changed = self._late_imports(workspace, code).changed()
        return as_named(code, workspace) | ({"imported": changed} if changed else {})
