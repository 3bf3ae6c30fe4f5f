"""Takes as much haystack as a length needs, and puts needles into it."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, groupby, islice
from typing import NamedTuple

from membench_assets.benchmarks.needles.corpus import Chunk, Piece, piece
from membench_assets.tokens import count_tokens
from membench_assets.types import Item

_SLACK = 5  # tokens by which a filler may miss its length, or this share of it if that is more:
_SLACK_SHARE = 0.002
_MEASUREMENTS = 8

Insert = tuple[int, str]  # a text, before the piece with this number


class Extent(NamedTuple):
    """Where a filler ends: after this many whole pieces and this many characters of the next."""

    pieces: int
    characters: int


class _Placed(NamedTuple):
    chunk: int
    document: int
    piece: Piece


def _flatten(chunks: Iterable[Chunk]) -> Iterator[_Placed]:
    return (_Placed(number, chunk.document, one) for number, chunk in enumerate(chunks) for one in chunk.pieces)


def _broken_off(whole: Piece, characters: int) -> Piece:
    return piece(whole.text[:characters].rstrip() + "...\n", whole.code)


class Filler:
    """The start of a stream of chunks. It ends at the end of a sentence or line, or breaks one off."""

    def __init__(self, chunks: Iterable[Chunk], extent: Extent) -> None:
        *self._placed, following = islice(_flatten(chunks), extent.pieces + 1)
        if extent.characters:
            self._placed.append(following._replace(piece=_broken_off(following.piece, extent.characters)))
        self._starts = [0, *accumulate(placed.piece.tokens for placed in self._placed)]
        self.boundary_count = len(self._starts)

    def boundary_at(self, depth: float) -> int:
        """The boundary nearest to a share of the filler's tokens."""
        wanted = depth * self._starts[-1]
        after = bisect_left(self._starts, wanted)
        return min(max(after - 1, 0), after, key=lambda boundary: abs(self._starts[boundary] - wanted))

    def depth_of(self, boundary: int) -> float:
        return self._starts[boundary] / self._starts[-1]

    def item_of(self, boundary: int) -> int:
        """The item that takes a text inserted at this boundary."""
        return self._placed[min(boundary, len(self._placed) - 1)].chunk

    def history(self, inserts: Sequence[Insert] = ()) -> tuple[Item, ...]:
        """The filler as items. An inserted text joins the chunk around it, so a system cannot spot it."""
        texts = [placed.piece.text for placed in self._placed]
        by_boundary = defaultdict(list)
        for boundary, text in inserts:
            code = self._placed[min(boundary, len(texts) - 1)].piece.code
            by_boundary[boundary].append(text + (" " if text[-1] in ".!?" and not code else "\n"))
        for boundary, inserted in by_boundary.items():
            if boundary < len(texts):
                texts[boundary] = "".join(inserted) + texts[boundary]
            else:
                texts[-1] += "".join(inserted).rstrip() + "\n"

        items: list[Item] = []
        for _, of_document in groupby(zip(self._placed, texts, strict=True), key=lambda pair: pair[0].document):
            session = items[-1].session + 1 if items else 0
            for number, of_chunk in groupby(of_document, key=lambda pair: pair[0].chunk):
                text = "".join(text for _, text in of_chunk)
                items.append(Item(number, text if text[-1].isspace() else text + "\n", "chunk", session))
        return tuple(items)


def joined(history: Iterable[Item]) -> str:
    """The context that a reader sees of a whole needle history: every chunk ends in white space."""
    return "".join(item.text for item in history).rstrip("\n")


def fit(chunks: Sequence[Chunk], tokens: int, inserted: Sequence[str]) -> Extent:
    """The extent at which the filler and the inserted texts come to `tokens`. `chunks` must hold more than that."""
    pieces = [placed.piece for placed in _flatten(chunks)]
    starts = [0, *accumulate(one.tokens for one in pieces)]
    slack = max(_SLACK, int(tokens * _SLACK_SHARE))
    # Pieces that are counted apart come to a little more or less when they are joined: measure, and aim again.
    aim = tokens - sum(map(count_tokens, inserted))
    misses: dict[Extent, int] = {}
    for _ in range(_MEASUREMENTS):
        whole = min(bisect_left(starts, aim + 1), len(pieces)) - 1
        room = aim - starts[whole]
        extent = Extent(whole, _characters_within(pieces[whole], room) if room > slack or not whole else 0)
        filler = Filler(chunks, extent)
        spread = [(filler.boundary_at(number / len(inserted)), text) for number, text in enumerate(inserted)]
        misses[extent] = count_tokens(joined(filler.history(spread))) - tokens
        if abs(misses[extent]) <= slack:
            break
        aim = max(aim - misses[extent], 1)
    return min(misses, key=lambda extent: abs(misses[extent]))


def _characters_within(whole: Piece, room: int) -> int:
    """How much of a piece fits `room` tokens, up to the end of a word if one is near."""
    fitting = bisect_left(range(len(whole.text)), room + 1, key=lambda end: _broken_off(whole, end).tokens) - 1
    word_end = whole.text.rfind(" ", max(fitting - 12, 0), fitting + 1)
    return max(word_end if word_end > 0 else fitting, 1)
