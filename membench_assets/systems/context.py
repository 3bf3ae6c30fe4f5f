"""Renders recalled passages as the context that a reader sees, and holds them to a budget."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cache, cached_property
from operator import itemgetter

from membench_assets.tokens import count_tokens
from membench_assets.types import Item, Passage

VERSION = 1

_Heading = tuple[int, str]
_PLACE = itemgetter(0, 1)


def spell_date(date: datetime) -> str:
    """`30 May 2023`, whatever the locale."""
    months = "January February March April May June July August September October November December"
    return f"{date.day} {months.split()[date.month - 1]} {date.year}"


def _heading(item: Item) -> str:
    if item.kind == "chunk":
        return f"[{item.details['title']}]\n" if "title" in item.details else ""
    return f"[{spell_date(item.date)}]\n" if item.date else ""


def _label(item: Item) -> str:
    if item.kind == "declaration":
        return item.details.get("key", "")
    where = "/".join(item.details[key] for key in ("platform", "channel", "type") if key in item.details)
    return " ".join(part for part in (item.speaker or item.role, where and f"({where})") if part)


def _line(item: Item, span: tuple[int, int] | None) -> str:
    start, end = span or (0, len(item.text))
    text = ("..." if start else "") + item.text[start:end] + ("..." if end < len(item.text) else "")
    if item.kind == "chunk":
        return text if text[-1:].isspace() else text + "\n"  # chunks in order read as their document did
    label = _label(item)
    return f"{label}: {text}\n" if label else text + "\n"


def _note(passage: Passage) -> str:
    return f"- [{spell_date(passage.date)}] {passage.text}\n" if passage.date else f"- {passage.text}\n"


class Context:
    """One history, ready to be rendered in parts.

    Text that a system wrote comes first, by rank. Items follow in the history's order, under a heading
    for each session and day, so every system's recall is laid out alike.
    """

    def __init__(self, history: Sequence[Item], item_costs: Sequence[int] = ()) -> None:
        """`item_costs` are the saved results of `cost` for each whole item, which are then not counted again."""
        self.history = history
        self._costs = {Passage(item): cost for item, cost in enumerate(item_costs)}
        self._lines: dict[Passage, str] = {}
        self._count = cache(count_tokens)

    @cached_property
    def _headings(self) -> list[_Heading]:
        return [(item.session, _heading(item)) for item in self.history]

    def add(self, items: Sequence[Item]) -> None:
        """Let the history grow."""
        self._headings += [(item.session, _heading(item)) for item in items]
        self.history = [*self.history, *items]

    def render(self, passages: Iterable[Passage]) -> str:
        parts = self._layout(passages)
        return "".join(part if isinstance(part, str) else self._line(part) for part in parts).rstrip("\n")

    def render_all(self) -> str:
        return self.render(Passage(item.id) for item in self.history)

    def cost(self, passage: Passage) -> int:
        """The tokens that a passage adds, its heading aside."""
        if passage not in self._costs:
            self._costs[passage] = count_tokens(self._line(passage))
        return self._costs[passage]

    def tokens(self, passages: Sequence[Passage]) -> int:
        """The exact tokens of `render(passages)`.

        o200k joins nothing across a line break that is followed by neither a space nor a slash.
        Where every part meets the next at such a break, counts that are already known add up.
        """
        total, last = 0, ""
        for part in self._layout(passages):
            text, cost = (part, self._count(part)) if isinstance(part, str) else (self._line(part), self.cost(part))
            if text[-1] != "\n" or text[0].isspace() or text[0] == "/":
                return count_tokens(self.render(passages))
            total, last = total + cost, text
        return total - self._count(last) + self._count(last.rstrip("\n"))

    def fit(self, ranked: Iterable[Passage], budget: int | None) -> tuple[list[Passage], int]:
        """Keep, by rank, each passage that still fits. Returns them and their exact tokens when rendered."""
        kept = list(ranked) if budget is None else self.pack(ranked, budget)
        tokens = self.tokens(kept)
        # Lines that are counted apart can come to a few more tokens when they are joined.
        while budget is not None and tokens > budget:
            excess = tokens - budget
            while kept and excess > 0:
                excess -= self.cost(kept.pop())
            tokens = self.tokens(kept)
        return kept, tokens

    def pack(self, ranked: Iterable[Passage], room: int) -> list[Passage]:
        """Keep, by rank, each passage whose cost and new heading still fit."""
        kept: list[Passage] = []
        shown: set[_Heading | None] = {None}
        costs, headings = self._costs, self._headings
        for passage in ranked:
            cost = costs.get(passage) or self.cost(passage)
            if cost > room:
                continue
            heading = None if passage.item is None else headings[passage.item]
            if heading and heading not in shown:
                cost += self._count(heading[1])
            if cost <= room:
                room -= cost
                kept.append(passage)
                shown.add(heading)
        return kept

    def _layout(self, passages: Iterable[Passage]) -> list[Passage | str]:
        """The passages in the order of reading, with the headings between them."""
        passages = list(passages)
        parts: list[Passage | str] = [passage for passage in passages if passage.item is None]
        current = None
        for item, _, passage in sorted(((p.item, p.span or (), p) for p in passages if p.item is not None), key=_PLACE):
            if self._headings[item] != current:
                current = self._headings[item]
                if current[1]:
                    parts.append(current[1])
            parts.append(passage)
        return parts

    def _line(self, passage: Passage) -> str:
        if passage not in self._lines:
            item = passage.item
            self._lines[passage] = _note(passage) if item is None else _line(self.history[item], passage.span)
        return self._lines[passage]
