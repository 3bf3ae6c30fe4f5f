"""A clock that stops while a library or model loads, so that whichever system comes first is not timed for it."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_stopped = threading.local()


def working_seconds() -> float:
    """For differences within one thread."""
    stopped_for: float = getattr(_stopped, "seconds", 0.0)
    return time.perf_counter() - stopped_for


@contextmanager
def untimed() -> Iterator[None]:
    started = working_seconds()
    try:
        yield
    finally:
        _stopped.seconds = time.perf_counter() - started
