"""The messages between a sandboxed pipeline and its parent.

The parent sends a method's name and arguments as a pickle. The pipeline is not trusted, so it sends only typed JSON.
"""

from typing import Annotated, Any

from msgspec import Meta, Struct

from membench_assets.llm import Message
from membench_assets.types import OwnAnswer, Passage, Prompt

CLASS = "Pipeline"  # the name that a pipeline's file gives its class
MAX_REPLY_TOKENS = 16_000


class Start(Struct):
    source: str
    modules: dict[str, str]  # the user's helpers, by their path in the project
    settings: dict[str, Any]
    models: dict[str, str | None]  # the names of the `model` and the `embedder`


class Done(Struct, tag=True):
    passages: list[Passage] = []
    prompt: Prompt | None = None
    answer: OwnAnswer | None = None


class Raised(Struct, tag=True):
    error: str


class ModelRequest(Struct):
    """A `Request` without its `readable` function, which stays in the sandbox."""

    messages: Annotated[tuple[Message, ...], Meta(min_length=1)]
    json: bool
    schema: dict[str, Any] | None
    trial: Annotated[int, Meta(ge=0, le=1 << 31)]
    max_tokens: Annotated[int, Meta(ge=1, le=MAX_REPLY_TOKENS)] | None
    unreadable: str | None = None  # a cached reply that `readable` refused, and so must be asked for again


class Ask(Struct, tag=True):
    model: str
    requests: list[ModelRequest]


class Embed(Struct, tag=True):
    embedder: str
    texts: list[str]
    query: bool


Sent = Done | Raised | Ask | Embed
