"""Reads what a user's system returns from a query, as JSON: a server's, or what `as_json` made of a class's."""

from collections.abc import Sequence
from typing import TypeVar

import msgspec

from membench_assets.systems.base import InvalidRecall, Recalled
from membench_assets.types import Item, OwnAnswer, Passage, Prompt

T = TypeVar("T", Passage, Prompt, OwnAnswer)


class RecallParser:
    """Turns the loose values that a system may return for one history into a `Recalled`."""

    def __init__(self, system: str, returns: str, history: Sequence[Item]) -> None:
        self._system = system
        self._returns = returns
        self._by_text: dict[str, int | None] = {}  # None for a text that several items have
        self.add(history)

    def add(self, items: Sequence[Item]) -> None:
        for item in items:
            self._by_text[item.text] = None if item.text in self._by_text else item.id

    def read(self, value: object) -> Recalled:
        if self._returns == "prompt":
            return self._text(value, Prompt)
        if self._returns == "answer":
            return self._text(value, OwnAnswer)
        if isinstance(value, str | dict):
            raise self._wrong(value, "a list of passages; or set `returns: prompt` or `returns: answer` in the config")
        if not isinstance(value, list):
            raise self._wrong(value, "a list of passages, best first")
        return [self._passage(entry) for entry in value]

    def _text(self, value: object, shape: type[T]) -> T:
        if isinstance(value, str):
            value = {"text": value}
        return self._convert(value, shape, f"a string, since the config says `returns: {self._returns}`")

    def _passage(self, value: object) -> Passage:
        if isinstance(value, Item):  # one of this history comes as its id
            raise InvalidRecall(
                f"{self._system} returned an item that is not in this case's history: {value.text!r:.80}. "
                "`reset` must forget earlier cases, and an item that you rewrite goes back as a string."
            )
        if type(value) is int:
            return Passage(value)
        if isinstance(value, str):
            return Passage(text=value) if (item := self._by_text.get(value)) is None else Passage(item)
        return self._convert(value, Passage, "each passage to be an item, an item's id or a string")

    def _convert(self, value: object, shape: type[T], expected: str) -> T:
        if not isinstance(value, dict):
            raise self._wrong(value, expected)
        if not value.keys() <= set(shape.__struct_fields__):
            raise self._wrong(value, f"only the keys {', '.join(shape.__struct_fields__)}")
        try:
            return msgspec.convert(msgspec.to_builtins(value), shape)
        except (msgspec.ValidationError, TypeError) as error:
            raise InvalidRecall(f"{self._system} returned {value!r:.120}: {error}") from None

    def _wrong(self, value: object, expected: str) -> InvalidRecall:
        return InvalidRecall(f"{self._system} returned {value!r:.120}; expected {expected}.")
