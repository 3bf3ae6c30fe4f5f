"""Calls a user's loader or scorer: a function, or one method of a class."""

from __future__ import annotations

import asyncio
import inspect
import json
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import date
from decimal import Decimal
from numbers import Real
from pathlib import PurePath
from typing import Any
from uuid import UUID

from .vocabulary import MembenchError

_SECONDS_TO_A_BATCH = 0.05


class Function:
    """It gets those of membench's values that it names. What it gives goes to the parent as the text of JSON."""

    def __init__(
        self,
        found: Any,
        method: str,
        given: dict[str, Any],
        offered: dict[str, Any],
        per_call: Collection[str],
        taken: Collection[str],
    ) -> None:
        """`given` are its keys in the config, and `taken` the keys beside them that are membench's own."""
        self._own: Any = None
        self._loop: Any = None  # one for its whole life: async clients are tied to their loop
        self._rows: Iterator[tuple[Any, str]] | None = None
        if clash := sorted(set(taken) & set(inspect.signature(found).parameters)):
            raise MembenchError(f"membench reads the key `{clash[0]}` itself. Give your argument another name.")
        if inspect.isclass(found):
            if not callable(getattr(found, method, None)):
                raise MembenchError(f"{found.__name__} needs the method `{method}`.")
            self._own = found(**_fitted(found, given, offered, ()))
            found, given = getattr(self._own, method), {}
        self._function = found
        self._arguments = _fitted(found, given, offered, per_call)
        parameters = inspect.signature(found).parameters
        self.named = [name for name in per_call if name in parameters]
        self.takes_any = any(one.kind is one.VAR_KEYWORD for one in parameters.values())

    def call(self, command: str, *arguments: Any) -> Any:
        return getattr(self, f"_{command}")(*arguments)

    def _score(self, values: dict[str, Any]) -> str:
        return _as_text(self._awaited(self._function(**self._arguments, **values)))

    def _load(self) -> list[tuple[str, str]]:
        """The next rows, each with the place that gave it. There are none after the last."""
        self._rows = self._rows or self._placed(self._awaited(self._function(**self._arguments)))
        batch, deadline = [], time.monotonic() + _SECONDS_TO_A_BATCH
        for row, place in self._rows:
            batch.append((_as_text(row, f" ({place})"), place))
            if time.monotonic() > deadline:
                break
        return batch

    def _close(self) -> None:
        try:
            if hasattr(self._own, "close"):
                self._awaited(self._own.close())
        finally:
            if self._loop:
                self._loop.close()

    def _placed(self, rows: Any) -> Iterator[tuple[Any, str]]:
        """A generator stands at the line that yielded the row. For a list, there is only the function's first line."""
        code = getattr(inspect.unwrap(self._function), "__code__", None)
        start = f"{code.co_filename}:{code.co_firstlineno}" if code else _name(self._function)
        each = self._drained(rows) if inspect.isasyncgen(rows) else rows
        if not isinstance(each, Iterable) or isinstance(each, (str, bytes, Mapping)):
            raise MembenchError(f"{start}: expected it to yield rows, or to return a list of them, not {rows!r:.60}")
        for row in each:
            frame = getattr(rows, "gi_frame", None) or getattr(rows, "ag_frame", None)
            yield row, f"{frame.f_code.co_filename}:{frame.f_lineno}" if frame else start

    def _drained(self, rows: Any) -> Iterator[Any]:
        while True:
            try:
                yield self._awaited(rows.__anext__())
            except StopAsyncIteration:
                return

    def _awaited(self, result: Any) -> Any:
        if not inspect.isawaitable(result):
            return result
        self._loop = self._loop or asyncio.new_event_loop()
        return self._loop.run_until_complete(result)


def _fitted(found: Any, given: dict[str, Any], offered: dict[str, Any], per_call: Collection[str]) -> dict[str, Any]:
    """The arguments that stay the same from call to call. Raises unless they are all that it needs beside those."""
    signature = inspect.signature(found)
    if clash := sorted(given.keys() & set(per_call)):
        raise MembenchError(f"membench gives it `{clash[0]}` with each call, so the config cannot.")
    arguments = {key: value for key, value in offered.items() if key in signature.parameters} | given
    try:
        signature.bind_partial(**arguments)  # first, since a misspelt key also leaves an argument missing
        signature.bind(**arguments, **{name: None for name in per_call if name in signature.parameters})
    except TypeError as error:
        also = f" Beside those it may name {', '.join(names)}." if (names := [*offered, *per_call]) else ""
        raise MembenchError(f"{_name(found)}{signature} does not fit its keys in the config: {error}.{also}") from None
    return arguments


def _name(found: Any) -> str:
    return str(getattr(found, "__qualname__", type(found).__name__))


def _as_text(value: Any, place: str = "") -> str:
    try:
        return json.dumps(value, default=_plain, ensure_ascii=False).encode().decode()
    except (TypeError, ValueError, RecursionError) as error:
        raise ValueError(f"it gave what JSON cannot hold: {error}{place}") from None


def _plain(value: Any) -> Any:
    if isinstance(value, date):
        return value.isoformat()
    if hasattr(value, "tolist"):  # NumPy's and PyTorch's numbers and arrays
        return value.tolist()
    if isinstance(value, (Real, Decimal)):
        return float(value)
    if isinstance(value, (PurePath, UUID)):
        return str(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, (set, frozenset)):  # whose order differs from run to run
        return sorted(value, key=str)
    if isinstance(value, Iterable) and not isinstance(value, (bytes, bytearray)):
        return list(value)
    raise TypeError(f"{value!r:.80}")
