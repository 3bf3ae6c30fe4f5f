"""Cuts a haystack into pieces, between which a needle may go, and yields them in a seeded order."""

import random
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import count, pairwise
from pathlib import PurePosixPath
from typing import NamedTuple

from membench_assets.batching import pack
from membench_assets.benchmarks.chunks import split_text
from membench_assets.errors import MembenchError
from membench_assets.phrases import plain
from membench_assets.tokens import count_tokens
from membench_assets.types import Document

CHUNK_TOKENS = 128
_PROSE = frozenset({"", ".txt", ".md", ".markdown", ".rst", ".tex"})

_NOT_AN_ABBREVIATION = "".join(rf"(?<!\b{word})" for word in (r"[A-Za-z]", "Mr", "Ms", "Mrs", "Dr", "St", "vs", "al"))
_SENTENCE_END = re.compile(
    rf"""{_NOT_AN_ABBREVIATION}[.!?]["'\u2019\u201d)\]]*\s++(?![a-z0-9])|[\u3002\uff01\uff1f]\s*|\n\n\s*"""
)
_LINE_END = re.compile(r"(?<!\\)\n+")


class Piece(NamedTuple):
    """A sentence of prose or a line of code, with the white space after it."""

    text: str
    tokens: int
    code: bool


class Chunk(NamedTuple):
    document: int
    pieces: Sequence[Piece]


def piece(text: str, code: bool) -> Piece:
    # A space at the end merges into the first token of the next word.
    return Piece(text, count_tokens(text.rstrip(" ")), code)


def _split_after(end: re.Pattern[str], text: str) -> Iterator[str]:
    cuts = [0, *(found.end() for found in end.finditer(text)), len(text)]
    return (text[start:stop] for start, stop in pairwise(cuts) if start < stop)


def _pieces(document: Document) -> Iterator[Piece]:
    code = PurePosixPath(document.name).suffix.lower() not in _PROSE
    text = (f"# {document.name}\n" if code else "") + document.text.strip() + "\n\n"
    for part in _split_after(_LINE_END if code else _SENTENCE_END, text):
        *overlong, last = split_text(part)
        yield from (piece(line if line.endswith("\n") else line.rstrip() + "\n", code) for line in overlong)
        yield piece(last, code)


def _chunks(document: int, pieces: Iterable[Piece]) -> Iterator[Chunk]:
    return (Chunk(document, held) for held in pack(pieces, lambda one: one.tokens, CHUNK_TOKENS))


class Corpus:
    """A haystack's documents in chunks. Chunks do not depend on length or depth, so their embeddings are reused."""

    def __init__(self, documents: Sequence[Document]) -> None:
        self._documents = [
            list(_chunks(number, _pieces(document)))
            for number, document in enumerate(documents)
            if document.text.strip()
        ]
        self._stating: dict[tuple[str, ...], frozenset[str]] = {}

    @cached_property
    def _all_pieces(self) -> list[Piece]:
        return [one for chunks in self._documents for chunk in chunks for one in chunk.pieces]

    @cached_property
    def _words(self) -> dict[str, str]:
        return {one.text: plain(one.text) for one in self._all_pieces}

    def stream(self, seed: str, shuffled: bool, without: tuple[str, ...]) -> Iterator[Chunk]:
        """Yield chunks endlessly, repeating the corpus. Pieces that state a phrase in `without` are elided."""
        if without not in self._stating:
            phrases = [plain(phrase) for phrase in without]
            self._stating[without] = frozenset(
                text for text, words in self._words.items() if any(phrase in words for phrase in phrases)
            )
        stating = self._stating[without]
        if all(text in stating or text.isspace() for text in self._words):
            raise MembenchError("The haystack has no text, apart from any that states the needle's own fact.")
        for lap in count():
            for chunk in self._lap(random.Random(f"{seed}/{lap}"), shuffled):
                yield Chunk(chunk.document, [_elided(one) if one.text in stating else one for one in chunk.pieces])

    def _lap(self, order: random.Random, shuffled: bool) -> Iterator[Chunk]:
        # Sorting by `random()` gives the same order in every version of Python, which `shuffle` does not promise.
        if shuffled:
            return _chunks(0, sorted(self._all_pieces, key=lambda _: order.random()))
        return (chunk for chunks in sorted(self._documents, key=lambda _: order.random()) for chunk in chunks)


def _elided(stating: Piece) -> Piece:
    """An ellipsis in the place of a piece. In Python it is a statement, so the code around it stays valid."""
    text = stating.text
    return piece(text[: len(text) - len(text.lstrip())] + "..." + text[len(text.rstrip()) :], stating.code)
