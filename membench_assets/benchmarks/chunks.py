"""Cuts documents into chunk items."""

import re
from collections.abc import Iterable, Iterator

from membench_assets.types import Document, Item

CHUNK_CHARS = 1000

# Where a chunk may end, best first: a paragraph, a line, a sentence, a word.
_BREAKS = [re.compile(mark) for mark in (r"\n\s*\n", r"\n", r"[.!?][\"')\]]*\s+|[\u3002\uff01\uff1f]", r"\s+")]


def split_text(text: str, size: int = CHUNK_CHARS) -> Iterator[str]:
    """Pieces of at most `size` characters that join to exactly `text`. Each ends at the best break in its last half."""
    start = 0
    while len(text) - start > size:
        ends = ([found.end() for found in mark.finditer(text, start + size // 2, start + size)] for mark in _BREAKS)
        end = next((found[-1] for found in ends if found), start + size)
        yield text[start:end]
        start = end
    if start < len(text):
        yield text[start:]


def chunk_documents(documents: Iterable[Document]) -> tuple[Item, ...]:
    """A history in which each document is a session, numbered by position. A name, unless empty, is the title."""
    items: list[Item] = []
    for session, document in enumerate(documents):
        details = {"title": document.name} if document.name else {}
        for piece in split_text(document.text):
            items.append(Item(len(items), piece, "chunk", session, details=details))
    return tuple(items)
