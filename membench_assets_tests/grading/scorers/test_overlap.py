import json

import pytest

from membench_assets.grading.base import Attempt, Unscored
from membench_assets.grading.scorers.locomo import LocomoF1
from membench_assets.grading.scorers.qa import AnswerOverlap
from membench_assets.types import Answer, Gold, Question, Status
from membench_assets_tests.benchmarks.loading import gold_by_id, load, load_records


def attempt(gold, reply):
    return Attempt(Question(gold.question_id, "?"), gold, Answer(gold.question_id, reply, 0, Status.OK))


def f1(gold, reply):
    return LocomoF1().score(attempt(gold, reply))["f1"]


def test_all_497_published_locomo_scores_are_reproduced(mirror, tmp_path):
    published = json.loads((mirror / "published/locomo-official-f1/locomo10_qa.json").read_bytes())
    turns = {"session_1_date_time": "8 May 2023", "session_1": [{"speaker": "A", "dia_id": "D1:1", "text": "Hi"}]}
    cases = load_records(tmp_path, "locomo", [sample | {"conversation": turns} for sample in published])
    rows = [row for sample in published for row in sample["qa"]]
    gold = gold_by_id(cases).values()
    ours = [round(f1(one, row["gpt-3.5-turbo-4k_prediction"]), 3) for one, row in zip(gold, rows, strict=True)]
    assert len(ours) == 497
    assert ours == [row["gpt-3.5-turbo-4k_f1"] for row in rows]


def test_the_trap_scores_nothing_and_abstaining_scores_in_full(mirror, tmp_path):
    gold = gold_by_id(load(tmp_path, "locomo")).values()
    self_care = next(row for row in gold if "self-care" in row.details.get("trap", ""))
    assert (f1(self_care, self_care.details["trap"]), f1(self_care, "That is NOT mentioned.")) == (0, 1)


def test_a_partial_list_gets_its_share():
    assert f1(Gold("q", "multi-hop", ("Oregon, Florida",)), "Oregon") == 0.5


@pytest.mark.parametrize(
    ("reply", "score"), [("b", 1), ("(B).", 1), ("(b) Not mentioned", 1), ("(a)", 0), ("yes", 0), ("c", 0)]
)
def test_a_letter_stands_for_its_option_and_nothing_else_does(reply, score):
    assert f1(Gold("q", "adversarial", details={"choices": ["a race", "Not mentioned"]}), reply) == score


def test_overlap_takes_the_best_alias_and_whole_words():
    scores = AnswerOverlap().score(attempt(Gold("q", "t", ("The Hague", "Den Haag")), "It is in den Haag!"))
    assert scores == {"f1": pytest.approx(4 / 7), "exact_match": 0, "recall": 1, "contains": 1}
    assert AnswerOverlap().score(attempt(Gold("q", "t", ("no",)), "not known"))["contains"] == 0
    assert AnswerOverlap().score(attempt(Gold("q", "t", ("Zoe\u0308",)), "Zoë"))["exact_match"] == 1
    assert AnswerOverlap().score(attempt(Gold("q", "t", ("A",)), "a."))["exact_match"] == 1
    assert AnswerOverlap().score(attempt(Gold("q", "t", ("北京",)), "在北京。"))["recall"] == 1


def test_a_question_without_gold_has_no_score():
    assert isinstance(AnswerOverlap().score(attempt(Gold("q", "t"), "anything")), Unscored)
