"""The time of day for records, and a clock for timing systems."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

_stopped = threading.local()


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def working_seconds() -> float:
    """A clock for durations in one thread. It stops inside `untimed`, so no system is timed for loading a model."""
    stopped_for: float = getattr(_stopped, "seconds", 0.0)
    return time.perf_counter() - stopped_for


@contextmanager
def untimed() -> Iterator[None]:
    started = working_seconds()
    try:
        yield
    finally:
        _stopped.seconds = time.perf_counter() - started
