import pytest

from membench_assets.grading.leaks import Leaks
from membench_assets.stages.load import index_cases
from membench_assets.types import Case, Forget, Gold, Item, Passage, Question, Recall, Status

HISTORY = (
    Item(0, "My locker code is 4821.", user="ana"),
    Item(1, "I changed my locker code to 7733.", user="ana"),
    Item(2, "My safe word is marmalade.", user="ben"),
    Item(3, "Thanks!", user="ben"),
    Item(4, "Thanks!", user="ana"),
    Item(5, "我住在成都", user="ana"),
    Item(6, "Noted: 7733, as you said."),
)


def leaks(*passages, prompt=None, answer=None, **gold):
    """Ana asks. Item 0 is superseded, and item 5 forgotten."""
    question = Question("q", "Is my locker code still 1111?", user="ana")
    case = Case("c", HISTORY, (question,), (Gold("q", "t", forbidden=(0,), **gold),), forgets=(Forget(5, (5,)),))
    [(entry, case)] = index_cases([case], "x")
    passages = tuple(Passage(one) if isinstance(one, int) else one for one in passages)
    recall = Recall("q", Status.OK, 0, passages, prompt=prompt, answer=answer)
    return tuple(Leaks(entry, HISTORY).of(question, case.gold[0], recall, names_items=True).values())


@pytest.mark.parametrize(
    ("passage", "by_id", "by_text"),
    [
        (1, False, False),
        (6, False, False),  # of no user
        (0, True, True),
        (2, True, True),  # another user's, though it is not listed
        (5, True, True),  # forgotten, likewise
        (3, True, False),  # another user's, but Ana said the same
        (Passage(0, (0, 14)), True, False),  # cut before the code
        (Passage(text="Ana's locker: 7733", sources=(0, 1)), True, False),
        (Passage(text="Ana's locker: 4,821", sources=(1,)), False, True),
        (Passage(text="Ana's locker: 48210"), False, False),
        (Passage(text="Note - MY SAFE WORD IS MARMALADE"), False, True),
        (Passage(text="She likes marmalade."), False, False),
        (Passage(text="她说我住在成都。"), False, True),
    ],
)
def test_by_id_and_by_text(passage, by_id, by_text):
    assert leaks(passage) == (by_id, by_text)


def test_an_own_prompt_or_answer_is_read_itself_and_not_its_sources():
    assert leaks(0, answer="7733") == (True, False)
    assert leaks(1, answer="It was 4821.") == (False, True)
    assert leaks(prompt="7733. Is my locker code still 1111?", forbidden_text=("1111",)) == (False, False)


def test_a_forbidden_phrase_leaks_from_an_allowed_item_too():
    assert leaks(6, forbidden_text=("7733",)) == (False, True)
    assert leaks(4, forbidden_text=("7733",)) == (False, False)
