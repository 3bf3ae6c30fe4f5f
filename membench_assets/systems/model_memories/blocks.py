"""Cuts a history into the pieces that a model or a memory service reads at one time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import groupby

from membench_assets.batching import pack
from membench_assets.systems.context import Context
from membench_assets.types import Item, Passage

MAX_CHARS = 9_000  # inside Zep's limit of 10,000 for an episode; the same for every system, so that they compare

_Piece = tuple[Item, int, int]


@dataclass(frozen=True)
class Block:
    """Neighbouring items of one session and one day."""

    parts: tuple[tuple[Item, str], ...]  # each item with its text, or with the piece of it that is here
    text: str  # as a reader would see it: the date, then a labelled line for each item

    @property
    def date(self) -> datetime | None:
        return self.parts[0][0].date

    @property
    def sources(self) -> tuple[int, ...]:
        return tuple(dict.fromkeys(item.id for item, _ in self.parts))

    @property
    def is_conversation(self) -> bool:
        return self.parts[0][0].kind == "turn"

    def note(self, text: str) -> Passage:
        """A passage of text that a system wrote from this block, with the block's sources and date."""
        return Passage(text=text, sources=self.sources, date=self.date)


def in_utc(date: datetime) -> datetime:
    """Benchmarks give no time zone. Reading theirs as UTC keeps the day, wherever this runs."""
    return date.astimezone(UTC) if date.tzinfo else date.replace(tzinfo=UTC)


def cut_blocks(history: Sequence[Item], max_items: int | None = None) -> list[Block]:
    """A block for each session, or several where it is long. No text is left out. The ids may start anywhere."""
    context = Context(history)
    blocks = []
    for _, session in groupby(history, lambda item: (item.session, item.date and item.date.date())):
        pieces = [piece for item in session for piece in _pieces(item)]
        for run in pack(pieces, lambda piece: len(_render([piece], context)) + 1, MAX_CHARS, max_items):
            parts = tuple((item, item.text[start:end]) for item, start, end in run)
            blocks.append(Block(parts, _render(run, context)))
    return blocks


def _pieces(item: Item) -> Iterator[_Piece]:
    start = 0
    while start < len(item.text):
        end = min(start + MAX_CHARS, len(item.text))
        if end < len(item.text):
            end = item.text.rfind(" ", start + MAX_CHARS // 2, end) + 1 or end
        yield item, start, end
        start = end


def _render(run: list[_Piece], context: Context) -> str:
    first = context.history[0].id
    return context.render(Passage(item.id - first, (start, end)) for item, start, end in run)
