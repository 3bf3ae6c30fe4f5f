"""The one door to every model."""

import threading
import uuid
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from functools import cache, partial
from typing import TYPE_CHECKING, Any, Self

from membench_assets.config import Workspace
from membench_assets.llm.cache import Cache, call_for
from membench_assets.llm.database import Database
from membench_assets.llm.limits import RateLimits
from membench_assets.llm.messages import Reply, Request
from membench_assets.llm.outcomes import reply_to, unsent
from membench_assets.llm.providers.base import Call
from membench_assets.llm.settings import ModelSettings
from membench_assets.llm.spending import Cap, Estimate, estimate_calls, with_reply
from membench_assets.llm.stopping import raise_if_interrupted
from membench_assets.llm.windows import window
from membench_assets.types import Status, Usage

if TYPE_CHECKING:
    from membench_assets.llm.dispatcher import Dispatcher
    from membench_assets.llm.sender import Sender


class ModelClient:
    """Asks models through the project's cache. Threads may share one.

    `overwrite` passes over what was cached before. Give it a run's id, and all the `ModelClient` of that run
    ask each prompt once between them; `True` does so for this object alone.
    """

    def __init__(self, workspace: Workspace, *, cap: Cap | None = None, overwrite: bool | str = False) -> None:
        self.spent = Usage("total")
        self._database = Database(workspace.cache)
        self._cache = Cache(self._database, uuid.uuid4().hex if overwrite is True else overwrite or None)
        self._limits = RateLimits(self._database, cap)
        self._lock = threading.Lock()
        self._dispatcher: Dispatcher | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._dispatcher:
            self._dispatcher.close()
            self._dispatcher = None
        self._database.close()

    def ask(self, model: ModelSettings, requests: Iterable[Request]) -> Iterator[Reply]:
        """A reply for each request, in order. Requests are read only as fast as they can be sent."""
        for reply in self._ask_in_batches(model, requests) if model.batch else self._ask_now(model, requests):
            with self._lock:
                self.spent = with_reply(self.spent, reply)
            yield reply

    def ask_one(self, model: ModelSettings, request: Request) -> Reply:
        [reply] = self.ask(model, [request])
        return reply

    def estimate(self, model: ModelSettings, requests: Iterable[Request]) -> Estimate:
        """What `ask` would take. Calls no model."""
        total, seen = Estimate(), set()
        stored = self._database.exists  # a plan creates no file
        ratio = self._cache.token_ratio(model) if stored else 1.0
        room = cache(partial(window, model))
        for request in requests:
            call = call_for(model, request)
            if call.key in seen or (stored and self._cache.get(call.key, request)):
                total += Estimate(cached=1)
                continue
            fits = room(call.max_tokens)
            tokens = fits.count(call.messages) if fits else call.tokens
            if fits is None or tokens <= fits.limit:
                seen.add(call.key)
                total += estimate_calls(model, 1, round(ratio * tokens), call.max_tokens)
        return total

    def _ask_now(self, model: ModelSettings, requests: Iterable[Request]) -> Iterator[Reply]:
        # Only unfinished calls are bounded, so one slow call does not stop those behind it from being sent.
        queue: deque[Reply | Future[Reply]] = deque()
        unfinished: set[Future[Reply]] = set()
        sender = None
        try:
            for request in requests:
                call = call_for(model, request)
                if known := self._without_call(model, call, request):
                    queue.append(known)
                else:
                    _ = call.tokens  # counted now, so that no reply waits for it on the event loop
                    dispatcher = self._dispatch()
                    sender = sender or dispatcher.sender(model)
                    future = dispatcher.run(_reply(dispatcher, sender, call, request))
                    queue.append(future)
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

    def _ask_in_batches(self, model: ModelSettings, requests: Iterable[Request]) -> Iterator[Reply]:
        pairs = [(call_for(model, request), request) for request in requests]
        known = [self._without_call(model, call, request) for call, request in pairs]
        wanted = [pair for pair, reply in zip(pairs, known, strict=True) if reply is None]
        futures = self._dispatch().submit(model, wanted) if wanted else []
        unfinished = set(futures)
        try:
            while unfinished:
                unfinished = self._wait(unfinished)
        finally:
            for future in unfinished:
                future.cancel()
        outcomes = {key: outcome for future in futures for key, outcome in future.result().items()}
        for (call, request), reply in zip(pairs, known, strict=True):
            if reply is None:
                reply = reply_to(request, model, *outcomes[call.key])
                outcomes[call.key] = outcomes[call.key]._replace(reused=True)
            yield reply

    def _without_call(self, model: ModelSettings, call: Call, request: Request) -> Reply | None:
        raise_if_interrupted()
        stored = self._cache.get(call.key, request)
        # A local model's own window is not in question for a reply that it has given, and is slow to look up.
        if model.max_context or not stored:
            fits = window(model, call.max_tokens)
            if fits and (tokens := fits.count(call.messages)) > fits.limit:
                return unsent(
                    Status.OVER_WINDOW, f"the prompt has {tokens:,} tokens, and there is room for {fits.limit:,}"
                )
        return reply_to(request, model, stored, reused=True) if stored else None

    def _dispatch(self) -> "Dispatcher":
        from membench_assets.llm.dispatcher import Dispatcher

        with self._lock:
            if self._dispatcher is None:
                self._dispatcher = Dispatcher(self._database, self._cache, self._limits)
            return self._dispatcher

    def _wait(self, futures: set[Future[Any]]) -> set[Future[Any]]:
        """Those still unfinished after a short wait. An error in any of them is raised at once, out of turn."""
        done, unfinished = wait(futures, timeout=0.1, return_when=FIRST_COMPLETED)
        raise_if_interrupted()
        for future in done:
            future.result()
        return unfinished


async def _reply(dispatcher: "Dispatcher", sender: "Sender", call: Call, request: Request) -> Reply:
    return reply_to(request, sender.provider.model, *await dispatcher.send(sender, call, request))


def _finished(queue: deque[Reply | Future[Reply]]) -> Iterator[Reply]:
    while queue and (isinstance(queue[0], Reply) or queue[0].done()):
        head = queue.popleft()
        yield head if isinstance(head, Reply) else head.result()
