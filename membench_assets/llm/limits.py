"""Whether a call may start now. The counts are in the database, so the limits hold across processes."""

import uuid
from enum import Enum, auto

from membench_assets.errors import MembenchError
from membench_assets.llm.database import Database
from membench_assets.llm.providers.base import Call
from membench_assets.llm.settings import ModelSettings
from membench_assets.llm.spending import Cap, estimate_calls

LEASE_SECONDS = 8  # a killed process holds up its calls no longer than this

_SLACK = 0.05  # seconds by which a call may start late without delaying the next


class Admission(Enum):
    GO = auto()
    WAIT = auto()  # for the endpoint's limits, or for the cost of calls under way to be known
    DUPLICATE = auto()  # the same call is under way elsewhere
    CAPPED = auto()


class RateLimits:
    """Concurrency, rates and the cap. Call a method that reads and then writes inside a database transaction."""

    def __init__(self, database: Database, cap: Cap | None) -> None:
        self.cap = cap
        self._database = database
        self._owner = uuid.uuid4().hex

    def start(self, model: ModelSettings, call: Call, cost: float, concurrency: int | None, first: bool) -> Admission:
        """Start an attempt that costs up to `cost`. Only a call's `first` attempt counts as a call."""
        database, now = self._database, self._database.now()
        if database.in_flight(call.key, now):
            return Admission.DUPLICATE
        if (admission := self.afford(cost, int(first))) is not Admission.GO:
            return admission
        if concurrency and database.flights_to(model.endpoint) >= concurrency:
            return Admission.WAIT
        shares = _shares(model, call)
        if any(database.clock(name) > now for name in [f"pause {model.endpoint}", *shares]):
            return Admission.WAIT
        # A call starts when the last one's share of the minute has passed. One that is larger than the
        # limit therefore starts like any other, and those after it wait for longer than a minute.
        for name, seconds in shares.items():
            database.set_clock(name, max(database.clock(name), now - _SLACK) + seconds)
        cap = self.cap.id if self.cap else None
        database.add_flight(call.key, self._owner, model.endpoint, cap, cost, now + LEASE_SECONDS)
        self.charge(int(first), 0.0)
        return Admission.GO

    def claim(self, name: str) -> bool:
        """Take the lease on `name`. False if a live process holds it."""
        now = self._database.now()
        if self._database.in_flight(name, now):
            return False
        self._database.add_flight(name, self._owner, "", None, 0.0, now + LEASE_SECONDS)
        return True

    def release(self, name: str) -> None:
        self._database.end_flight(name, self._owner)

    def max_cost(self, model: ModelSettings, call: Call) -> float:
        """What a cap on cost sets aside for a call until its real cost is known."""
        if self.cap is None or self.cap.max_cost is None:
            return 0.0
        cost = estimate_calls(model, 1, call.tokens, call.max_tokens).cost
        if cost is None and self.cap.max_calls is None:
            raise MembenchError(
                f"The price of {model.model} is not known, so a cap on cost cannot hold. "
                "Give it `price: {input: ..., output: ...}` in dollars per million tokens, or cap the calls as well."
            )
        return cost or 0.0

    def afford(self, cost: float, calls: int) -> Admission:
        if self.cap is None:
            return Admission.GO
        made, spent = self._database.spend(self.cap.id)
        if self.cap.max_calls is not None and made + calls > self.cap.max_calls:
            return Admission.CAPPED
        if self.cap.max_cost is None or not cost:
            return Admission.GO
        if spent + cost > self.cap.max_cost:
            return Admission.CAPPED
        reserved = self._database.reserved(self.cap.id)
        return Admission.WAIT if spent + cost + reserved > self.cap.max_cost else Admission.GO

    def charge(self, calls: int, cost: float) -> None:
        if self.cap and (calls or cost):
            self._database.add_spend(self.cap.id, calls, cost)

    def pause(self, endpoint: str, seconds: float) -> None:
        """Hold back every call to the endpoint, as its server has asked one of them to wait."""
        name = f"pause {endpoint}"
        self._database.set_clock(name, max(self._database.clock(name), self._database.now() + seconds))

    def renew(self) -> None:
        self._database.renew_flights(self._owner, self._database.now() + LEASE_SECONDS)


def _shares(model: ModelSettings, call: Call) -> dict[str, float]:
    """The seconds of each rate limit that the call uses up. Providers count the reply's limit as tokens too."""
    shares = {}
    if model.requests_per_minute:
        shares[f"requests {model.endpoint}"] = 60 / model.requests_per_minute
    if model.tokens_per_minute:
        shares[f"tokens {model.endpoint}"] = 60 * (call.tokens + (call.max_tokens or 0)) / model.tokens_per_minute
    return shares
