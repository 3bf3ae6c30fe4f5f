"""The `embedder` setting, and the vectors of texts: embedded once, then read from the cache."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from pydantic import NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from membench_assets.config import Settings, Workspace
from membench_assets.llm.calls import ModelClient
from membench_assets.llm.settings import ModelSettings, Price
from membench_assets.llm.spending import Estimate

if TYPE_CHECKING:
    from membench_assets.store.vectors import VectorCache, Vectors

_SERVED = ("openai", "google")

# Models that were trained with a prefix on queries and another on documents, by a part of their name.
_PREFIXES = {
    "nomic-embed-text": ("search_query: ", "search_document: "),
    **dict.fromkeys(("e5-small", "e5-base", "e5-large"), ("query: ", "passage: ")),
}


class Embedder(Settings):
    """A sentence-transformers model, or a served one as `openai:NAME` or `google:NAME`."""

    OPERATIONAL = ModelSettings.OPERATIONAL - {"batch"}

    model: str  #: a sentence-transformers model or folder, `openai:NAME` or `google:NAME`
    # The prefixes of nomic-embed-text and the E5 models are known. Other models have none.
    query_prefix: str | None = None  #: put before each text; `""` for none; by default the model's
    document_prefix: str | None = None  #: put before each text; `""` for none; by default the model's
    # A served model refuses a text that is too long, where a local one cuts it at its window.
    max_chars: PositiveInt = 8000  #: each text is cut to this
    version: str | None = None  #: change it when a name's model changes
    base_url: str | None = None  #: as for any served model
    api_key_env: str | None = None  #: as for any served model
    price: Price | None = None  #: as for any served model
    concurrency: PositiveInt = 8  #: as for any served model
    requests_per_minute: PositiveInt | None = None  #: as for any served model
    tokens_per_minute: PositiveInt | None = None  #: as for any served model
    retries: NonNegativeInt = 4  #: as for any served model
    timeout: PositiveFloat = 600  #: as for any served model

    @model_validator(mode="before")
    @classmethod
    def _resolve(cls, data: Any) -> Any:
        data = {"model": data} if isinstance(data, str) else data
        if not isinstance(data, Mapping) or not isinstance(data.get("model"), str):
            return data
        written = data["model"].strip()
        provider, colon, name = written.partition(":")
        if not colon or len(provider) == 1:  # a name on Hugging Face, or a folder, perhaps on a Windows drive
            return {**data, "model": written}
        if provider.lower() == "local":
            return {**data, "model": name.strip()}
        if provider.lower() not in _SERVED:
            raise ValueError(
                f"`{provider}:` serves no embeddings here. Name a sentence-transformers model, `google:NAME`, "
                "or `openai:NAME` with the `base_url` of any compatible server, such as Ollama"
            )
        served = ModelSettings.model_validate({key: data.get(key) for key in ("model", "base_url", "api_key_env")})
        return {**data, "model": served.model, "base_url": served.base_url}

    @model_validator(mode="after")
    def _fits_provider(self) -> Self:
        if self.base_url and not self.served:
            raise ValueError(f"with a `base_url`, write the model as `openai:{self.model}`")
        return self

    @property
    def served(self) -> bool:
        return self.model.partition(":")[0] in _SERVED and ":" in self.model

    def prefix(self, *, query: bool) -> str:
        own = self.query_prefix if query else self.document_prefix
        trained = next((pair for name, pair in _PREFIXES.items() if name in self.model.lower()), ("", ""))
        return trained[0 if query else 1] if own is None else own


MINILM = Embedder(model="sentence-transformers/all-MiniLM-L6-v2")


class Embeddings:
    """Unit vectors, a row for each text. The model is loaded or called only for texts that are new."""

    def __init__(self, embedder: Embedder, workspace: Workspace, calls: ModelClient) -> None:
        self._embedder = embedder
        self._workspace = workspace
        self._calls = calls
        self._caches: dict[str | None, VectorCache] = {}

    def documents(self, texts: Sequence[str]) -> "Vectors":
        return self._embed(texts, query=False)

    def queries(self, texts: Sequence[str]) -> "Vectors":
        return self._embed(texts, query=True)

    def estimate(self, texts: Sequence[str], *, query: bool = False) -> Estimate:
        """The calls that embedding these texts would take. A model in this process makes none."""
        if not self._embedder.served:
            return Estimate()
        from membench_assets.llm import embedding_served

        texts = self._as_sent(texts, query)
        new = _new(texts, self._cache(query).get(texts))
        if (foreseen := self._calls.foreseen) is not None:
            new = [text for text in new if text not in foreseen]
            foreseen.update(new)
        return embedding_served.estimate(self._embedder, new)

    def _embed(self, texts: Sequence[str], query: bool) -> "Vectors":
        import numpy as np

        if not texts:
            return np.empty((0, 0), np.float32)
        texts, cache = self._as_sent(texts, query), self._cache(query)
        known = cache.get(texts)
        self._calls.vectors += len(texts)
        self._calls.cached_vectors += sum(text in known for text in texts)
        if new := _new(texts, known):
            known |= self._encode(new, cache, query)
        return unit_length(np.stack([known[text] for text in texts]))

    def _encode(self, texts: list[str], cache: "VectorCache", query: bool) -> dict[str, "Vectors"]:
        if self._embedder.served:
            from membench_assets.llm import embedding_served

            return embedding_served.embed(self._embedder, texts, self._task(query), cache, self._calls)
        from membench_assets.llm import embedding_local

        folder = self._workspace.path(self._embedder.model)
        return embedding_local.embed(str(folder) if folder.is_dir() else self._embedder.model, texts, cache)

    def _as_sent(self, texts: Sequence[str], query: bool) -> list[str]:
        prefix = self._embedder.prefix(query=query)
        return [prefix + text[: self._embedder.max_chars] or " " for text in texts]  # servers refuse an empty text

    def _task(self, query: bool) -> str | None:
        """The `task_type` that Google takes in place of a prefix. None for other providers."""
        if not self._embedder.model.startswith("google:"):
            return None
        return "RETRIEVAL_QUERY" if query else "RETRIEVAL_DOCUMENT"

    def _cache(self, query: bool) -> "VectorCache":
        from membench_assets.store.vectors import VectorCache

        task = self._task(query)
        if task not in self._caches:
            model = self._embedder.model_dump(include={"model", "base_url", "version"}) | {"task": task}
            self._caches[task] = VectorCache(self._workspace.cache, {key: model[key] for key in model if model[key]})
        return self._caches[task]


def unit_length(vectors: "Vectors") -> "Vectors":
    import numpy as np

    unit: Vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
    return unit


def _new(texts: Sequence[str], known: Mapping[str, object]) -> list[str]:
    return sorted(set(texts) - known.keys(), key=lambda text: (len(text), text))
