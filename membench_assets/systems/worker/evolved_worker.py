"""Runs inside the sandbox: runs one pipeline, and passes its model and embedding calls to the parent."""

import base64
import inspect
import pickle
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partialmethod
from pathlib import Path
from types import NoneType
from typing import Any, cast, get_args

import msgspec
from msgspec.structs import replace

from membench_assets.config import Workspace
from membench_assets.errors import MembenchError
from membench_assets.llm import ModelClient, ModelSettings, Reply, Request
from membench_assets.llm.embedding import Embeddings
from membench_assets.systems.base import Services, System
from membench_assets.systems.worker import evolved_messages as messages
from membench_assets.systems.worker.plugin import Plugin
from membench_assets.systems.worker.recall_parser import to_builtin
from membench_assets.systems.worker.user_code import UserCode
from membench_assets.types import OwnAnswer, Prompt, Status

_MODULE = "evolved_pipeline"


class _ParentClient:
    """Stands in for `ModelClient`: sends each request to the parent process."""

    def __init__(self, receive: Callable[[], Any], send: Callable[[Any], None]) -> None:
        self._receive, self._send = receive, send
        self._lock = threading.Lock()

    def request(self, message: messages.Ask | messages.Embed) -> Any:
        with self._lock:
            self._send(msgspec.to_builtins(message, enc_hook=to_builtin))
            return self._receive()

    def ask(self, model: ModelSettings, requests: Iterable[Request]) -> Iterator[Reply]:
        requests = list(requests)
        replies = self._ask(model, [(request, None) for request in requests])
        stale = [n for n, reply in enumerate(replies) if reply.reused and reply.status is Status.UNREADABLE]
        for n, reply in zip(stale, self._ask(model, [(requests[n], replies[n].text) for n in stale]), strict=True):
            replies[n] = reply
        return iter(replies)

    def ask_one(self, model: ModelSettings, request: Request) -> Reply:
        return next(self.ask(model, [request]))

    def _ask(self, model: ModelSettings, pairs: Sequence[tuple[Request, str | None]]) -> list[Reply]:
        if not pairs:
            return []
        requests = [
            messages.ModelRequest(
                one.messages, one.json, dict(one.schema or {}) or None, one.trial, one.max_tokens, text
            )
            for one, text in pairs
        ]
        replies = msgspec.convert(self.request(messages.Ask(model.model, requests)), list[Reply])
        return [
            replace(reply, status=Status.UNREADABLE, raw=reply.text)
            if reply.status is Status.OK and request.readable and not request.readable(reply.text)
            else reply
            for (request, _), reply in zip(pairs, replies, strict=True)
        ]


def _embed(embeddings: Embeddings, texts: Sequence[str], *, query: bool) -> Any:
    import numpy as np

    if not texts:
        return np.empty((0, 0), np.float32)
    parent = cast(_ParentClient, embeddings._calls)
    packed = parent.request(messages.Embed(embeddings._embedder.model, [str(text) for text in texts], query))
    return np.frombuffer(base64.b64decode(packed), np.float32).reshape(len(texts), -1).copy()


class _PipelineRunner:
    def __init__(self, parent: _ParentClient) -> None:
        self._services = Services(Workspace(Path.cwd()), cast(ModelClient, parent))
        self._code: UserCode | None = None

    def call(self, method: str, arguments: tuple[Any, ...]) -> messages.Done:
        """Run `start`, or else a method of the pipeline's memory."""
        if method == "start":
            self._system = self._load(*arguments)
            self._memory = self._system.open(self._services)
            return messages.Done()
        result = getattr(self._memory, method)(*arguments)
        if method != "query":
            return messages.Done()
        if isinstance(result, Prompt):
            return messages.Done(prompt=result)
        if isinstance(result, OwnAnswer):
            return messages.Done(answer=result)
        return messages.Done(list(result)[: self._system.recall.passage_limit])

    def explain(self, error: BaseException) -> str:
        message = str(error) if isinstance(error, MembenchError) or not self._code else self._code.explain(error)
        return message.replace(f"{Path.cwd()}/", "")

    def _load(self, start: messages.Start) -> System:
        for name, text in {**start.modules, f"{_MODULE}.py": start.source}.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text, encoding="utf-8")
        self._code = UserCode(_MODULE, Path.cwd())
        found: Any = getattr(self._code.load(), messages.CLASS, None)
        if not callable(found):
            raise MembenchError(f"The file defines no class named `{messages.CLASS}`.")
        settings = {**start.settings, "kind": f"{_MODULE}:{messages.CLASS}"}
        if inspect.isclass(found) and issubclass(found, System):
            fields = cast(Any, found.model_fields["ingest"].annotation).model_fields
            models = {key: name for key, name in start.models.items() if key in fields}
            models = {key: name for key, name in models.items() if name or NoneType in get_args(fields[key].annotation)}
        else:
            parameters = inspect.signature(found).parameters
            models = {key: name for key, name in start.models.items() if name and key in parameters}
            found = Plugin
        return cast(System, found.model_validate({**settings, "ingest": settings["ingest"] | models}))


def serve(receive: Callable[[], Any], send: Callable[[Any], None]) -> None:
    # Systems make their own `Embeddings`, so the class's own methods must send to the parent.
    Embeddings.documents = partialmethod(_embed, query=False)  # type: ignore[assignment]
    Embeddings.queries = partialmethod(_embed, query=True)  # type: ignore[assignment]
    runner = _PipelineRunner(_ParentClient(receive, send))
    while True:
        method, arguments = pickle.loads(base64.b64decode(receive()))
        try:
            result = msgspec.to_builtins(runner.call(method, arguments), enc_hook=to_builtin)
        except Exception as error:
            result = msgspec.to_builtins(messages.Raised(runner.explain(error)))
        send(result)
