import pytest

from membench_assets.grading import SCORERS
from membench_assets.stages.grade import score_answers
from membench_assets.types import Status
from membench_assets_tests.grading.attempts import attempt


@pytest.mark.parametrize(
    ("reply", "right"),
    [
        ("(b)", 1),
        ("B", 1),
        ("Not (a). <final_answer>(B)</final_answer>", 1),
        ("It is (b). <final_answer>that one", 1),
        ("(b) is a good reply", 1),
        ("b is a good reply", 0),
        ("(a) or (b)", 0),
        ("<final_answer>(b) <final_answer>(c)", 0),
        ("two", 0),
        ("", 0),
    ],
)
def test_personamem_wants_the_right_letter_alone(reply, right):
    asked = attempt(reply, details={"options": ["one", "two", "three", "four"], "letter": "B"})
    assert SCORERS["personamem"]().score(asked)["accuracy"] == right


@pytest.mark.parametrize(
    ("reply", "gold", "scores"),
    [
        ("the  U.S. Navy", "US navy", [1, 1]),
        ("Romania or Chile", "Oman", [1, 0]),
        ("Navy", "US Navy", [0, 0]),
        ("pesapallo", "pesäpallo", [0, 0]),
    ],
)
def test_substring_match(reply, gold, scores):
    assert list(SCORERS["substring"]().score(attempt(reply, gold)).values()) == scores


@pytest.mark.parametrize("scorer", ["choice", "substring"])
def test_a_question_with_nothing_to_match_is_not_scored(scorer):
    assert score_answers(SCORERS[scorer](), [attempt("A", "The")])[0].status is Status.UNSCORABLE
