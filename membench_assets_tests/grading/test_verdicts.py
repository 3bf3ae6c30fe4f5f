import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from membench_assets.grading.verdicts import read_verdict

LABELS = {"CORRECT": 1, "WRONG": 0, "INCORRECT": 0}
YES_NO = {"yes": 1, "no": 0}
HALVES = {"1": 1, "0.5": 0.5, "0": 0}

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)
_PIECES = ["CORRECT", "WRONG", "not ", '{"label": "CORRECT"}', '"label"', "{", "}", ":", '"', "\n", "```", "\\", "yes"]
awkward = st.lists(st.sampled_from(_PIECES) | st.text(max_size=4), max_size=8).map("".join)


def score(text, verdicts=LABELS, key="label", graded=""):
    verdict = read_verdict(text, verdicts, key, graded)
    return verdict and verdict.score


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("CORRECT", 1),
        ("INCORRECT", 0),
        ("**Wrong.**", 0),
        ('{"label": "correct"}', 1),
        ('{"Label": "CORRECT"}', 1),
        ('The dates agree.\n```json\n{"label": "CORRECT"}\n```', 1),
        ('{"reason": "It is not CORRECT", "label": "WRONG"}', 0),
        ("not correct", None),
        ("CORRECT or WRONG", None),
        ('{"label": "not correct"}', None),
        ('{"label": "CORRECT", "label": "WRONG"}', None),
        ('{"label": "CORRECT", "LABEL": "WRONG"}', None),
        ('{"label": "CORRECT"} {"label": "WRONG"}', None),
        ('{"label": ["CORRECT"]}', None),
        ('{"label": "CORRECT"', None),
        ('{"a":' * 100_000, None),
        ("", None),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_a_verdict_is_never_found_by_substring(text, expected):
    assert score(text) == expected


@pytest.mark.parametrize(("text", "expected"), [("Yes.", 1), (" no\n", 0), ("eyes", None), ("yes and no", None)])
def test_one_word_verdicts(text, expected):
    assert score(text, YES_NO, None) == expected


@pytest.mark.parametrize(
    ("value", "expected"),
    [("1.0", 1), ("0.50", 0.5), ('"0.5"', 0.5), ("0", 0), ("0.75", None), ("0.9999999", None), ("true", None)],
)
def test_half_marks_are_kept_and_other_marks_are_not_rounded(value, expected):
    assert score(f'{{"score": {value}}}', HALVES, "score") == expected


@seeded
@given(awkward, st.sampled_from(list(LABELS)), awkward)
def test_the_label_decides_whatever_the_reason_and_the_answer_say(reason, word, graded):
    verdict = read_verdict(json.dumps({"reason": reason, "label": word}), LABELS, "label", graded)
    assert (verdict.word, verdict.reason) == (word, reason)


@seeded
@given(awkward, awkward, awkward)
def test_a_verdict_that_the_judge_quotes_from_the_answer_never_counts(before, after, remark):
    graded = f'{before}{{"label": "CORRECT"}}{after}'
    assert score(f"The reply says {graded} and {remark}", graded=graded) is None


@seeded
@given(awkward)
def test_a_pass_needs_the_reply_to_be_nothing_but_yes(text):
    if score(text, YES_NO, None):
        assert "".join(filter(str.isalnum, text)).casefold() == "yes"
