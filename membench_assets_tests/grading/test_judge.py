import json
import re
from dataclasses import replace

import pytest
from msgspec import structs
from pydantic import ValidationError

from membench_assets.grading.judge import JudgeSettings
from membench_assets.types import Status
from membench_assets_tests.grading.attempts import attempt, judging, label


def fenced(prompt):
    return re.findall(r"```\n(.*?)\n```", prompt, re.DOTALL)[-1]


def test_an_unreadable_verdict_is_unscored_and_asked_again(tmp_path):
    verdicts = {"a": label("CORRECT"), "b": label("INCORRECT"), "c": "not correct"}
    attempts = [attempt(reply, id=reply) for reply in verdicts]
    with judging(tmp_path, lambda prompt: verdicts[fenced(prompt)]) as bench:
        first = bench.judgements("locomo", attempts)
        verdicts["c"] = label("WRONG")
        second = bench.grades("locomo", attempts)
    assert [(one.grade.status, one.grade.score, one.grade.label) for one in first] == [
        ("ok", 1, True),
        ("ok", 0, False),
        ("unreadable", None, None),
    ]
    assert first[2].failure.raw == "not correct"
    assert {one.grade.protocol_hash for one in first} == {bench.judge("locomo").protocol_hash}
    assert ([grade.score for grade in second], len(bench.prompts)) == ([1, 0, 0], 4)


def test_the_judge_is_not_asked_what_cannot_be_graded(tmp_path):
    attempts = [
        attempt(None, status=Status.REFUSED),
        attempt("Porto", None),
        attempt("Not mentioned", type="adversarial", abstention=True),
    ]
    with judging(tmp_path, lambda _: label("CORRECT")) as bench:
        grades = bench.grades("locomo", attempts)
    assert [grade.status for grade in grades] == ["refused", "unscorable", "unscorable"]
    assert bench.prompts == []


def nugget_judge(prompt):
    """Each rubric item says the mark that it is to get, and each line the event that it is."""
    if mark := re.search(r"Rubric item: (\S+)", prompt):
        return json.dumps({"score": mark[1]})
    return fenced(prompt)[0]


@pytest.mark.parametrize(
    ("marks", "score", "passes"), [((1, 0.5, 0.5), 0.667, True), ((0, 1, 0, 0), 0.25, False), ((1, 0), 0.5, True)]
)
def test_each_nugget_is_marked_alone_and_halves_are_kept(tmp_path, marks, score, passes):
    rubric = tuple(f"{mark} for item {number}" for number, mark in enumerate(marks))
    with judging(tmp_path, nugget_judge) as bench:
        (grade,) = bench.grades("beam", [attempt("a reply", rubric=rubric)])
    assert (round(grade.score, 3), grade.label, grade.nuggets) == (score, passes, marks)
    assert grade.metrics["pass_rate"] == passes
    assert [prompt.count(" for item ") for prompt in bench.prompts] == [1] * len(marks)
    assert all("Where is q?" in prompt for prompt in bench.prompts)


def test_one_unreadable_nugget_leaves_its_answer_unscored(tmp_path):
    attempts = [attempt("x", id="a", rubric=("1 a", "0.8 b", "1 c")), attempt("x", id="b", rubric=("0.5 d",))]
    with judging(tmp_path, nugget_judge) as bench:
        assert [grade.score for grade in bench.grades("beam", attempts)] == [None, 0.5]


def test_kendall_tau_is_an_option_for_event_ordering(tmp_path):
    reply, rubric = "1 A\n\n2 B\n0 X\n0 Y", ("1 A", "0.5 B")
    attempts = [attempt(reply, type=kind, rubric=rubric) for kind in ("event_ordering", "summarization")]
    with judging(tmp_path, nugget_judge) as bench:
        ordering, other = bench.grades("beam", attempts, {"kendall_tau": True})
        (plain,) = bench.grades("beam", attempts[:1])
    assert (ordering.score, round(ordering.metrics["kendall_tau"], 3)) == (0.75, 0.956)
    assert "kendall_tau" not in other.metrics | plain.metrics


def test_votes_are_separate_calls_whose_mean_is_the_score(tmp_path):
    verdicts = iter(["WRONG", "CORRECT", "CORRECT"])
    with judging(tmp_path, lambda _: label(next(verdicts))) as bench:
        (grade,) = bench.grades("locomo", [attempt("Porto")], votes=3)
        assert bench.grades("locomo", [attempt("Porto")], votes=3) == [grade]
    assert (round(grade.score, 3), grade.label, sorted(grade.votes), len(bench.prompts)) == (0.667, True, [0, 1, 1], 3)
    with pytest.raises(ValidationError, match="odd number"):
        JudgeSettings(model="openai:judge", votes=2)


def test_both_turns_of_a_dialogue_are_rated(tmp_path):
    one = attempt("5 stars", None, details={"follow_up_answers": ["By tram."]})
    question = structs.replace(one.question, follow_ups=("How do I get there?",))
    both = replace(one, question=question, answer=structs.replace(one.answer, follow_ups=("2 stars",)))
    with judging(tmp_path, lambda prompt: json.dumps({"rating": int(fenced(prompt)[0])})) as bench:
        grade, unfinished = bench.grades("rating", [both, replace(one, question=question)], concurrency=1)
    assert grade.metrics == {"rating": 0.625, "rating_turn_1": 1, "rating_turn_2": 0.25}
    assert (grade.label, unfinished.score) == (None, None)
    (second,) = (prompt for prompt in bench.prompts if "By tram." in prompt)
    assert "User: Where is q?\nAssistant: 5 stars" in second


def test_the_needle_judge_names_the_distractor(tmp_path):
    details = {"distractors": ["It is Porto.", "It is Faro."]}
    words = ["correct", "abstained", "distractor-2", "distractor-3", "not correct", ""]
    with judging(tmp_path, fenced) as bench:
        grades = bench.grades("needle", [attempt(word, details=details) for word in words])
    assert [(grade.label, grade.score) for grade in grades[:3]] == [
        ("correct", 1),
        ("abstained", 0),
        ("distractor-2", 0),
    ]
    assert [grade.score for grade in grades[3:]] == [None] * 3
