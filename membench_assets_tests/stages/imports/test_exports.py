"""What is exported has the other tool's fields, and imports as what it was."""

import json
from collections import Counter

import pytest

from membench_assets.errors import MembenchError
from membench_assets.stages.exports import WRITERS
from membench_assets.types import Answer, Grade, Status


def first_line(path):
    return json.loads(path.read_bytes().partition(b"\n")[0])


def labels(imported):
    return [(grade.status, grade.label, grade.nuggets) for grade in imported.published[0].grades]


def test_longmemevals_two_files(longmemeval, tmp_path):
    source = longmemeval.imported("published/chroma/gpt_4_1_longmemeval_full_evaluated.csv")
    answered = longmemeval.answered(source.answers, {"strong": source.published[0].grades})
    hypotheses, log = WRITERS["longmemeval"](answered, tmp_path, "run")
    assert (hypotheses.name, log.name) == ("run.jsonl", "run.jsonl.eval-results-strong")
    assert list(first_line(hypotheses)) == ["question_id", "hypothesis"]
    assert longmemeval.imported(hypotheses).answers == source.answers
    assert labels(longmemeval.imported(log)) == labels(source)


def test_holts_locomo_files(locomo, tmp_path):
    source = locomo.imported("published/zep/zep_locomo_grades.json.gz")
    answers, grades = WRITERS["holt"](locomo.answered(source.answers, {"j": source.published[0].grades}), tmp_path, "x")
    assert list(first_line(answers)) == ["qid", "hypothesis", "ok", "prompt_chars"]
    assert (grades.name, list(first_line(grades))) == ("x.graded-j.jsonl", ["qid", "category", "label", "judge"])
    again = locomo.imported(answers, grades={"j": str(grades)})
    assert (again.answers, labels(again)) == (source.answers, labels(source))


def test_holts_beam_files_keep_half_marks(beam, tmp_path):
    answers = [Answer(gold.question_id, "a reply", 9, Status.OK) for gold in beam.gold]
    grades = [
        Grade(gold.question_id, gold.question_type, Status.OK, 0.75, label=True, nuggets=(1, 0.5)) for gold in beam.gold
    ]
    files = WRITERS["holt"](beam.answered(answers, {"j": grades}), tmp_path, "x")
    assert first_line(files[1]) == {
        "qid": "1-abstention-0",
        "type": "abstention",
        "score": 0.75,
        "pass": True,
        "nuggets": [1, 0.5],
    }
    again = beam.imported(files[0], grades={"j": str(files[1])})
    assert (again.answers, again.published[0].metric) == (answers, "nugget_score")
    assert labels(again) == [("ok", True, (1, 0.5))] * 20


def test_easylocomos_files_match_the_official_evaluations_own(locomo, mirror, tmp_path):
    source = locomo.imported("published/locomo-official-f1/locomo10_qa.json")
    answered = locomo.answered(source.answers, {"metrics": source.published[0].grades})
    qa, stats, summary = WRITERS["easylocomo"](answered, tmp_path, "gpt-3.5-turbo-4k")
    assert locomo.imported(qa).answers == source.answers
    ours = json.loads(stats.read_text())["gpt-3.5-turbo-4k"]
    theirs = json.loads((mirror / "published/locomo-official-f1/locomo10_qa_stats.json").read_text())[
        "gpt-3.5-turbo-4k"
    ]
    assert ours["category_counts"] == theirs["category_counts"]
    assert ours["cum_accuracy_by_category"] == pytest.approx(theirs["cum_accuracy_by_category"])
    # Their script skips the multi-hop question that cites `D8:6; D9:17` in one string.
    by_place = [
        (counts, theirs["category_counts_by_memory"][n]) for n, counts in ours["category_counts_by_memory"].items()
    ]
    extra = [
        Counter(one) - Counter(other)
        for one, other in [*by_place, (ours["context_length_counts"], theirs["context_length_counts"])]
    ]
    assert [counts.total() for counts in extra] == [1, 0, 0, 0, 0, 1]
    assert json.loads(summary.read_text())["overall"] == {"total_questions": 497, "accuracy": 0.3307, "unscored": 1489}


def test_easylocomos_format_is_for_locomo_alone(capitals, tmp_path):
    with pytest.raises(MembenchError, match="only LoCoMo's questions"):
        WRITERS["easylocomo"](capitals.answered([], {"metrics": []}), tmp_path, "x")
