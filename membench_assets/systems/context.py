"""Renders recalled passages as the context that a reader sees, and holds them to a budget."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cached_property

from membench_assets.tokens import count_tokens
from membench_assets.types import Item, Passage

VERSION = 1

_Heading = tuple[int, str]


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

    def __init__(self, history: Sequence[Item]) -> None:
        self.history = history
        self._costs: dict[Passage, int] = {}

    @cached_property
    def _headings(self) -> list[_Heading]:
        return [(item.session, _heading(item)) for item in self.history]

    def render(self, passages: Iterable[Passage]) -> str:
        passages = list(passages)
        lines = [_note(passage) for passage in passages if passage.item is None]
        current = None
        for item, span in sorted((p.item, p.span or ()) for p in passages if p.item is not None):
            if self._headings[item] != current:
                current = self._headings[item]
                lines.append(current[1])
            lines.append(_line(self.history[item], span or None))
        return "".join(lines).rstrip("\n")

    def render_all(self) -> str:
        return self.render(Passage(item.id) for item in self.history)

    def cost(self, passage: Passage) -> int:
        """The tokens that a passage adds, its heading aside."""
        if passage not in self._costs:
            line = _note(passage) if passage.item is None else _line(self.history[passage.item], passage.span)
            self._costs[passage] = count_tokens(line)
        return self._costs[passage]

    def fit(self, ranked: Iterable[Passage], budget: int | None) -> tuple[list[Passage], int]:
        """Keep, by rank, each passage that still fits. Returns them and their exact tokens when rendered."""
        kept = list(ranked) if budget is None else self._pack(ranked, budget)
        tokens = count_tokens(self.render(kept))
        # Lines that are counted apart can come to a few more tokens when they are joined.
        while budget is not None and tokens > budget:
            excess = tokens - budget
            while kept and excess > 0:
                excess -= self.cost(kept.pop())
            tokens = count_tokens(self.render(kept))
        return kept, tokens

    def _pack(self, ranked: Iterable[Passage], room: int) -> list[Passage]:
        kept: list[Passage] = []
        shown: set[_Heading | None] = {None}
        for passage in ranked:
            cost = self.cost(passage)
            heading = None if passage.item is None else self._headings[passage.item]
            if cost <= room and heading and heading not in shown:
                cost += count_tokens(heading[1])
            if cost <= room:
                room -= cost
                kept.append(passage)
                shown.add(heading)
        return kept
