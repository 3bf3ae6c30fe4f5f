import json

import pytest

from membench_assets.benchmarks import create_benchmark
from membench_assets.errors import MembenchError
from membench_assets.stages.select import select_questions
from membench_assets.types import CaseEntry, Gold, Question

TYPES = ("temporal", "multi-hop", "single-hop")
CASES = [CaseEntry(f"c{c}", "", 0, 0, tuple(Question(f"c{c}-{q}", "?") for q in range(9))) for c in range(4)]
GOLD = [Gold(question.id, TYPES[n % 3]) for case in CASES for n, question in enumerate(case.questions)]


def chosen(case_ids=("c0", "c1", "c2", "c3"), **settings):
    cases, gold = select_questions(create_benchmark("locomo", settings), CASES, GOLD, case_ids)
    assert [question.id for case in cases for question in case.questions] == [row.question_id for row in gold]
    assert gold == [row for row in GOLD if row in gold]
    return gold


@pytest.mark.parametrize("written", [["Multi_Hop", "temporal"], "multi hop, temporal", [1, 2]])
def test_question_types_are_filtered_however_they_are_spelt(written):
    gold = chosen(question_types=json.loads(json.dumps(written)))
    assert (len(gold), {row.question_type for row in gold}) == (24, {"multi-hop", "temporal"})


def test_an_unknown_question_type_is_an_error():
    with pytest.raises(MembenchError, match="did you mean `temporal`"):
        chosen(question_types=["temporel"])


def test_a_sample_is_seeded_and_a_larger_one_holds_it():
    small, large = ({row.question_id for row in chosen(sample=size)} for size in (5, 12))
    assert (len(small), len(large)) == (5, 12)
    assert small < large
    assert small != {row.question_id for row in chosen(sample=5, seed=1)}


def test_each_type_gets_its_share_within_the_split():
    gold = chosen(["c1", "c3"], per_type=2)
    assert sorted(row.question_type for row in gold) == sorted(TYPES * 2)
    assert {row.question_id[:2] for row in gold} <= {"c1", "c3"}


def test_first_counts_questions_and_cases_counts_cases():
    assert chosen(first=11) == GOLD[:11]
    assert chosen(cases=2) == GOLD[:18]
