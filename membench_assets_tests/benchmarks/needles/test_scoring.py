from collections import Counter

import pytest

from membench_assets.benchmarks import create_benchmark
from membench_assets.benchmarks.base import Materials
from membench_assets.grading import SCORERS
from membench_assets.grading.base import Attempt
from membench_assets.types import Answer, Document, Status


def cases(name, **own):
    return list(create_benchmark(name, own).load(Materials(None, [Document("a.txt", "The tide came in.")])))


def score(scorer, case, reply, status=Status.OK):
    return SCORERS[scorer]().score(Attempt(case.questions[0], case.gold[0], Answer(case.id, reply, 0, status)))


def needle(**pair):
    pair = {"id": "a", "question": "What was found?", **pair}
    return cases("needles", haystack="pg", pairs=[pair], lengths=200, depths=0)[0]


@pytest.mark.parametrize(
    ("pair", "reply", "accuracy"),
    [
        ({"answer": "Blue Heron"}, "It was the **blue  heron**.", 1),
        ({"answer": "Blue Heron"}, "The document does not say.", 0),
        ({"answer": 719}, "719s", 1),
        ({"answer": 719}, "1719, 7190 or 719.5", 0),
        ({"answer": "48,613"}, "48613 queries", 1),
        ({"answer": "東京"}, "答えは東京です。", 1),
        ({"answer": "We found seven old coins there.", "match": ["seven", 7]}, "7 coins", 1),
        ({"answer": "gold", "distractors": [{"text": "We lost tin.", "answer": "tin"}]}, "Interesting: gold.", 1),
        ({"answer": "gold", "distractors": [{"text": "We lost tin.", "answer": "tin"}]}, "Gold or tin.", 0),
    ],
)
def test_a_reply_is_right_when_it_holds_the_fact_alone(pair, reply, accuracy):
    assert score("needle", needle(**pair), reply) == {"accuracy": accuracy}


@pytest.mark.parametrize(
    "pair", [{"answer": "We found that writing every week helps."}, {"question": "Red or blue?", "answer": "blue"}]
)
def test_a_needle_that_no_phrase_decides_is_left_to_a_judge(pair):
    assert score("needle", needle(**pair), pair["answer"]).status == Status.UNSCORABLE


def test_the_odd_word_takes_chromas_positions():
    found = cases("repeated-words", words=[25, 100, 250, 1000])
    assert Counter(case.gold[0].details["words"] for case in found) == {25: 25, 100: 100, 250: 126, 1000: 101}
    assert found[2].history[0].text == "apple apple apples" + " apple" * 22
    assert found[-1].history[0].text.endswith(" apples")
    assert found[-1].questions[0].max_tokens > 2000


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["apple"] * 2 + ["apples"] + ["apple"] * 22, (1, 1, 1, 1)),
        (["apple"] * 25, (1 - 1 / 150, 0, 0, 1)),
        (["apple"] * 3 + ["apples"] + ["apple"] * 21, (1 - 2 / 150, 1, 0, 1)),
        (["apple"] * 2 + ["apples"], (18 / 150, 1, 1, 0)),
    ],
)
def test_a_copy_is_scored_by_its_edit_distance_and_its_odd_word(words, expected):
    scores = score("repeated-words", cases("repeated-words", words=25)[2], " ".join(words) + "\n")
    assert tuple(scores.values()) == pytest.approx(expected)


@pytest.mark.parametrize("reply", ["", "I will not write apple so many times."])
def test_a_refusal_to_copy_is_not_a_score(reply):
    assert score("repeated-words", cases("repeated-words", words=25)[0], reply).status == Status.REFUSED


def test_a_copy_that_runs_on_is_scored_but_one_that_a_limit_stopped_early_is_not():
    case = cases("repeated-words", words=25)[0]
    assert score("repeated-words", case, "apple " * 60, Status.CUT_OFF)["similarity"] < 0.5
    assert score("repeated-words", case, "apple " * 20, Status.CUT_OFF).status == Status.CUT_OFF
