"""Runs a user's plain object as a `Memory`."""

import asyncio
import inspect
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from membench_assets.errors import MembenchError, SystemFault
from membench_assets.systems.base import CallFailed, Memory, Recalled
from membench_assets.systems.context import Context
from membench_assets.systems.worker.recall_parser import RecallParser
from membench_assets.types import Item, Query

_CALLS = {"reset": (), "ingest": ("items",), "query": ("question", "budget")}

Around = Callable[[], AbstractContextManager[Any]]  # entered for each call of a method


def adapt(instance: object, returns: str = "passages", around: Around = nullcontext) -> Memory:
    """Run a user's object, which has `reset`, `ingest` and `query`, or else `process`, as a `Memory`."""
    stateless = hasattr(instance, "process") and not hasattr(instance, "query")
    for name, parameters in ({"process": ("example",)} if stateless else _CALLS).items():
        try:
            inspect.signature(getattr(instance, name)).bind(*parameters)
        except (AttributeError, TypeError):
            wanted = ", ".join(("self", *parameters))
            raise MembenchError(f"{type(instance).__name__} needs the method `{name}({wanted})`.") from None
    return (_ProcessAdapter if stateless else _MemoryAdapter)(instance, returns, around)


class _Adapter(Memory):
    def __init__(self, instance: object, returns: str, around: Around) -> None:
        self._instance = instance
        self._name = type(instance).__name__
        self._returns = returns
        self._around = around
        self._loop = asyncio.Runner()  # one for its whole life: async clients are tied to their loop
        self._set_history(())

    def _set_history(self, items: Sequence[Item]) -> None:
        self._parser = RecallParser(self._name, self._returns, items)

    def _call(self, method: str, *arguments: object, read: Callable[[Any], Any] = lambda _: None) -> Any:
        """`read` is part of the call, since a generator does its work only when it is read."""
        try:
            with self._around():
                result = getattr(self._instance, method)(*arguments)
                return read(self._loop.run(result) if inspect.iscoroutine(result) else result)
        except (SystemExit, asyncio.CancelledError) as error:  # neither is an `Exception`, so each would end the run
            raise RuntimeError(f"{self._name}.{method} raised {error!r}") from error

    def close(self) -> None:
        try:
            if hasattr(self._instance, "close"):
                self._call("close")
        except MembenchError:
            raise
        except Exception as error:
            raise SystemFault(f"{self._name}.close raised {type(error).__name__}: {error}") from error
        finally:
            self._loop.close()


class _MemoryAdapter(_Adapter):
    _filled_by: tuple[Any, ...]  # the call of `ingest` or `load`
    _spoiled = False

    def reset(self) -> None:
        self._set_history(())
        self._call("reset")
        self._spoiled = False

    def ingest(self, items: Sequence[Item]) -> None:
        self._set_history(items)
        self._filled_by = ("ingest", items)
        self._call("ingest", list(items))

    def query(self, question: Query, budget: int | None) -> Recalled:
        try:
            recalled: Recalled = self._call("query", question, budget, read=self._parser.read)
            if self._spoiled:  # only now, so that an outage does not cost an ingest for each question
                self._fill_again()
                recalled = self._call("query", question, budget, read=self._parser.read)
        except CallFailed:
            self._spoiled = True  # a class that builds its index at the first query may have kept half of it
            raise
        return recalled

    def _fill_again(self) -> None:
        method, *arguments = self._filled_by
        self._call("reset")
        getattr(self, method)(*arguments)
        self._spoiled = False

    def save(self, folder: Path) -> None:
        self._call("save", folder)

    def load(self, folder: Path, items: Sequence[Item]) -> None:
        self._set_history(items)
        self._filled_by = ("load", folder, items)
        wants_items = "items" in inspect.signature(self._instance.load).parameters  # type: ignore[attr-defined]
        self._call("load", folder, *([list(items)] if wants_items else []))


class _ProcessAdapter(_Adapter):
    """A stateless class: each question goes to `process` with the whole history as its `context`."""

    def reset(self) -> None:
        self._context = ""

    def ingest(self, items: Sequence[Item]) -> None:
        self._context = Context(items).render_all()

    def query(self, question: Query, budget: int | None) -> Recalled:
        example = {"context": self._context, "question": str(question), "date": question.date, "budget": budget}
        recalled: Recalled = self._call("process", example, read=self._read)
        return recalled

    def _read(self, result: Any) -> Recalled:
        if not isinstance(result, Mapping):
            return self._parser.read(result)
        key = {"answer": "response", "prompt": "prompt", "passages": "context"}[self._returns]
        if key == "context" and "response" in result:
            raise MembenchError(f"{self._name}.process returned a `response`. Set `returns: answer` in the config.")
        if key not in result:
            raise MembenchError(f"{self._name}.process returned no `{key}`, which `returns: {self._returns}` needs.")
        value = result[key]
        if key == "context" and isinstance(value, str):
            value = [line for line in value.splitlines() if line.strip()]  # so that a budget cuts lines, not it all
        return self._parser.read(value)
