from dataclasses import replace

import pytest
from msgspec.structs import replace as changed

from membench_assets.reporting.statistics.causes import WrongAnswerCause, causes
from membench_assets.types import Passage, Status
from membench_assets_tests.reporting.made_up import entry, golds, grading


def cause(score=0, found=1, gold=None, recall=None, answer=None, judges=(), **fields):
    gold = golds(1, **gold or {})
    system = entry("s", gold, [score], found=[found], judges=[grading(gold, [s], "j", "accuracy") for s in judges])
    system = replace(system, **{"recalls": [changed(system.recalls[0], **recall or {})]} | fields)
    reading = replace(system.readings[0], answers=[changed(system.readings[0].answers[0], **answer or {})])
    return causes(gold, system, reading, reading.gradings[0])[0]


@pytest.mark.parametrize(
    ("setup", "expected"),
    [
        ({"score": 1, "found": 0}, None),
        ({"score": Status.FAILED}, None),
        ({}, WrongAnswerCause.MISREAD),
        ({"answer": {"dropped": 1}}, WrongAnswerCause.MISREAD),
        ({"found": 0}, WrongAnswerCause.NOT_RECALLED),
        ({"found": 0, "recall": {"over_budget": (1,)}}, WrongAnswerCause.CUT),
        ({"found": 0, "recall": {"passages": (Passage(1, (0, 4)),)}}, WrongAnswerCause.CUT),
        ({"answer": {"dropped": 2}}, WrongAnswerCause.CUT),
        ({"judges": [1]}, WrongAnswerCause.JUDGES_DISAGREE),
        ({"judges": [0]}, WrongAnswerCause.MISREAD),
        ({"gold": {"erratum": "wrong year"}, "judges": [1]}, WrongAnswerCause.GOLD_ERROR),
        ({"gold": {"abstention": True}}, WrongAnswerCause.NOT_ABSTAINED),
        ({"recalls": (), "evidence": ()}, WrongAnswerCause.UNKNOWN),
    ],
    ids=str,
)
def test_each_wrong_answer_gets_one_cause(setup, expected):
    assert cause(**setup) == expected
