"""What a sandboxed pipeline and its parent say to each other."""

from datetime import datetime
from typing import Annotated, Any

from msgspec import Meta, Struct

from membench_assets.llm import Message
from membench_assets.types import Item, OwnAnswer, Passage, Prompt

CLASS = "Pipeline"  # the name that a pipeline's file gives its class
MAX_REPLY_TOKENS = 16_000


class Start(Struct, tag=True):
    source: str
    modules: dict[str, str]  # the user's helpers, by their path in the project
    settings: dict[str, Any]
    lent: dict[str, str | None]  # the names of the `model` and the `embedder`


class Reset(Struct, tag=True):
    pass


class Ingest(Struct, tag=True):
    items: list[Item]


class Expect(Struct, tag=True):
    questions: list[tuple[str, datetime | None]]


class Recollect(Struct, tag=True):
    question: str
    date: datetime | None
    budget: int | None


Order = Start | Reset | Ingest | Expect | Recollect


class Done(Struct, tag=True):
    passages: list[Passage] = []
    prompt: Prompt | None = None
    answer: OwnAnswer | None = None


class Raised(Struct, tag=True):
    error: str


class Asking(Struct):
    """A `Request`, whose test of a readable reply cannot leave the sandbox."""

    messages: Annotated[tuple[Message, ...], Meta(min_length=1)]
    json: bool
    schema: dict[str, Any] | None
    trial: Annotated[int, Meta(ge=0, le=1 << 31)]
    max_tokens: Annotated[int, Meta(ge=1, le=MAX_REPLY_TOKENS)] | None
    unreadable: str | None = None  # a cached reply that failed that test, and so must be asked for again


class Ask(Struct, tag=True):
    model: str
    requests: list[Asking]


class Embed(Struct, tag=True):
    embedder: str
    texts: list[str]
    query: bool


Report = Done | Raised | Ask | Embed
