"""Progress of long work, on standard error and to whoever listens."""

import re
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

_SECONDS_TO_FIRST_LINE = 3
_SECONDS_BETWEEN_LINES = 10

_CONTROLS = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f\x7f-\x9f]")  # would steer a terminal

_listeners: list[Callable[[str], None]] = []
_details: ContextVar[Callable[[], str]] = ContextVar("details", default=str)


def say(message: str) -> None:
    # One write, so that lines from steps that run side by side do not interleave.
    sys.stderr.write(message + "\n")
    sys.stderr.flush()
    for listener in _listeners:
        listener(message.strip())


_prints: ContextVar[Callable[[str], None]] = ContextVar("prints", default=say)


def printer(name: str) -> Callable[[str], None]:
    """Passes on, from any thread, whole lines that a system printed: to the log, or to where `prints_to` says now."""
    destination = _prints.get()

    def tell(text: str) -> None:
        lines = (_CONTROLS.sub("", line).rstrip() for line in text.splitlines())
        if labelled := [f"  {name} | {line}" for line in lines if line]:
            destination("\n".join(labelled))

    return tell


def prints_are_withheld() -> bool:
    return _prints.get() is not say


@contextmanager
def prints_to(destination: Callable[[str], None]) -> Iterator[None]:
    """Keep the prints of the systems that are started meanwhile out of the log."""
    token = _prints.set(destination)
    try:
        yield
    finally:
        _prints.reset(token)


def prints_kept_beside(output: Path) -> AbstractContextManager[None]:
    """What a user's code prints may quote held-out data, so it lies beside the results, as its errors do."""

    def keep(lines: str) -> None:
        output.parent.mkdir(parents=True, exist_ok=True)
        with output.with_suffix(".prints.log").open("a", encoding="utf-8") as file:
            file.write(f"{lines}\n")

    return prints_to(keep)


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
