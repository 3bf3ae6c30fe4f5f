"""An event loop on a thread of its own, so that plain code can have many calls under way and can abandon them."""

import asyncio
import contextlib
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

from membench_assets.errors import MembenchError
from membench_assets.llm.batches import BatchSender, groups
from membench_assets.llm.cache import Cache
from membench_assets.llm.limits import LEASE_SECONDS, RateLimits
from membench_assets.llm.messages import Reply
from membench_assets.llm.outcomes import CallOutcome, reply_to
from membench_assets.llm.providers import provider_class
from membench_assets.llm.providers.base import BatchProvider, Call
from membench_assets.llm.sender import Sender
from membench_assets.llm.settings import ModelSettings

T = TypeVar("T")


class Dispatcher:
    def __init__(self, cache: Cache, limits: RateLimits) -> None:
        self._cache = cache
        self._limits = limits
        self._senders: dict[str, Sender] = {}
        self._under_way: dict[str, asyncio.Future[CallOutcome]] = {}
        self._lock = threading.Lock()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="model calls", daemon=True)
        self._thread.start()
        self.run(self._keep_leases())

    def sender(self, model: ModelSettings) -> Sender:
        """The model's sender. It is created on the caller's thread, so that importing an SDK holds up no call."""
        with self._lock:
            name = model.model_dump_json(include=set(ModelSettings.model_fields))
            if name not in self._senders:
                self._senders[name] = Sender(provider_class(model)(model), self._cache, self._limits)
            return self._senders[name]

    def run(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    async def send(self, sender: Sender, call: Call) -> Reply:
        """Identical calls share one request, and its outcome even when that is a failure."""
        while earlier := self._under_way.get(call.key):
            await asyncio.wait([earlier])
            if not earlier.cancelled():
                return reply_to(call, sender.provider.model, earlier.result().completion, reused=True)
        shared: asyncio.Future[CallOutcome] = self._loop.create_future()
        self._under_way[call.key] = shared
        try:
            shared.set_result(await sender.send(call))
        finally:
            del self._under_way[call.key]
            shared.cancel()
        return reply_to(call, sender.provider.model, *shared.result())

    def submit(self, model: ModelSettings, calls: list[Call]) -> list[Future[dict[str, CallOutcome]]]:
        """Send the calls in as few batches as the provider's limits allow, all at once."""
        provider = self.sender(model).provider
        assert isinstance(provider, BatchProvider)  # the settings allow `batch` for no other
        senders = (BatchSender(provider, group, self._cache, self._limits) for group in groups(provider, calls))
        return [self.run(sender.send()) for sender in senders]

    def close(self) -> None:
        self.run(self._shut_down()).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _keep_leases(self) -> None:
        while True:
            await asyncio.sleep(LEASE_SECONDS / 8)
            with contextlib.suppress(MembenchError):  # the calls themselves report a database that is gone
                self._limits.renew()

    async def _shut_down(self) -> None:
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        for sender in self._senders.values():
            await sender.provider.close()
        await self._loop.shutdown_asyncgens()
