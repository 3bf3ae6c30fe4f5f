"""The `embedder` setting, and the vectors of texts: embedded once, then read from the cache."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from pydantic import model_validator

from membench_assets.config import Settings, Workspace
from membench_assets.progress import track
from membench_assets.store.files import fingerprint

if TYPE_CHECKING:
    from membench_assets.llm import Calls
    from membench_assets.store.vectors import Vectors

_TEXTS_PER_WRITE = 512


class Embedder(Settings):
    """A sentence-transformers model, or a served one as `openai:NAME` or `google:NAME`."""

    model: str
    query_prefix: str = ""
    document_prefix: str = ""

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, data: Any) -> Any:
        return {"model": data} if isinstance(data, str) else data


MINILM = Embedder(model="sentence-transformers/all-MiniLM-L6-v2")


class Embeddings:
    """Unit vectors, a row for each text. The model is loaded or called only for texts that are new."""

    def __init__(self, embedder: Embedder, workspace: Workspace, calls: "Calls | None" = None) -> None:
        from membench_assets.store.vectors import VectorCache

        self._embedder = embedder
        self._cache = VectorCache(workspace.cache / "vectors", fingerprint({"model": embedder.model}))

    def documents(self, texts: Sequence[str]) -> "Vectors":
        return self._embed([self._embedder.document_prefix + text for text in texts])

    def queries(self, texts: Sequence[str]) -> "Vectors":
        return self._embed([self._embedder.query_prefix + text for text in texts])

    def _embed(self, texts: list[str]) -> "Vectors":
        import numpy as np

        known = self._cache.get(texts)
        new = sorted(set(texts) - known.keys(), key=lambda text: (len(text), text))
        for batch, vectors in self._encode(new):
            known |= self._cache.put(batch, vectors)
        if not texts:
            return np.empty((0, 0), np.float32)
        vectors = np.stack([known[text] for text in texts])
        return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)

    def _encode(self, texts: list[str]) -> Iterator[tuple[list[str], "Vectors"]]:
        from membench_assets.llm.embedding_local import encode

        starts = range(0, len(texts), _TEXTS_PER_WRITE)
        for start in track(starts, "embedding batches", len(starts)):
            batch = texts[start : start + _TEXTS_PER_WRITE]
            yield batch, encode(self._embedder.model, batch)
