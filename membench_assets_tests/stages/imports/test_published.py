"""Published files give their published figures, recomputed from the rows."""

from statistics import fmean

import pytest

from membench_assets.grading import SCORERS
from membench_assets.grading.base import Attempt
from membench_assets.stages.grade import score_answers

CATEGORIES = ("multi-hop", "temporal", "open-domain", "single-hop")


def graded(imported):
    (published,) = imported.published
    assert not imported.unmatched
    return [grade for grade in published.grades if grade.score is not None]


def percent(grades, kind=None, metric=None):
    some = [grade for grade in grades if kind in (None, grade.question_type)]
    return round(100 * fmean(grade.metrics[metric] if metric else grade.score for grade in some), 2)


@pytest.mark.parametrize(
    ("file", "right", "overall", "by_category"),
    [
        ("zep/zep_locomo_grades", 1157, 75.13, [74.11, 66.04, 67.71, 79.79]),
        ("memobase/memobase_eval_0503_3000", 1092, 70.91, [63.83, 80.37, 52.08, 71.82]),
        ("memobase/memobase_eval_0710_3000", 1167, 75.78, [70.92, 85.05, 46.88, 77.17]),
    ],
)
def test_zep_and_memobase(locomo, file, right, overall, by_category):
    grades = graded(locomo.imported(f"published/{file}.json.gz"))
    assert (len(grades), sum(grade.label for grade in grades), percent(grades)) == (1540, right, overall)
    assert [percent(grades, kind) for kind in CATEGORIES] == by_category


def test_the_answer_is_the_models_and_not_the_gold(locomo):
    memobase = locomo.imported("published/memobase/memobase_eval_0710_3000.json.gz")
    assert percent(graded(memobase), metric="f1") == 51.45
    for imported in (memobase, locomo.imported("published/zep/zep_locomo_grades.json.gz")):
        copies = sum(
            (answer.hypothesis,) == gold.answers for answer, gold in zip(imported.answers, locomo.gold, strict=True)
        )
        assert copies < 1540 / 4


@pytest.mark.parametrize(
    ("file", "mean", "majority", "split"),
    [
        ("full_context_gpt-4o-mini-memos", 74.29, 1145, 17),
        ("full_context_gpt-4.1-mini-cot", 92.62, 1427, 10),
        ("wrong_on_purpose_v1", 10.61, 164, 18),
        ("wrong_on_purpose_v2", 62.81, 966, 42),
    ],
)
def test_the_audits_three_votes(locomo, file, mean, majority, split):
    grades = graded(locomo.imported(f"published/locomo-audit/{file}.json.gz"))
    assert (len(grades), percent(grades)) == (1540, mean)
    assert sum(grade.label for grade in grades) == majority
    assert sum(len(set(grade.votes)) > 1 for grade in grades) == split


def test_the_official_locomo_output_and_our_own_f1_of_its_answers(locomo):
    imported = locomo.imported("published/locomo-official-f1/locomo10_qa.json")
    theirs = graded(imported)
    assert (len(theirs), percent(theirs)) == (497, 33.07)
    assert [percent(theirs, kind) for kind in (*CATEGORIES, "adversarial")] == [26.22, 21.81, 38.43, 33.63, 44.64]
    questions = (question for case in locomo.cases for question in case.questions)
    ours = score_answers(SCORERS["locomo"](), map(Attempt, questions, locomo.gold, imported.answers))
    assert [round(grade.score, 3) for grade in ours if grade.score is not None] == [grade.score for grade in theirs]


def test_a_longmemeval_log(longmemeval):
    imported = longmemeval.imported(
        "published/longmemeval-official-format/llama3.1-8b-rag.eval-results-gpt-4o-mini.jsonl.gz"
    )
    grades = graded(imported)
    assert imported.published[0].model == "gpt-4o-mini-2024-07-18"
    assert (len(grades), sum(grade.label for grade in grades)) == (500, 264)
    kinds = {grade.question_type for grade in grades}
    assert fmean(percent(grades, kind) for kind in kinds) == pytest.approx(54.53, abs=0.01)
    assert sum(grade.label for grade in grades if grade.question_id.endswith("_abs")) == 26


@pytest.mark.parametrize(("file", "right"), [("full", 191), ("focused", 267)])
def test_chromas_longmemeval_tables(longmemeval, file, right):
    grades = graded(longmemeval.imported(f"published/chroma/gpt_4_1_longmemeval_{file}_evaluated.csv"))
    assert (len(grades), sum(grade.label for grade in grades)) == (306, right)
