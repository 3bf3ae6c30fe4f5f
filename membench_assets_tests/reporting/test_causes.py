from dataclasses import replace

import pytest
from msgspec.structs import replace as changed

from membench_assets.reporting.causes import Cause, causes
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
        ({}, Cause.MISREAD),
        ({"answer": {"dropped": 1}}, Cause.MISREAD),
        ({"found": 0}, Cause.NOT_RECALLED),
        ({"found": 0, "recall": {"over_budget": (1,)}}, Cause.CUT),
        ({"found": 0, "recall": {"passages": (Passage(1, (0, 4)),)}}, Cause.CUT),
        ({"answer": {"dropped": 2}}, Cause.CUT),
        ({"judges": [1]}, Cause.JUDGES_DISAGREE),
        ({"judges": [0]}, Cause.MISREAD),
        ({"gold": {"erratum": "wrong year"}, "judges": [1]}, Cause.GOLD_ERROR),
        ({"gold": {"abstention": True}}, Cause.NOT_ABSTAINED),
        ({"recalls": (), "evidence": ()}, Cause.UNKNOWN),
    ],
    ids=str,
)
def test_each_wrong_answer_gets_one_cause(setup, expected):
    assert cause(**setup) == expected
