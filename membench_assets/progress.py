"""Progress of long work, on standard error and to whoever listens."""

import sys
import threading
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
    done, first_done, details, ended = 0, 0.0, _details.get(), threading.Event()

    def tell() -> None:  # on a thread of its own, so that a piece that hangs does not silence it
        pause = _SECONDS_TO_FIRST_LINE
        while not ended.wait(pause):
            pause, parts = _SECONDS_BETWEEN_LINES, [f"{done:,} of {total:,} done" if total else f"{done:,} done"]
            parts.append(details())
            if total and done > 1:  # the first piece also waits for imports and models, so it sets no pace
                parts.append(f"about {(time.monotonic() - first_done) * (total - done) / (done - 1):,.0f} s left")
            say(f"  {label}: {', '.join(filter(None, parts))}")

    threading.Thread(target=tell, name="progress", daemon=True).start()
    try:
        for piece in work:
            yield piece
            first_done = first_done or time.monotonic()
            done += 1
    finally:
        ended.set()
