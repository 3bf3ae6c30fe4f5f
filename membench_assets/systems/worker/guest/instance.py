"""Calls the methods of a user's object."""

from __future__ import annotations

import asyncio
import inspect
import sys
from collections.abc import Coroutine, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from .values import as_json
from .vocabulary import Item, MembenchError, Query

_METHODS = {"reset": (), "ingest": ("items",), "query": ("question", "budget")}


class InvalidRecall(Exception):
    pass


def features_of(own: Any) -> list[str]:
    """What a class or an object opts in to: forgetting by a method, and users by an argument of `query`."""
    has = {"forgetting": callable(getattr(own, "forget", None)), "users": _user_parameter(own) is not None}
    return [feature for feature, opted in has.items() if opted and hasattr(own, "query")]


def _user_parameter(own: Any) -> inspect.Parameter | None:
    query = getattr(own, "query", None)
    return inspect.signature(query).parameters.get("user") if callable(query) else None


class Instance:
    """An object that has `reset`, `ingest` and `query`, or else `process`. Arguments and results are plain values."""

    def __init__(self, own: Any, returns: str, adder: str = "ingest") -> None:
        """`adder` is its method that takes a history's later items."""
        self._adder = adder
        self.name = type(own).__name__
        self.stateless = hasattr(own, "process") and not hasattr(own, "query")
        user = _user_parameter(own)
        self._takes_user, self._needs_user = bool(user), bool(user and user.default is user.empty)
        for name, parameters in ({"process": ("example",)} if self.stateless else _METHODS).items():
            try:
                inspect.signature(getattr(own, name)).bind(
                    *parameters, **({"user": None} if user and name == "query" else {})
                )
            except (AttributeError, TypeError):
                wanted = ", ".join(("self", *parameters))
                raise MembenchError(f"{self.name} needs the method `{name}({wanted})`.") from None
        self._own = own
        self._returns = returns
        self._history: list[Item] = []
        self._context = ""
        self._loop: Any = None  # one for its whole life: async clients are tied to their loop

    def call(self, method: str, *arguments: Any) -> Any:
        try:
            return getattr(self, f"_{method}")(*arguments)
        except (SystemExit, asyncio.CancelledError) as error:  # neither is an `Exception`, so each would end the run
            raise RuntimeError(f"{self.name}.{method} raised {error!r}") from error

    def _reset(self) -> None:
        self._history, self._context = [], ""
        if not self.stateless:
            self._run("reset")

    def _ingest(self, rows: Sequence[tuple[Any, ...]], context: str | None) -> None:
        """`context` is the rendered history, for a stateless object."""
        self._history, self._context = [Item(*row) for row in rows], context or ""
        if not self.stateless:
            self._run("ingest", list(self._history))

    def _add(self, rows: Sequence[tuple[Any, ...]], context: str | None) -> None:
        items, self._context = [Item(*row) for row in rows], context or ""
        self._history += items
        if not self.stateless:
            self._run(self._adder, items)

    def _forget(self, ids: Sequence[int]) -> None:
        self._run("forget", list(ids))

    def _expect(self, questions: Sequence[tuple[str, datetime | None, str | None]]) -> None:
        self._run("expect", [Query(*question) for question in questions])

    def _query(self, text: str, date: datetime | None, user: str | None, budget: int | None) -> Any:
        if self.stateless:
            example = {"context": self._context, "question": text, "date": date, "budget": budget}
            return as_json(self._processed(self._run("process", example)), self._history)
        # Where no user asks, a default of the class's own stands.
        named = {"user": user} if self._takes_user and (user or self._needs_user) else {}
        return as_json(self._run("query", Query(text, date, user), budget, **named), self._history)

    def _save(self, folder: str) -> None:
        self._run("save", Path(folder))

    def _load(self, folder: str, rows: Sequence[tuple[Any, ...]]) -> None:
        self._history = [Item(*row) for row in rows]
        wants_items = "items" in inspect.signature(self._own.load).parameters
        self._run("load", Path(folder), *([list(self._history)] if wants_items else []))

    def _close(self) -> None:
        try:
            if hasattr(self._own, "close"):
                self._run("close")
        finally:
            if self._loop:
                self._loop.close()

    def _processed(self, result: Any) -> Any:
        if not isinstance(result, Mapping):
            return result
        key = {"answer": "response", "prompt": "prompt", "passages": "context"}[self._returns]
        if key == "context" and "response" in result:
            raise InvalidRecall(f"{self.name}.process returned a `response`. Set `returns: answer` in the config.")
        if key not in result:
            raise InvalidRecall(f"{self.name}.process returned no `{key}`, which `returns: {self._returns}` needs.")
        if key == "context" and isinstance(result[key], str):
            return [line for line in result[key].splitlines() if line.strip()]  # so that a budget cuts lines, not all
        return result[key]

    def _run(self, method: str, *arguments: object, **named: object) -> Any:
        result = getattr(self._own, method)(*arguments, **named)
        return self._awaited(result) if inspect.iscoroutine(result) else result

    def _awaited(self, work: Coroutine[Any, Any, Any]) -> Any:
        if sys.version_info >= (3, 11):  # a runner also keeps context variables from call to call
            self._loop = self._loop or asyncio.Runner()
            return self._loop.run(work)
        self._loop = self._loop or asyncio.new_event_loop()
        return self._loop.run_until_complete(work)
