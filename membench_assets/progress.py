"""Progress of long work, on standard error and to whoever listens."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

_SECONDS_TO_FIRST_LINE = 3
_SECONDS_BETWEEN_LINES = 10

_listeners: list[Callable[[str], None]] = []
_details: ContextVar[Callable[[], str]] = ContextVar("details", default=str)


def say(message: str) -> None:
    # One write, so that lines from steps that run side by side do not interleave.
    sys.stderr.write(message + "\n")
    sys.stderr.flush()
    for listener in _listeners:
        listener(message.strip())


@contextmanager
def listening(listener: Callable[[str], None]) -> Iterator[None]:
    """Also give `listener` what is said meanwhile, on any thread."""
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)


@contextmanager
def detailed_by(details: Callable[[], str]) -> Iterator[None]:
    """Add what `details` returns to this thread's lines of progress."""
    token = _details.set(details)
    try:
        yield
    finally:
        _details.reset(token)


def track(work: Iterable[T], label: str, total: int | None = None) -> Iterator[T]:
    """Yield from `work`, with a line now and then. Plain lines suit terminals, logs and parallel steps alike."""
    next_line, first_done = time.monotonic() + _SECONDS_TO_FIRST_LINE, None
    for done, piece in enumerate(work, start=1):
        yield piece
        now = time.monotonic()
        first_done = first_done or now  # the first piece also waits for imports and models, so it sets no pace
        if now >= next_line:
            next_line = now + _SECONDS_BETWEEN_LINES
            count = f"{done:,} of {total:,} done" if total else f"{done:,} done"
            left = f"about {(now - first_done) * (total - done) / (done - 1):,.0f} s left" if total and done > 1 else ""
            say(f"  {label}: {', '.join(filter(None, (count, _details.get()(), left)))}")
