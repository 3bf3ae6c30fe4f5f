"""The client through which every model is called."""

import copy
import dataclasses
import threading
import uuid
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_EXCEPTION, Future, wait
from contextlib import contextmanager, suppress
from functools import cache, partial
from typing import TYPE_CHECKING, Any, Self

from membench_assets.config import Workspace
from membench_assets.errors import MembenchError, RunStopped
from membench_assets.llm.cache import Cache, call_for
from membench_assets.llm.database import Database
from membench_assets.llm.limits import RateLimits
from membench_assets.llm.messages import Reply, Request
from membench_assets.llm.outcomes import reply_to, unsent
from membench_assets.llm.providers.base import Call
from membench_assets.llm.settings import ModelSettings
from membench_assets.llm.spending import Cap, Estimate, dollars, estimate_calls, with_reply
from membench_assets.llm.stopping import raise_if_interrupted
from membench_assets.llm.windows import window
from membench_assets.types import Status, Usage

if TYPE_CHECKING:
    from membench_assets.llm.dispatcher import Dispatcher
    from membench_assets.llm.sender import Sender

_TRIALS_OF_A_REPEAT = 1 << 40  # more than a request may name
_ROUNDS_AHEAD = 8  # calls that may wait ahead of their step, in multiples of the model's concurrency


class ModelClient:
    """Asks models through the project's cache. Threads may share one.

    `overwrite` ignores replies that were cached before. Given a run's id, all the clients of that run ask each
    prompt once between them; `True` does so for this client alone. Each `repeat` has its own replies in the cache.
    """

    def __init__(
        self, workspace: Workspace, *, cap: Cap | None = None, overwrite: bool | str = False, repeat: int = 1
    ) -> None:
        self._first_trial = (repeat - 1) * _TRIALS_OF_A_REPEAT
        self.spent = Usage("total")
        self._database = Database(workspace.cache)
        self.overwrite = uuid.uuid4().hex if overwrite is True else overwrite or None  # the run's id
        self._cache = Cache(self._database, self.overwrite)
        self._limits = RateLimits(self._database, cap)
        self._lock = threading.Lock()
        self._dispatcher: Dispatcher | None = None
        self._failed = 0
        self._ahead: dict[str, Future[Reply]] = {}  # by key
        self._waiting_ahead: set[Future[Reply]] = set()
        self._down_ahead = False
        self._whole = self  # the client that this one is a branch of
        self._stopped = threading.Event()
        self.vectors = self.cached_vectors = 0  # that `Embeddings` were asked for, and that they had already
        self.foreseen: set[str] | None = None  # the keys of calls, and the texts to embed; see `foreseeing`

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def branch(self, stopped: threading.Event) -> Self:
        """A client for one of several threads. Its `spent` is its own, and adds to this one's. It needs no closing."""
        branch = copy.copy(self)
        branch.spent, branch._stopped = Usage("total"), stopped
        return branch

    def raise_if_stopped(self) -> None:
        """For work that waits: raise after Ctrl-C, or once the work that a branch is part of has failed."""
        raise_if_interrupted()
        if self._stopped.is_set():
            raise RunStopped("Stopped, as the work beside it was.")

    def close(self) -> None:
        if self._dispatcher:
            self._dispatcher.close()
            self._dispatcher = None
        self._database.close()

    def ask(self, model: ModelSettings, requests: Iterable[Request]) -> Iterator[Reply]:
        """A reply for each request, in order. Requests are read only as fast as they can be sent."""
        calls = (self._call(model, request) for request in requests)
        for reply in self._ask_in_batches(model, list(calls)) if model.batch else self._ask_now(model, calls):
            with self._lock:
                for client in {self, self._whole}:
                    client.spent = with_reply(client.spent, reply)
                    client._failed += reply.status is not Status.OK
            yield reply

    def ask_ahead(self, model: ModelSettings, requests: Iterable[Request]) -> None:
        """Start calls that `ask` will be given later, if there is room. It counts them, and raises their errors."""
        ended = {future for future in self._waiting_ahead if future.done()}
        self._waiting_ahead -= ended
        self._down_ahead = self._down_ahead or any(map(_met_an_outage, ended))
        if model.batch or self._down_ahead or len(self._waiting_ahead) >= _ROUNDS_AHEAD * model.concurrency:
            return
        with suppress(MembenchError):
            for call in (self._call(model, request) for request in requests):
                if call.key not in self._ahead and not self._without_call(model, call):
                    self._ahead[call.key] = future = self._start(self._dispatch().sender(model), call)
                    self._waiting_ahead.add(future)

    def progress(self) -> str:
        """Its replies so far, for a line of progress. Empty if it has had none."""
        spent = self.spent
        if not (spent.calls or spent.reused or self._failed):
            return ""
        cost = dollars(spent.cost, estimated_price=spent.estimated_price)
        return f"{spent.reused:,} cached, {self._failed:,} failed, cost {cost}"

    def ask_one(self, model: ModelSettings, request: Request) -> Reply:
        [reply] = self.ask(model, [request])
        return reply

    def stored(self, model: ModelSettings, request: Request) -> Reply | None:
        """The reply that `ask` would take from the cache. Calls no model, and counts nothing."""
        call = self._call(model, request)
        completion = self._cache.get(call) if self._database.exists else None
        return reply_to(call, model, completion, reused=True) if completion else None

    @contextmanager
    def foreseeing(self) -> Iterator[None]:
        """Within it, what one estimate has counted is cached for the next."""
        self.foreseen = set()
        try:
            yield
        finally:
            self.foreseen = None

    def estimate(self, model: ModelSettings, requests: Iterable[Request]) -> Estimate:
        """The calls, tokens and cost that `ask` would take. Calls no model."""
        total, seen = Estimate(), set() if self.foreseen is None else self.foreseen
        stored = self._database.exists  # a plan creates no file
        ratio = self._cache.token_ratio(model) if stored else 1.0
        room = cache(partial(window, model))
        for request in requests:
            call = self._call(model, request)
            if call.key in seen or (stored and self._cache.get(call)):
                total += Estimate(cached=1)
                continue
            fits = room(call.max_tokens)
            tokens = fits.count(call.messages) if fits else call.tokens
            if fits is None or tokens <= fits.limit:
                seen.add(call.key)
                total += estimate_calls(model, 1, round(ratio * tokens), call.max_tokens)
        return total

    def _call(self, model: ModelSettings, request: Request) -> Call:
        if self._first_trial:
            request = dataclasses.replace(request, trial=self._first_trial + request.trial)
        return call_for(model, request)

    def _ask_now(self, model: ModelSettings, calls: Iterable[Call]) -> Iterator[Reply]:
        # Only unfinished calls are bounded, so one slow call does not stop those behind it from being sent.
        queue: deque[Reply | Future[Reply]] = deque()
        unfinished: set[Future[Reply]] = set()
        sender = None
        try:
            for call in calls:
                future = self._ahead.pop(call.key, None)
                future = None if future and _met_an_outage(future) else future  # the server may be back by now
                if not future and (known := self._without_call(model, call)):
                    queue.append(known)
                else:
                    sender = sender or self._dispatch().sender(model)
                    queue.append(future := future or self._start(sender, call))
                    unfinished.add(future)
                    while len(unfinished) >= 2 * (sender.provider.GATHERS or model.concurrency):
                        unfinished = self._wait(unfinished)
                yield from _finished(queue)
            while queue:
                unfinished = self._wait(unfinished)
                yield from _finished(queue)
        finally:
            for future in unfinished:
                future.cancel()

    def _ask_in_batches(self, model: ModelSettings, calls: list[Call]) -> Iterator[Reply]:
        known = [self._without_call(model, call) for call in calls]
        wanted = [call for call, reply in zip(calls, known, strict=True) if reply is None]
        futures = self._dispatch().submit(model, wanted) if wanted else []
        unfinished = set(futures)
        try:
            while unfinished:
                unfinished = self._wait(unfinished)
        finally:
            for future in unfinished:
                future.cancel()
        outcomes = {key: outcome for future in futures for key, outcome in future.result().items()}
        for call, reply in zip(calls, known, strict=True):
            if reply is None:
                reply = reply_to(call, model, *outcomes[call.key])
                outcomes[call.key] = outcomes[call.key]._replace(reused=True)
            yield reply

    def _without_call(self, model: ModelSettings, call: Call) -> Reply | None:
        self.raise_if_stopped()
        stored = self._cache.get(call)
        # A cached reply shows that the prompt fitted a local model's own window, which is slow to look up.
        if model.max_context or not stored:
            fits = window(model, call.max_tokens)
            if fits and (tokens := fits.count(call.messages)) > fits.limit:
                return unsent(
                    Status.OVER_WINDOW, f"the prompt has {tokens:,} tokens, and there is room for {fits.limit:,}"
                )
        if stored is None:
            return None
        self._cache.recent.note(model, call, stored)  # so that a resumed run knows what an unbroken one would
        return reply_to(call, model, stored, reused=True)

    def _start(self, sender: "Sender", call: Call) -> Future[Reply]:
        _ = call.tokens  # counted now, so that no reply waits for it on the event loop
        dispatcher = self._dispatch()
        return dispatcher.run(dispatcher.send(sender, call))

    def _dispatch(self) -> "Dispatcher":
        from membench_assets.llm.dispatcher import Dispatcher

        with self._lock:
            if self._whole._dispatcher is None:
                self._whole._dispatcher = Dispatcher(self._cache, self._limits)
            return self._whole._dispatcher

    def _wait(self, futures: set[Future[Any]]) -> set[Future[Any]]:
        """Wait briefly, and return the unfinished futures. An error in any future is raised at once."""
        # Waking at every reply would take the interpreter from the calls as often, and more are queued than can start.
        done, unfinished = wait(futures, timeout=0.05, return_when=FIRST_EXCEPTION)
        self.raise_if_stopped()
        for future in done:
            future.result()
        return unfinished


def _met_an_outage(future: Future[Reply]) -> bool:
    return future.done() and not future.exception() and future.result().status is Status.FAILED


def _finished(queue: deque[Reply | Future[Reply]]) -> Iterator[Reply]:
    while queue and (isinstance(queue[0], Reply) or queue[0].done()):
        head = queue.popleft()
        yield head if isinstance(head, Reply) else head.result()
