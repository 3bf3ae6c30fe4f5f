"""What a provider is given, and what it gives back."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal

from msgspec import Struct

from membench_assets.config import Workspace
from membench_assets.errors import RunStopped
from membench_assets.llm.credentials import read_key
from membench_assets.llm.messages import Message
from membench_assets.llm.settings import ModelSettings
from membench_assets.llm.windows import prompt_tokens
from membench_assets.types import Status

SHORTEST_CACHED_CHARS = 4096  # about 1,024 tokens, below which few models cache a prefix


@dataclass(frozen=True)
class Call:
    """A request with the model's settings applied. `key` is its name in the cache."""

    key: str
    messages: tuple[Message, ...]
    json: bool
    max_tokens: int | None
    temperature: float | None
    shared_chars: int = 0

    @cached_property
    def tokens(self) -> int:
        return prompt_tokens(self.messages)

    @property
    def system(self) -> str:
        return "\n\n".join(message.content for message in self.messages if message.role == "system")

    @property
    def turns(self) -> list[Message]:
        return [message for message in self.messages if message.role != "system"]


class Completion(Struct, frozen=True, omit_defaults=True):
    """A provider's reply, before cleaning. This is the cache's stored format."""

    status: Status
    text: str = ""
    error: str | None = None
    model: str | None = None
    input_tokens: int | None = None  # with those read from or written to the provider's prompt cache
    output_tokens: int | None = None  # with thinking
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    thought: bool = False  # part of the output went on thinking
    cost: float | None = None
    seconds: float = 0.0
    batched: bool = False
    redactions: int = 0
    temperature: float | Literal["unsupported"] | None = None


class Provider(ABC):
    """One model at one endpoint. It makes a single attempt, and raises `Fault` when that fails."""

    GATHERS: ClassVar[int] = 0  # calls that it wants at once to batch them itself, in place of `concurrency`

    def __init__(self, model: ModelSettings, workspace: Workspace) -> None:
        self.model = model

    @abstractmethod
    async def complete(self, call: Call) -> Completion: ...

    def caches(self, call: Call) -> bool:
        """Whether the provider would cache the call's shared prefix, and charge less for it next time."""
        return False

    async def close(self) -> None:  # noqa: B027  (most have a client to close, but not all)
        pass


class BatchProvider(Provider):
    """A provider with a batch API. `label` is ours, and `batch` the provider's id."""

    @abstractmethod
    async def submit(self, label: str, calls: Sequence[Call]) -> str: ...

    @abstractmethod
    async def find(self, label: str, since: float, size: int, taken: set[str]) -> str | None:
        """The batch that a submission made, if it arrived although its reply did not."""

    @abstractmethod
    async def collect(self, batch: str) -> dict[str, Completion] | None:
        """The results by key, or None while the batch runs."""


def api_key(model: ModelSettings) -> str:
    """The model's key. A server other than the vendor's may need none, and the SDKs then want a placeholder."""
    names = (model.api_key_env,) if model.api_key_env else model.service.key_variables
    if key := read_key(*names):
        return key
    if model.api_key_env or model.base_url == model.service.url:
        raise RunStopped(f"{model.model} needs a key. Set {' or '.join(names)} in the environment or in .env.")
    return "none"
