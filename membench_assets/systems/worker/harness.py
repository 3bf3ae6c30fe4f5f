"""What a user's class gets when its constructor has an argument named `harness`."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from pydantic import TypeAdapter

from membench_assets.config import blaming
from membench_assets.errors import MembenchError
from membench_assets.llm import Message, Request
from membench_assets.llm.embedding import MINILM, Embedder, Embeddings
from membench_assets.systems.base import UNANSWERED, CallFailed, Services
from membench_assets.systems.model_memories.asking import Model, text_of
from membench_assets.tokens import count_tokens

if TYPE_CHECKING:
    from membench_assets.store.vectors import Vectors

Choice = str | Mapping[str, Any]  # a name, or settings as the config writes them


class Harness:
    """Model calls and embeddings that are cached, limited and counted like membench's own."""

    count_tokens = staticmethod(count_tokens)

    def __init__(self, services: Services) -> None:
        self._services = services
        self._embeddings: dict[Embedder, Embeddings] = {}
        self._failures: dict[object, Exception] = {}  # by request, so that a class may try one again

    def ask(self, model: Choice, prompt: str, *, json: bool = False) -> str:
        return self.ask_all(model, [prompt], json=json)[0]

    def ask_all(self, model: Choice, prompts: Iterable[str], *, json: bool = False) -> list[str]:
        """Ask concurrently. Replies come in the order of the prompts."""
        with self._noting_errors():
            settings, prompts = _settings(Model, model), _listed(prompts)
            requests = (Request((Message("user", prompt),), json=json) for prompt in prompts)
            replies = list(self._services.calls.ask(settings, requests))
        for prompt, reply in zip(prompts, replies, strict=True):
            self._failures.pop((settings.model, prompt), None)
            if reply.status in UNANSWERED:
                self._failures[settings.model, prompt] = CallFailed(reply)
        return [text_of(reply) for reply in replies]

    def embed(self, texts: Iterable[str], embedder: Choice = MINILM.model, *, query: bool = False) -> "Vectors":
        """A unit vector for each text, as the rows of a NumPy array. `query` picks the embedder's query prefix."""
        with self._noting_errors():
            settings = _settings(Embedder, embedder)
            if settings not in self._embeddings:
                self._embeddings[settings] = self._services.embeddings(settings)
            embeddings = self._embeddings[settings]
            return (embeddings.queries if query else embeddings.documents)(_listed(texts))

    @contextmanager
    def watch(self) -> Iterator[None]:
        """For membench, around a call of the class: raise an outage or a cap even if the class caught it."""
        try:
            yield
        finally:
            failures, self._failures = list(self._failures.values()), {}
            if failures:  # one that ends the step comes first
                raise min(failures, key=lambda error: isinstance(error, CallFailed))

    @contextmanager
    def _noting_errors(self) -> Iterator[None]:
        try:
            yield
        except MembenchError as error:
            self._failures[error] = error
            raise


def _listed(texts: Iterable[str]) -> list[str]:
    if isinstance(texts, str):
        raise MembenchError(f"`harness` expected a list of texts, not the one string {texts!r:.60}.")
    return [str(text) for text in texts]


def _settings(shape: Any, written: Choice) -> Any:
    with blaming("The settings given to `harness`"):
        return TypeAdapter(shape).validate_python(written)
