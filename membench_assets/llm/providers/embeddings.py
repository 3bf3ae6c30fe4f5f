"""What the providers of embeddings share."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from pydantic import PrivateAttr

from membench_assets.llm.faults import Cause, Fault
from membench_assets.llm.providers.base import Call, Completion
from membench_assets.llm.services import Service
from membench_assets.llm.settings import ModelSettings
from membench_assets.types import Status

if TYPE_CHECKING:
    from membench_assets.store.vectors import VectorCache

_CODE = {"openai": "openai:OpenAIEmbeddings", "google": "google:GoogleEmbeddings"}


class EmbeddingModel(ModelSettings):
    """A model whose messages are texts to embed. Its vectors go to their own cache as soon as they arrive."""

    _cache: "VectorCache" = PrivateAttr()

    @property
    def service(self) -> Service:
        return replace(super().service, code=_CODE[self.provider])

    def keep(self, call: Call, rows: Sequence[Any], input_tokens: int | None) -> Completion:
        """Store a reply's vectors, and return a completion that holds only its token count."""
        import numpy as np

        texts = [message.content for message in call.messages]
        try:
            vectors = np.array(rows, np.float32)
        except (TypeError, ValueError):
            vectors = np.empty(0, np.float32)
        if vectors.ndim != 2 or len(vectors) != len(texts) or not vectors.size or not np.isfinite(vectors).all():
            raise Fault(Cause.TRANSIENT, f"the reply does not hold one vector for each of the {len(texts)} texts")
        self._cache.put(texts, vectors)
        return Completion(Status.OK, f"{len(texts)} vectors", input_tokens=input_tokens, output_tokens=0)
