from msgspec.structs import replace

from membench_assets.systems.model_memories.blocks import MAX_CHARS, cut_blocks
from membench_assets.types import Item
from membench_assets_tests.systems.kit import HISTORY, JUNE


def test_a_block_is_one_session_as_a_reader_sees_it():
    first, second = cut_blocks(HISTORY)
    assert first.text == "[8 May 2023]\nInes: I adopted a greyhound called Biscuit.\nTobias: I bought a kayak."
    assert (first.sources, second.sources, second.date) == ((0, 1), (2,), JUNE)


def test_blocks_end_with_the_day_and_at_the_item_limit():
    one_session = [replace(item, session=0) for item in HISTORY]
    assert [block.sources for block in cut_blocks(one_session)] == [(0, 1), (2,)]
    assert [block.sources for block in cut_blocks(HISTORY, max_items=1)] == [(0,), (1,), (2,)]


def test_a_long_item_is_cut_at_spaces_and_loses_nothing():
    history = [Item(0, "kayak " * MAX_CHARS, speaker="Ines", date=JUNE), Item(1, "x" * 2 * MAX_CHARS, date=JUNE)]
    blocks = cut_blocks(history)
    pieces = [text for block in blocks for _, text in block.parts]
    assert "".join(pieces) == history[0].text + history[1].text
    assert all(piece.endswith(("kayak ", "x")) for piece in pieces)
    assert max(len(block.text) for block in blocks) <= 10_000
