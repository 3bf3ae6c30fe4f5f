"""The parent's side of a sandboxed pipeline. Nothing that the pipeline says is trusted."""

import base64
import json
import math
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from membench_assets.llm import ModelSettings, Reply, Request
from membench_assets.llm.embedding import Embedder, Embeddings
from membench_assets.sandbox import Process, Sandbox, Stopped
from membench_assets.systems.base import CallFailed, Memory, Recalled, Services
from membench_assets.systems.worker import evolved_messages as messages
from membench_assets.types import Item, Query, Status

_WORKER = Path(__file__).with_name("evolved_worker.py")
_LONGEST_ERROR = 1000


class PipelineFailed(Exception):
    """The pipeline's own fault: it raised, crashed, hung or asked for what it may not have."""


class SandboxedMemory(Memory):
    """The pipeline names a model, and the parent supplies the address and key. So it can reach no other."""

    def __init__(
        self,
        sandbox: Sandbox,
        start: messages.Start,
        services: Services,
        model: ModelSettings | None,
        embedder: Embedder,
        seconds: float,
    ) -> None:
        """`seconds` is what one method may take, its waits for models aside."""
        self.deadline = math.inf  # by `time.monotonic`, for all of its work
        self._sandbox = sandbox
        self._start = start
        self._calls = services.calls
        self._model = model
        self._embedder = embedder
        self._embeddings = Embeddings(embedder, services.workspace, services.calls)
        self._seconds = seconds
        self._process: Process | None = None
        self._unanswered: list[Reply] = []

    def reset(self) -> None:
        """It also starts the process, and starts it again after a crash."""
        if self._process is None:
            self._process = self._sandbox.start(_WORKER)
            try:
                self._order(self._start)
            except BaseException:
                self.close()
                raise
        self._order(messages.Reset())

    def ingest(self, items: Sequence[Item]) -> None:
        self._order(messages.Ingest(list(items)))

    def expect(self, questions: Sequence[Query]) -> None:
        self._order(messages.Expect([(str(question), question.date) for question in questions]))

    def query(self, question: Query, budget: int | None) -> Recalled:
        done = self._order(messages.Recollect(str(question), question.date, budget))
        return done.prompt or done.answer or done.passages

    def close(self) -> None:
        if self._process:
            self._process.close()
            self._process = None

    def _order(self, order: messages.Order) -> messages.Done:
        if self._process is None:
            raise PipelineFailed("the process was stopped earlier in this case")
        try:
            report = self._converse(self._process, order)
        except BaseException as error:
            self.close()
            if isinstance(error, Stopped | msgspec.DecodeError):
                raise PipelineFailed(str(error)[:_LONGEST_ERROR]) from None
            raise
        # A cap or an outage is no fault of the pipeline's, and one that carries on without its reply has no score.
        if self._unanswered:
            raise CallFailed(self._unanswered[0])
        if isinstance(report, messages.Raised):
            raise PipelineFailed(report.error[:_LONGEST_ERROR])
        return report

    def _converse(self, process: Process, order: messages.Order) -> messages.Done | messages.Raised:
        self._unanswered = []
        message, left = msgspec.to_builtins(order), self._seconds
        while True:
            began = time.monotonic()
            process.limits = replace(process.limits, seconds=round(max(min(left, self.deadline - began), 0), 3))
            # Decoding it anew refuses text that is not Unicode, which would fail later, in the parent.
            report: messages.Report = msgspec.json.decode(json.dumps(process.ask(message)), type=messages.Report)
            left -= time.monotonic() - began
            if isinstance(report, messages.Done | messages.Raised):
                return report
            message = self._ask(report) if isinstance(report, messages.Ask) else self._embed(report)

    def _ask(self, ask: messages.Ask) -> Any:
        if self._model is None or ask.model != self._model.model:
            lent = f"may ask only {self._model.model}" if self._model else "is lent no model"
            raise PipelineFailed(f"it asked for the model {ask.model!r:.80}, and {lent}")
        replies = list(self._calls.ask(self._model, map(_request, ask.requests)))
        self._unanswered += [reply for reply in replies if reply.status in (Status.FAILED, Status.NOT_ASKED)]
        # A provider's error can quote an address or a part of a key.
        return msgspec.to_builtins([Reply(reply.status, reply.text, reused=reply.reused) for reply in replies])

    def _embed(self, embed: messages.Embed) -> str:
        if embed.embedder != self._embedder.model:
            raise PipelineFailed(f"it asked for the embedder {embed.embedder!r:.80}, not {self._embedder.model}")
        vectors = (self._embeddings.queries if embed.query else self._embeddings.documents)(embed.texts)
        return base64.b64encode(vectors.astype("float32").tobytes()).decode()


def _request(asking: messages.Asking) -> Request:
    readable = None if asking.unreadable is None else lambda text: text != asking.unreadable
    return Request(asking.messages, asking.json, asking.schema, asking.trial, asking.max_tokens, readable=readable)
