import pytest

from membench_assets.systems.base import InvalidRecall
from membench_assets.systems.context import Context
from membench_assets.systems.services.sent_texts import Hit, SentTexts, line_of
from membench_assets.types import Item, Passage
from membench_assets_tests.systems.kit import JUNE, MAY

HISTORY = (
    Item(0, "I adopted a greyhound called Biscuit, who sleeps all day.", speaker="Ines", date=MAY),
    Item(1, "Bye!", speaker="Tobias", date=MAY),
    Item(2, " I moved to Porto in the spring.\n", session=1, speaker="Ines", date=JUNE),
    Item(3, "Bye!", session=1, speaker="Tobias", date=JUNE),
)


@pytest.fixture
def sent():
    sent = SentTexts(HISTORY)
    for item in HISTORY:
        sent.add(line_of(item), [Passage(item.id)], f"m{item.id}")
    return sent


@pytest.mark.parametrize(
    ("hit", "passage"),
    [
        (Hit("Ines:  I moved to Porto in the spring."), Passage(2)),
        (Hit("I moved to Porto in the spring."), Passage(2)),
        (Hit("greyhound called Biscuit, who"), Passage(0, (12, 41))),
        (Hit("greyhound"), Passage(text="greyhound")),
        (Hit("greyhound", "m0"), Passage(0, (12, 21))),
        (Hit(None, "m3"), Passage(3)),
        (Hit("Tobias: Bye!", "m3"), Passage(3)),
        (Hit("Ines has a dog.", "m0", JUNE), Passage(text="Ines has a dog.", sources=(0,), date=MAY)),
        (Hit("Ines has a dog.", "other", JUNE), Passage(text="Ines has a dog.", date=JUNE)),
    ],
)
def test_one_result(sent, hit, passage):
    assert sent.passages([hit]) == [passage]


def test_equal_texts_stand_for_their_items_in_order(sent):
    assert sent.passages([Hit("Tobias: Bye!")]) == [Passage(1)]
    assert sent.passages([Hit("Tobias: Bye!")] * 2) == [Passage(1), Passage(3)]


def test_turns_inside_other_text_are_only_its_sources(sent):
    text = f"On 8 May: {line_of(HISTORY[0])}\n- Tobias: Bye!\nIn short, a dog."
    assert sent.passages([Hit(text)]) == [Passage(text=text, sources=(0, 1), date=MAY)]
    assert sent.passages([Hit("Tobias: Bye! he said")]) == [Passage(text="Tobias: Bye! he said")]


def test_a_piece_of_a_transcript():
    sent, transcript = SentTexts(HISTORY), Context(HISTORY).render_all()
    sent.add(transcript, map(Passage, range(4)))
    piece = transcript[transcript.index("who sleeps") : transcript.index(" in the spring")]
    assert sent.passages([Hit(piece)]) == [Passage(0, (38, 57)), Passage(1), Passage(2, (1, 17))]
    assert sent.passages([Hit(transcript)]) == list(map(Passage, range(4)))


def test_an_unknown_id_with_no_text_is_an_error(sent):
    with pytest.raises(InvalidRecall, match="not of this case"):
        sent.passages([Hit(None, "m9")])


@pytest.mark.parametrize("returned", ["{}", "{:.30}", "Note: {}"])
def test_a_text_that_a_forgotten_item_or_another_user_has_too_is_no_leak(returned):
    text, sent = "The pool is closed on Mondays in winter.", SentTexts(())

    def traced():
        [passage] = sent.passages([Hit(returned.format(text))], "ben")
        return passage.sources or (passage.item,)

    for number, user in enumerate(("ana", "ben", "ben")):
        sent.extend_history([Item(number, text, user=user)])
        sent.add(text, [Passage(number)])
        assert traced() == (min(number, 1),)  # at first only another user has it
    sent.forget([1])
    assert traced() == (2,)
