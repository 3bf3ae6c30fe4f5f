"""Takes one model's calls from the queue to the cache: limits, attempts and retries. Runs on the event loop."""

import asyncio
import dataclasses
import time

from msgspec.structs import replace

from membench_assets.errors import MembenchError
from membench_assets.llm import retries
from membench_assets.llm.cache import Cache
from membench_assets.llm.cleaning import thinks
from membench_assets.llm.database import Database
from membench_assets.llm.faults import Cause, Fault
from membench_assets.llm.limits import Limits, Turn
from membench_assets.llm.messages import Request
from membench_assets.llm.outcomes import NOT_ASKED, checked, failure
from membench_assets.llm.providers.base import Call, Completion, Provider
from membench_assets.llm.spending import estimate_blind
from membench_assets.progress import say
from membench_assets.types import Status

Outcome = tuple[Completion, bool]  # and whether another call paid for it

THINKING_ROOM = 8192  # added to a task's limit for a model that thinks within it

_POLL_SECONDS = 0.02
_OUTAGE = 8  # after this many calls in a row have used up their retries, the rest get one attempt each


class Sender:
    def __init__(self, provider: Provider, database: Database, cache: Cache, limits: Limits) -> None:
        self.provider = provider
        self._model = provider.model
        self._database = database
        self._cache = cache
        self._limits = limits
        self._slots = asyncio.Semaphore(provider.GATHERS or self._model.concurrency)
        self._queue = asyncio.Lock()  # only the call at its head asks the database for a turn
        self._warming: dict[int, asyncio.Event] = {}
        self._takes_temperature = True
        self._thinks = False
        self._given_up = 0

    async def send(self, call: Call, request: Request) -> Outcome:
        """The first call with a shared prefix goes alone, so that the rest find it in the provider's cache."""
        if not (call.shared_chars and self.provider.caches(call)):
            return await self._send(call, request)
        prefix = hash((call.system, call.turns[0].content[: call.shared_chars]))
        if prefix in self._warming:
            await self._warming[prefix].wait()
        warmed = self._warming.setdefault(prefix, asyncio.Event())
        try:
            return await self._send(call, request)
        finally:
            warmed.set()

    async def _send(self, asked: Call, request: Request) -> Outcome:
        retried, first = 0, True
        earlier: Completion | None = None
        while True:
            try:
                async with self._slots:
                    call = self._adapted(asked)
                    if (settled := await self._turn(call, request, first)) is not None:
                        return settled, settled is not NOT_ASKED
                    first = False
                    completion, again = await self._attempt(call, asked, request, earlier)
                if not again:
                    return completion, False
                earlier = completion
            except Fault as fault:
                retries.raise_if_fatal(self._model, fault)
                if fault.cause is Cause.TEMPERATURE and call.temperature is not None:
                    self._drop_temperature(fault)
                    continue
                down = fault.cause is Cause.PASSING and self._given_up >= _OUTAGE
                delay = retries.delay(fault, retried, 0 if down else self._model.retries)
                if delay is None:
                    self._given_up += fault.cause is Cause.PASSING
                    completion = failure(fault)
                    self._cache.put(call.key, completion, request)
                    return completion, False
                if fault.cause is Cause.RATE:
                    with self._database.transaction():
                        self._limits.pause(self._model.endpoint, delay)
                retried += 1
                await asyncio.sleep(delay)

    async def _turn(self, call: Call, request: Request, first: bool) -> Completion | None:
        """Wait until the call may start, or return what makes it needless: a twin's reply, or the cap."""
        most = most_cost(self._limits, self.provider, call)
        concurrency = None if self.provider.GATHERS else self._model.concurrency
        while True:
            async with self._queue:
                while True:
                    with self._database.transaction():
                        if stored := self._cache.get(call.key, request):
                            return stored
                        turn = self._limits.start(self._model, call, most, concurrency, first)
                    if turn is not Turn.WAIT:
                        break
                    await asyncio.sleep(_POLL_SECONDS)
            if turn is not Turn.TWIN:
                return NOT_ASKED if turn is Turn.CAPPED else None
            await asyncio.sleep(5 * _POLL_SECONDS)

    async def _attempt(
        self, call: Call, asked: Call, request: Request, earlier: Completion | None
    ) -> tuple[Completion, bool]:
        """One request, and whether to make it again with room to think."""
        started = time.perf_counter()
        try:
            completion = await self.provider.complete(call)
        except BaseException:
            with self._database.transaction():
                self._limits.end(call, 0.0)
            raise
        self._given_up = 0
        refused = call.temperature != asked.temperature or completion.temperature == "unsupported"
        completion = replace(
            completion,
            seconds=completion.seconds or round(time.perf_counter() - started, 6),
            temperature="unsupported" if refused else call.temperature,
        )
        completion = checked(self._model, call, completion)
        again = (
            completion.status is Status.CUT_OFF
            and (completion.thought or thinks(completion.text))
            and self._model.max_tokens is None
            and call.max_tokens == asked.max_tokens is not None
            and not self.provider.GATHERS
        )
        self._thinks |= again
        cost = most_cost(self._limits, self.provider, call) if completion.cost is None else completion.cost
        if earlier and earlier.cost and completion.cost is not None:
            completion = replace(completion, cost=completion.cost + earlier.cost)
        with self._database.transaction():
            self._limits.end(call, cost)
            if not again:
                self._cache.put(call.key, completion, request)
        return completion, again

    def _adapted(self, call: Call) -> Call:
        """With what the model's earlier replies have shown about it."""
        if not self._takes_temperature:
            call = dataclasses.replace(call, temperature=None)
        if self._thinks and call.max_tokens:
            call = dataclasses.replace(call, max_tokens=call.max_tokens + THINKING_ROOM)
        return call

    def _drop_temperature(self, fault: Fault) -> None:
        name = self._model.model
        if self._model.temperature:
            raise MembenchError(f"{name} does not take this `temperature`. Set it to null. {fault}") from None
        if self._takes_temperature:
            say(f"  {name} takes no temperature, so its replies may vary. Its usage rows say `unsupported`.")
        self._takes_temperature = False


def most_cost(limits: Limits, provider: Provider, call: Call) -> float:
    """What a cap on cost sets aside for a call until its real cost is known."""
    cap, model = limits.cap, provider.model
    if cap is None or cap.max_cost is None:
        return 0.0
    cost = estimate_blind(model, 1, call.tokens, call.max_tokens).cost
    if cost is None and cap.max_calls is None:
        raise MembenchError(
            f"The price of {model.model} is not known, so a cap on cost cannot hold. "
            "Give it `price: {input: ..., output: ...}` in dollars per million tokens, or cap the calls as well."
        )
    return cost or 0.0
