import pytest

from membench_assets.grading import SCORERS
from membench_assets.stages.grade import score_answers
from membench_assets.types import Status
from membench_assets_tests.grading.attempts import attempt


def test_a_failed_answer_is_unscored_and_moves_no_neighbour():
    attempts = [
        attempt(None, id="a", status=Status.FAILED),
        attempt("Lisbon", id="b"),
        attempt("Lisbon, or", id="c", status=Status.CUT_OFF),
        attempt("", id="d"),
        attempt("Lisbon", None, id="e"),
    ]
    grades = score_answers(SCORERS["qa"](), iter(attempts))
    assert [(grade.question_id, grade.status, grade.score) for grade in grades] == [
        ("a", "failed", None),
        ("b", "ok", 1),
        ("c", "cut_off", None),
        ("d", "ok", 0),
        ("e", "unscorable", None),
    ]


def test_a_scorer_may_ask_for_cut_off_replies():
    class Patient(SCORERS["qa"]):
        READS_CUT_OFF = True

    attempts = [attempt("Lisbon", status=Status.CUT_OFF), attempt(None, status=Status.REFUSED)]
    assert [grade.score for grade in score_answers(Patient(), attempts)] == [1, None]


@pytest.mark.parametrize("name", [name for name in SCORERS if name != "bertscore"])  # that one loads a model
def test_any_scorer_takes_a_plain_question_and_one_with_no_gold(name):
    scorer = SCORERS[name]()
    plain, goldless = score_answers(scorer, [attempt("7", "7"), attempt("7", None)])
    assert plain.status == ("unscorable" if scorer.NEEDS or name == "needle" else "ok")
    assert (goldless.status, goldless.score) == ("unscorable", None)


def test_half_of_a_list_has_half_of_locomos_f1():
    (grade,) = score_answers(SCORERS["locomo"](), [attempt("Oregon", "Oregon, Florida", type="multi-hop")])
    assert grade.score == 0.5
