"""Stops a search at the first call that fails. DSPy would score it as a wrong answer and go on."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from membench_assets.errors import MembenchError
from membench_assets.types import Status


class _SearchStopped(BaseException):
    """Not an `Exception`, since DSPy catches all of those."""


class StopOnFailure:
    def __init__(self) -> None:
        self._cause: BaseException | None = None
        self._busy = 0
        self._changed = threading.Condition()

    @contextmanager
    def search(self) -> Iterator[None]:
        """Wrap a whole search. Raise its first failure, once the calls under way have reached the cache."""
        try:
            yield
        except BaseException as error:
            self._cause = self._cause or error
        if self._cause:
            with self._changed:
                if not isinstance(self._cause, KeyboardInterrupt):
                    self._changed.wait_for(lambda: not self._busy)
            raise self._cause

    @contextmanager
    def call(self) -> Iterator[None]:
        """Wrap one call from DSPy into membench, in any thread. After a failure, no further call starts."""
        with self._changed:
            if self._cause:
                raise _SearchStopped
            self._busy += 1
        try:
            yield
        except Exception as error:
            self._cause = self._cause or error
            raise _SearchStopped from error
        finally:
            with self._changed:
                self._busy -= 1
                self._changed.notify_all()


def stopped(who: str, status: Status, error: str | None) -> MembenchError:
    cause = "The cap was reached" if status is Status.NOT_ASKED else f"{who} gave no usable reply ({error or status})"
    return MembenchError(f"{cause}, so the search stopped. The replies so far are kept: run it again to go on.")
