"""Traces the texts that a server returns back to the items that it was sent, so that evidence can be scored."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from msgspec.structs import replace

from membench_assets.systems.base import InvalidRecall
from membench_assets.systems.context import Context
from membench_assets.types import Item, Passage

MIN_OVERLAP = 24  # characters. A shorter text can be part of another by chance, so it must match whole

_WORD_START = re.compile(r"(?<!\w)\S")


class Hit(NamedTuple):
    """One result of a search."""

    text: str | None
    id: str | None = None
    date: datetime | None = None


class _Part(NamedTuple):
    """The characters of an item from `offset` on, which lie between `start` and `end` in a text that was sent."""

    item: int
    offset: int
    start: int
    end: int


class _Text(NamedTuple):
    text: str
    parts: tuple[_Part, ...]


def line_of(item: Item) -> str:
    """The item as a reader sees it, after its speaker, key or title, and without its date."""
    return Context([replace(item, id=0, date=None)]).render_all()


def chat_role(item: Item) -> str:
    return "assistant" if item.role == "assistant" else "user"


def date_in(value: object) -> datetime | None:
    """The date in a result, if it is written as ISO 8601."""
    try:
        return datetime.fromisoformat(value) if isinstance(value, str) else None
    except ValueError:
        return None


class SentTexts:
    """What one case sent to a server. A text that several items have is never taken for a leak if it need not be."""

    def __init__(self, history: Sequence[Item]) -> None:
        self._history = list(history)
        self._forgotten: set[int] = set()
        self._user: str | None = None  # who asks
        self._copies: dict[str, list[_Text]] = defaultdict(list)  # by the text, stripped
        self._named: dict[str, list[_Text]] = {}

    def extend_history(self, items: Sequence[Item]) -> None:
        """Call it before their texts are added."""
        self._history += items
        for cached in ("_joined", "_by_opening"):
            vars(self).pop(cached, None)

    def forget(self, ids: Sequence[int]) -> None:
        self._forgotten.update(ids)

    def add(self, text: str, holds: Iterable[Passage], name: str | None = None) -> None:
        """Note a text, the items or spans that it holds in order, and the id by which the server knows it."""
        parts, reached = [], 0
        text = text.strip()
        for passage in holds:
            assert passage.item is not None
            whole = self._history[passage.item].text
            first, last = passage.span or (0, len(whole))
            piece = whole[first:last].strip()
            if piece and (start := text.find(piece, reached)) >= 0:
                reached = start + len(piece)
                parts.append(_Part(passage.item, whole.index(piece, first), start, reached))
        if not parts:
            return
        sent = _Text(text, tuple(parts))
        if sent not in self._copies[text][-1:]:
            self._copies[text].append(sent)
        if name is not None:
            self._named.setdefault(name, []).append(sent)

    def passages(self, hits: Iterable[Hit], user: str | None = None) -> list[Passage]:
        """The history's own words become items or spans. Other text stays as it is, with the sources that show."""
        self._user = user
        used: set[tuple[_Part, ...]] = set()
        return [passage for hit in hits for passage in self._traced(hit, used)]

    def _traced(self, hit: Hit, used: set[tuple[_Part, ...]]) -> list[Passage]:
        named = self._named.get(hit.id, []) if hit.id is not None else []
        if hit.text is None:
            if not named:
                raise InvalidRecall(f"The server returned the id {hit.id!r:.80}, which is not of this case's history.")
            return list(dict.fromkeys(passage for sent in named for passage in self._between(sent, 0, len(sent.text))))
        if not (text := hit.text.strip()):
            return []
        for sent in named:
            if (start := sent.text.find(text)) >= 0 and (found := self._between(sent, start, start + len(text))):
                return found
        if not named and (found := self._copied(text, used) or self._excerpted(text)):
            return found
        sources = tuple(dict.fromkeys(part.item for sent in named or self._quoted(text) for part in sent.parts))
        dates = {self._history[item].date for item in sources}
        return [Passage(text=hit.text, sources=sources, date=dates.pop() if len(dates) == 1 else hit.date)]

    def _copied(self, text: str, used: set[tuple[_Part, ...]]) -> list[Passage]:
        """Nothing tells equal texts apart, so the first that is returned stands for the first that was sent."""
        if not (copies := self._copies_of(text)):
            return []
        sent = next((copy for copy in copies if copy.parts not in used), copies[0])
        used.add(sent.parts)
        return self._between(sent, 0, len(text))

    def _excerpted(self, text: str) -> list[Passage]:
        joined, starts, texts = self._joined
        first: list[Passage] = []
        start = -1
        while len(text) >= MIN_OVERLAP and (start := joined.find(text, start + 1)) >= 0:
            position = bisect_right(starts, start) - 1
            sent, offset = self._copies_of(texts[position])[0], start - starts[position]
            found = self._between(sent, offset, offset + len(text))
            if self._may_show(sent):
                return found
            first = first or found
        return first

    def _quoted(self, text: str) -> Iterator[_Text]:
        """The texts that are whole inside this one, as when a server puts a date before each."""
        reached = 0
        for start in (word.start() for word in _WORD_START.finditer(text)):
            if start < reached:
                continue
            candidates = self._by_opening.get(text[start : start + MIN_OVERLAP], ())
            if quoted := next((one for one in candidates if text.startswith(one, start)), None):
                reached = start + len(quoted)
                yield self._copies_of(quoted)[0]
            elif len(rest := text[start : start + MIN_OVERLAP].partition("\n")[0]) < MIN_OVERLAP and ": " in rest:
                yield from self._copies_of(rest)[:1]  # a short turn: its speaker, and all up to the line's end

    def _copies_of(self, text: str) -> list[_Text]:
        copies = self._copies.get(text, [])
        return list(filter(self._may_show, copies)) or copies

    def _may_show(self, sent: _Text) -> bool:
        items = (self._history[part.item] for part in sent.parts)
        return all(item.is_open_to(self._user) and item.id not in self._forgotten for item in items)

    def _between(self, sent: _Text, start: int, end: int) -> list[Passage]:
        found = []
        for part in sent.parts:
            first, last = (part.offset + at - part.start for at in (max(start, part.start), min(end, part.end)))
            if first < last:
                whole = self._history[part.item].text
                left_out = whole[:first].strip() or whole[last:].strip()
                found.append(Passage(part.item, (first, last) if left_out else None))
        return found

    @cached_property
    def _joined(self) -> tuple[str, list[int], list[str]]:
        texts = list(self._copies)
        return "\0".join(texts), list(accumulate((len(text) + 1 for text in texts), initial=0)), texts

    @cached_property
    def _by_opening(self) -> dict[str, list[str]]:
        """Longest first."""
        found = defaultdict(list)
        for text in sorted(self._copies, key=len, reverse=True):
            if len(text) >= MIN_OVERLAP:
                found[text[:MIN_OVERLAP]].append(text)
        return found
