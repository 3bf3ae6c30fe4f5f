"""The `gateway` key of a system."""

from typing import Self

from pydantic import model_validator

from membench_assets.config import Names, Settings
from membench_assets.llm.embedding import Embedder
from membench_assets.systems.model_memories.asking import Model


class GatewaySettings(Settings):
    """The models that answer a system's requests, whatever names it asks for."""

    OPERATIONAL = frozenset({"keep_env"})

    model: Model | None = None  #: answers every chat request, whatever model it names. No `batch`
    embedder: Embedder | None = None  #: answers every request for embeddings. No `query_prefix`
    keep_env: Names = ()  #: withheld variables that the system needs, such as `PINECONE_API_KEY`

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if self.model is None and self.embedder is None:
            raise ValueError("give the gateway a `model`, an `embedder`, or both")
        if self.model and self.model.batch:
            raise ValueError("`batch` does not apply: a system waits for each reply, and a batch can take a day")
        if self.embedder and self.embedder.query_prefix:
            raise ValueError("`query_prefix` does not apply: a request for embeddings does not say what is a query")
        return self
