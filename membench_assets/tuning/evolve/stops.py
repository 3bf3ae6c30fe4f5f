"""What ends an iteration early, and whether that is held against the candidate."""

import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Literal

from membench_assets.errors import MembenchError, RunStopped
from membench_assets.llm import interrupt, resume
from membench_assets.reporting.formats import plural
from membench_assets.tuning.evolve.rule import MIN_CASES
from membench_assets.types import Failure, Status

Reason = Literal[
    "unreadable", "syntax", "repeat", "gold", "crash", "timeout", "calls", "lost", "no_gain", "unconfirmed"
]


class Rejected(Exception):
    """Ends the iteration as a logged rejection."""

    def __init__(self, reason: Reason, detail: str | None = None) -> None:
        super().__init__(detail or reason)
        self.reason = reason
        self.detail = detail


class CapReached(MembenchError):
    """The iteration does not count, and runs again under a higher cap."""

    def __init__(self) -> None:
        super().__init__("The cap on spending is reached. To go on, raise it and use --resume.")


class TooFewCases(MembenchError):
    def __init__(self, count: int) -> None:
        super().__init__(
            f"The tuning split has {plural(count, 'case')}, too few to tell a real gain from one that only suits these "
            f"histories. A search needs at least {2 * MIN_CASES}: raise `tuning`, or choose a benchmark with more. "
            "To confirm most gains of 5 points, it takes about 20 cases and 2,000 questions. If these histories are "
            "all that matters to you, pass --allow-few-cases."
        )


class Outage(MembenchError):
    """A model did not answer. The iteration does not count, and runs again on resuming."""


class Busy(MembenchError):
    """Another process is running this search."""


def check_answered(failures: Iterable[Failure]) -> None:
    """Raise if the cap or an outage left a model call without a reply."""
    found = {failure.status: failure.error for failure in failures}
    if Status.NOT_ASKED in found:
        raise CapReached
    if Status.FAILED in found:
        raise Outage(f"A model call failed: {found[Status.FAILED]:.300}")


@contextmanager
def time_limit(seconds: float) -> Iterator[float]:
    """Yield the deadline, which the sandbox enforces. Model calls are interrupted when it passes."""
    deadline = time.monotonic() + seconds
    alarm = threading.Timer(seconds, interrupt)
    alarm.daemon = True
    alarm.start()
    try:
        yield deadline
    except (RunStopped, Rejected):
        if time.monotonic() < deadline - 0.01:
            raise
        raise Rejected("timeout", f"the iteration passed its limit of {seconds:g} seconds") from None
    finally:
        alarm.cancel()
        alarm.join()
        if time.monotonic() >= deadline:
            resume()
