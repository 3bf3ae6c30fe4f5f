"""Runs a user's plain object as a `Memory`: one in a worker, or one that a caller passed in."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

from msgspec.structs import astuple

from membench_assets.errors import MembenchError, SystemFault
from membench_assets.systems.base import CallFailed, InvalidRecall, Memory, Recalled, SystemFailed
from membench_assets.systems.context import Context
from membench_assets.systems.worker.guest import instance as guest
from membench_assets.systems.worker.guest.values import OPAQUE, STRAY_ITEM
from membench_assets.systems.worker.messages import Started
from membench_assets.systems.worker.recall_parser import RecallParser
from membench_assets.types import Item, Query


class Callee(Protocol):
    """A `Worker`, or an object in this process."""

    @property
    def running(self) -> bool: ...

    def start(self) -> Started: ...

    def call(self, command: str, *arguments: Any) -> Any: ...

    def close(self) -> None: ...


def adapt(instance: object, returns: str = "passages") -> Memory:
    """Run an object, which has `reset`, `ingest` and `query`, or else `process`, in this process."""
    return _CallersAdapter(_Here(instance, returns), returns).started()


class _Here(guest.Instance):
    running = True

    def start(self) -> Started:
        return Started(self.name, self.stateless)

    def close(self) -> None:
        pass


class Adapter(Memory):
    def __init__(self, callee: Callee, returns: str) -> None:
        self._callee = callee
        self._returns = returns
        self._about = Started("", stateless=False)
        self._parser = RecallParser("", returns, ())
        self._filled_by: list[tuple[Any, ...]] = []  # the calls that gave it this case
        self._items: list[Item] = []  # kept only for a stateless object
        self._spoiled = False

    def started(self) -> Memory:
        self._about = self._callee.start()
        return self

    def reset(self) -> None:
        """Also starts a worker that is not running."""
        if not self._callee.running:
            self._about = self._callee.start()
        self._filled_by, self._spoiled = [], False
        self._callee.call("reset")

    def ingest(self, items: Sequence[Item]) -> None:
        self._parser = RecallParser(self._about.name, self._returns, items)
        self._items = []
        self._fill("ingest", list(map(astuple, items)), self._rendered_with(items))

    def add(self, items: Sequence[Item]) -> None:
        self._parser.add(items)
        self._change("add", list(map(astuple, items)), self._rendered_with(items))

    def forget(self, ids: Sequence[int]) -> None:
        self._change("forget", ids)

    def load(self, folder: Path, items: Sequence[Item]) -> None:
        self._parser = RecallParser(self._about.name, self._returns, items)
        self._fill("load", str(folder), list(map(astuple, items)))

    def expect(self, questions: Sequence[Query]) -> None:
        if self._about.expects:
            self._fill("expect", [(str(question), question.date, question.user) for question in questions])

    def query(self, question: Query, budget: int | None) -> Recalled:
        arguments = (str(question), question.date, question.user, budget)
        try:
            value = self._callee.call("query", *arguments)
            if self._spoiled:  # only now, so that an outage does not cost an ingest for each question
                self._fill_again()
                value = self._callee.call("query", *arguments)
        except (CallFailed, SystemFailed) as error:
            # A class that builds its index at the first query may have kept half of it.
            self._spoiled |= isinstance(error, CallFailed) or CallFailed.__name__ in error.kinds
            raise
        value = value[: self._about.passage_limit] if isinstance(value, list) else value
        return self._parser.read(_restored(value))

    def recover(self) -> None:
        if not self._callee.running:
            self._fill_again()

    def save(self, folder: Path) -> None:
        self._callee.call("save", str(folder))

    def close(self) -> None:
        try:
            if self._callee.running:
                self._callee.call("close")
        except MembenchError:
            raise
        except Exception as error:
            cause = error if isinstance(error, SystemFailed) else f"{type(error).__name__}: {error}"
            raise SystemFault(f"{self._about.name}.close raised {cause}") from error
        finally:
            self._callee.close()

    def _fill(self, *call: Any) -> None:
        self._filled_by.append(call)
        self._callee.call(*call)

    def _change(self, *call: Any) -> None:
        if self._spoiled:
            self._fill_again()
        self._fill(*call)

    def _rendered_with(self, items: Sequence[Item]) -> str | None:
        """The whole history so far, for a stateless object."""
        if not self._about.stateless:
            return None
        self._items += items
        return Context(self._items).render_all()

    def _fill_again(self) -> None:
        calls = self._filled_by
        try:
            self.reset()
            for call in calls:
                self._callee.call(*call)
        except Exception:
            self._spoiled = True  # it holds a part of the history at most
            raise
        finally:
            self._filled_by = calls


class _CallersAdapter(Adapter):
    """A wrong value is a mistake in the caller's own code, so it is raised to them at once."""

    def query(self, question: Query, budget: int | None) -> Recalled:
        try:
            return super().query(question, budget)
        except (InvalidRecall, guest.InvalidRecall) as error:
            raise MembenchError(str(error)) from None


class _Opaque:
    def __init__(self, shown: object) -> None:
        self._shown = str(shown)

    def __repr__(self) -> str:
        return self._shown


def _restored(value: Any) -> Any:
    """Put back enough of what `as_json` marked for the parser to say what is wrong with it."""
    if isinstance(value, list):
        return [one if type(one) is int else _restored(one) for one in value]
    if not isinstance(value, dict):
        return value
    if STRAY_ITEM in value:
        return Item(-1, str(value[STRAY_ITEM]))
    return _Opaque(value[OPAQUE]) if OPAQUE in value else {key: _restored(one) for key, one in value.items()}
