"""Files as other tools and people write them."""

import json

import pytest

from membench_assets.errors import MembenchError

COLUMNS = {"id": "id", "answer": "reply", "grade": "verdict"}


def saved(folder, name, content):
    text = content if isinstance(content, str) else "".join(json.dumps(row) + "\n" for row in content)
    (folder / name).write_text(text, encoding="utf-8")
    return folder / name


def outcomes(imported):
    grades = imported.published[0].grades
    return [(answer.hypothesis, grade.score) for answer, grade in zip(imported.answers, grades, strict=True)]


@pytest.mark.parametrize(
    "text",
    [
        "id,reply,verdict\n1,Lisbon,true\n2,Cusco,0.5\n",
        "\ufeffMy results\r\n\r\nID;Reply;Verdict\r\n2;Cusco;0,5\r\n;;\r\n1;Lisbon;TRUE\r\n",
        "id,reply,verdict\n1,Lisbon,yes\n2,Cusco,.5\nTotal,,1.5\n",
        "verdict\treply\tid\nCorrect\tLisbon\t1.0\n50 %\tCusco\t2.0\n",
    ],
)
def test_a_table_however_it_was_saved(capitals, tmp_path, text):
    imported = capitals.imported(saved(tmp_path, "a.csv", text), columns=COLUMNS)
    assert outcomes(imported) == [("Lisbon", 1), ("Cusco", 0.5), (None, None), (None, None)]
    assert [answer.status for answer in imported.answers] == ["ok", "ok", "missing", "missing"]


def test_rows_matched_by_the_questions_text(capitals, tmp_path):
    columns = {"question": "q", "answer": "a"}
    imported = capitals.imported(saved(tmp_path, "a.csv", "q,a\ncapital of peru,Lima\nWho?,me\n"), columns=columns)
    assert [answer.hypothesis for answer in imported.answers] == [None, "Lima", None, None]
    assert (imported.published, imported.unmatched) == ([], [f"{tmp_path / 'a.csv'}:3"])
    with pytest.raises(MembenchError, match=r"b\.csv:2: 3 and 4 both have this text"):
        capitals.imported(saved(tmp_path, "b.csv", "q,a\nCapital of Chad?,x\n"), columns=columns)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,reply,verdict\n1,Lisbon,4\n", r"a\.csv:2: expected true, false or a score from 0 to 1"),
        ("id,reply,verdict\n1,Lisbon,not correct\n", r"a\.csv:2: expected true, false"),
        ("id,reply,verdict\n1,Lisbon,1\n1,Porto,0\n", r"a\.csv:3: 1 has another answer or grade at .*a\.csv:2"),
        ("id,output,verdict\n1,Lisbon,1\n", "there is no `reply`; this row has id, output, verdict"),
        ("id,reply,verdict\n9,Lisbon,1\n", "No row of .* names a question of the benchmark"),
        ("id,reply,score\n1,Lisbon,1\n", "has a grade under `verdict`"),
        ("id,reply,verdict\n", "has no rows"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_place(capitals, tmp_path, text, message):
    with pytest.raises(MembenchError, match=message):
        capitals.imported(saved(tmp_path, "a.csv", text), columns=COLUMNS)


def test_an_unknown_layout_asks_for_the_columns(capitals, tmp_path):
    with pytest.raises(MembenchError, match=r"fit no known format.*--column id=NAME"):
        capitals.imported(saved(tmp_path, "a.jsonl", [{"key": 1, "text": "Lisbon"}]))


def test_a_failed_call_is_missing_unless_a_later_line_made_it_good(capitals, tmp_path):
    lines = [
        {"question_id": "1", "hypothesis": "rate limited", "ok": False},
        {"question_id": "2", "hypothesis": "", "ok": True},
        {"question_id": "3", "hypothesis": "", "ok": True},
        {"question_id": "3", "hypothesis": "N'Djamena", "ok": True, "prompt_chars": 90},
        {"question_id": "3", "hypothesis": "", "ok": False},
    ]
    answers = capitals.imported(saved(tmp_path, "a.jsonl", lines)).answers
    assert [(one.status, one.prompt_chars) for one in answers[:3]] == [("missing", None), ("missing", None), ("ok", 90)]


def test_holt_numbers_locomo_without_the_adversarial_questions(locomo, tmp_path):
    answers = saved(
        tmp_path, "a.jsonl", [{"qid": f"conv-30-{n}", "hypothesis": str(n), "ok": True} for n in (80, 78, 79)]
    )
    grades = saved(tmp_path, "g.jsonl", [{"qid": "conv-30-79", "category": "single-hop", "label": True, "judge": ""}])
    imported = locomo.imported(answers, grades={"opus": str(grades)})
    found = {answer.question_id: answer.hypothesis for answer in imported.answers if answer.hypothesis}
    assert found == {"conv-30-78": "78", "conv-30-80": "79", "conv-30-81": "80"}
    (published,) = imported.published
    assert published.judge == "published-opus"
    assert [grade.question_id for grade in published.grades if grade.score] == ["conv-30-80"]


def test_easylocomo_saves_a_failed_call_as_a_prediction(locomo, tmp_path):
    first, second = locomo.cases[0].questions[:2]
    qa = [
        {"question": first.text, "category": 2, "a_prediction": "Error: timed out", "a_f1": 0, "b_prediction": "May"},
        {"question": second.text, "category": 2, "a_prediction": "2022", "a_f1": 1},
    ]
    file = saved(tmp_path, "qa.json", [{"sample_id": "conv-26", "qa": qa}])
    assert outcomes(locomo.imported(file, model="a"))[:2] == [(None, None), ("2022", 1)]
    with pytest.raises(MembenchError, match="the answers of a, b; set `model` to one"):
        locomo.imported(file)


def test_another_projects_failures_stay_failures(capitals, tmp_path):
    lines = [{"question_id": n, "hypothesis": "Li", "status": status} for n, status in enumerate(["cut_off", "ok"], 1)]
    answers = capitals.imported(saved(tmp_path, "answers.jsonl", lines)).answers
    assert [answer.hypothesis for answer in answers[:2]] == [None, "Li"]
