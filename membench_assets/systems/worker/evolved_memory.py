"""The parent's side of a sandboxed pipeline. Nothing that the pipeline says is trusted."""

import base64
import json
import math
import pickle
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from membench_assets.llm import ModelSettings, Reply, Request
from membench_assets.llm.embedding import Embedder
from membench_assets.sandbox import Process, Sandbox, Stopped
from membench_assets.systems.base import UNANSWERED, CallFailed, Memory, Recalled, Services
from membench_assets.systems.worker import evolved_messages as messages
from membench_assets.types import Item, Query

_WORKER = Path(__file__).with_name("evolved_worker.py")
_LONGEST_ERROR = 1000


class PipelineFailed(Exception):
    """The pipeline's own fault: it raised, crashed, hung or asked for what it may not have."""


class SandboxedMemory(Memory):
    """A pipeline in another process. It only names a model: the address and the key stay in this one."""

    def __init__(
        self,
        sandbox: Sandbox,
        start: messages.Start,
        services: Services,
        model: ModelSettings | None,
        embedder: Embedder,
        seconds: float,
    ) -> None:
        """`seconds` limits each call of a method, not counting waits for models."""
        self.deadline = math.inf  # by `time.monotonic`, for all of its work
        self._sandbox = sandbox
        self._start = start
        self._calls = services.calls
        self._model = model
        self._embedder = embedder
        self._embeddings = services.embeddings(embedder)
        self._seconds = seconds
        self._process: Process | None = None
        self._unanswered: list[Reply] = []

    def reset(self) -> None:
        """Also starts the process, the first time and after a crash."""
        if self._process is None:
            self._process = self._sandbox.start(_WORKER)
            try:
                self._call("start", self._start)
            except BaseException:
                self.close()
                raise
        self._call("reset")

    def ingest(self, items: Sequence[Item]) -> None:
        self._call("ingest", list(items))

    def expect(self, questions: Sequence[Query]) -> None:
        self._call("expect", list(questions))

    def query(self, question: Query, budget: int | None) -> Recalled:
        done = self._call("query", question, budget)
        return done.prompt or done.answer or done.passages

    def close(self) -> None:
        if self._process:
            self._process.close()
            self._process = None

    def _call(self, method: str, *arguments: object) -> messages.Done:
        if self._process is None:
            raise PipelineFailed("the process was stopped earlier in this case")
        try:
            result = self._exchange(self._process, base64.b64encode(pickle.dumps((method, arguments))).decode())
        except BaseException as error:
            self.close()
            if isinstance(error, Stopped | msgspec.DecodeError):
                raise PipelineFailed(str(error)[:_LONGEST_ERROR]) from None
            raise
        # A cap or an outage fails the call even if the pipeline caught the error, and is not the pipeline's fault.
        if self._unanswered:
            raise CallFailed(self._unanswered[0])
        if isinstance(result, messages.Raised):
            raise PipelineFailed(result.error[:_LONGEST_ERROR])
        return result

    def _exchange(self, process: Process, message: Any) -> messages.Done | messages.Raised:
        """Send a call, and serve the pipeline's model and embedding requests until it returns or raises."""
        self._unanswered = []
        left = self._seconds
        while True:
            began = time.monotonic()
            process.limits = replace(process.limits, seconds=round(max(min(left, self.deadline - began), 0), 3))
            # Decoding it again rejects text that is not Unicode, which would fail later, in the parent.
            sent: messages.Sent = msgspec.json.decode(json.dumps(process.ask(message)), type=messages.Sent)
            left -= time.monotonic() - began
            if isinstance(sent, messages.Done | messages.Raised):
                return sent
            message = self._ask(sent) if isinstance(sent, messages.Ask) else self._embed(sent)

    def _ask(self, ask: messages.Ask) -> Any:
        if self._model is None or ask.model != self._model.model:
            allowed = f"may ask only {self._model.model}" if self._model else "is lent no model"
            raise PipelineFailed(f"it asked for the model {ask.model!r:.80}, and {allowed}")
        replies = list(self._calls.ask(self._model, map(_request, ask.requests)))
        self._unanswered += [reply for reply in replies if reply.status in UNANSWERED]
        # A provider's error can quote an address or a part of a key.
        return msgspec.to_builtins([Reply(reply.status, reply.text, reused=reply.reused) for reply in replies])

    def _embed(self, embed: messages.Embed) -> str:
        if embed.embedder != self._embedder.model:
            raise PipelineFailed(f"it asked for the embedder {embed.embedder!r:.80}, not {self._embedder.model}")
        vectors = (self._embeddings.queries if embed.query else self._embeddings.documents)(embed.texts)
        return base64.b64encode(vectors.astype("float32").tobytes()).decode()


def _request(sent: messages.ModelRequest) -> Request:
    readable = None if sent.unreadable is None else lambda text: text != sent.unreadable
    return Request(sent.messages, sent.json, sent.schema, sent.trial, sent.max_tokens, readable=readable)
