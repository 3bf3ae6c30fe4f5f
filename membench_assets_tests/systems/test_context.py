from datetime import datetime

from hypothesis import given, settings
from hypothesis import strategies as st

from membench_assets.systems.context import Context
from membench_assets.tokens import count_tokens
from membench_assets.types import Item, Passage

# Made of what o200k joins across a line break, so that adding up the lines' counts could go wrong.
TEXTS = st.lists(
    st.sampled_from(["cat", "Dog", " ", "\n", "\r", "/", ".", "?!", "'s", "12", "\u00a0", "\t", "猫"]), max_size=6
)
DATES = st.sampled_from([None, datetime(2023, 5, 8), datetime(2023, 6, 9)])


@st.composite
def recalls(draw):
    history, passages = [], []
    for number in range(draw(st.integers(0, 6))):
        text, kind = "".join(draw(TEXTS)), draw(st.sampled_from(["turn", "turn", "turn", "chunk"]))
        speaker = draw(st.sampled_from([None, "Ines", "Ines", "/x"]))
        history.append(Item(number, text, kind, draw(st.integers(0, 1)), speaker, date=draw(DATES)))
        passages.append(Passage(number, draw(st.sampled_from([None, None, (0, len(text) // 2)]))))
    passages += [Passage(text="".join(text)) for text in draw(st.lists(TEXTS, max_size=1))]
    return history, draw(st.permutations(passages))


@settings(max_examples=300, derandomize=True, deadline=None)
@given(recalls(), st.none() | st.integers(1, 60))
def test_tokens_are_those_of_the_rendered_text_and_stay_within_the_budget(recall, budget):
    history, ranked = recall
    context = Context(history)
    kept, tokens = context.fit(ranked, budget)
    assert tokens == count_tokens(context.render(kept))
    assert kept == ranked if budget is None else tokens <= budget


def test_items_are_shown_in_order_under_their_dates_after_written_text():
    may, june = datetime(2023, 5, 8), datetime(2023, 6, 9)
    history = [Item(0, "Hello there.", speaker="Ines", date=may), Item(1, "Bye.", session=1, role="user", date=june)]
    rendered = Context(history).render([Passage(1), Passage(text="A note."), Passage(0, (0, 5))])
    assert rendered == "- A note.\n[8 May 2023]\nInes: Hello...\n[9 June 2023]\nuser: Bye."


def test_a_passage_that_does_not_fit_is_skipped_and_later_ones_still_get_in():
    history = [Item(0, "word " * 50), Item(1, "short")]
    assert Context(history).fit([Passage(0), Passage(1)], 10) == ([Passage(1)], 1)
