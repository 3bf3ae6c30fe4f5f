"""Progress of long work, on standard error."""

import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

_SECONDS_BETWEEN_LINES = 10


def say(message: str) -> None:
    # One write, so that lines from steps that run side by side do not interleave.
    sys.stderr.write(message + "\n")
    sys.stderr.flush()


def track(work: Iterable[T], label: str, total: int | None = None) -> Iterator[T]:
    """Yield from `work`, with a line now and then. Plain lines suit terminals, logs and parallel steps alike."""
    started = spoke = time.monotonic()
    for done, piece in enumerate(work, start=1):
        yield piece
        now = time.monotonic()
        if now - spoke >= _SECONDS_BETWEEN_LINES:
            spoke = now
            left = f" of {total:,}, about {(now - started) * (total - done) / done:,.0f} s left" if total else ""
            say(f"  {label}: {done:,}{left}")
