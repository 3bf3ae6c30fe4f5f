"""Lets runs in several threads take turns inside Dagster, while their steps work side by side.

Each run configures Python's logging as it starts, which deadlocks with a run that is logging an event.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

_turn = threading.Lock()
_mine = threading.local()


@contextmanager
def inside_dagster() -> Iterator[None]:
    _take()
    try:
        yield
    finally:
        _give_up()


@contextmanager
def outside_dagster() -> Iterator[None]:
    had_turn = _give_up()
    try:
        yield
    finally:
        if had_turn:
            _take()


def _take() -> None:
    _mine.turn = _turn.acquire()


def _give_up() -> bool:
    had_turn: bool = getattr(_mine, "turn", False)
    if had_turn:
        _mine.turn = False
        _turn.release()
    return had_turn
