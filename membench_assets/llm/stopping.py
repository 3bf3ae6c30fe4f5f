"""Ctrl-C reaches only the main thread. This passes it on to every thread that waits for a model."""

import threading

from membench_assets.errors import RunStopped

_interrupted = threading.Event()


def interrupt() -> None:
    """Make every `ask` in this process stop with `RunStopped`, until `resume`."""
    _interrupted.set()


def resume() -> None:
    _interrupted.clear()


def raise_if_interrupted() -> None:
    if _interrupted.is_set():
        raise RunStopped("Interrupted. The replies so far are kept, and the next run goes on from there.")
