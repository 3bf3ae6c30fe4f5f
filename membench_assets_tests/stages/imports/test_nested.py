"""Results that are nested, have no ids, lie in several files, or keep their grades under other names."""

import json

import pytest
import yaml

from membench_assets.errors import MembenchError
from membench_assets_tests.stages.imports.conftest import load
from membench_assets_tests.stages.imports.test_rows import outcomes, saved

BY_TEXT = {"question": "question", "answer": "reply"}
# Each case's questions: text, category and gold. One is asked twice, one also as a trap, and one in both cases.
ASKED = {
    "conv-1": [
        ("Who?", 4, "Ann"),
        ("Why?", 5, "x"),
        ("Why?", 4, "Fun"),
        ("Pet?", 1, "Cat"),
        ("Who?", 4, "Ann"),
        ("How?", 2, "So"),
    ],
    "conv-2": [("When?", 2, "May"), ("Pet?", 1, "Dog"), ("Where?", 4, "Oslo")],
}
ROWS = {
    case: [{"question": text, "reply": f"{case}-{n}"} for n, (text, category, _) in enumerate(asked) if category != 5]
    for case, asked in ASKED.items()
}
ALL = [row for rows in ROWS.values() for row in rows]


@pytest.fixture
def talks(tmp_path):
    turns = {"session_1_date_time": "8 May 2023", "session_1": [{"speaker": "A", "dia_id": "D1:1", "text": "Hi"}]}
    samples = [
        {
            "sample_id": case,
            "conversation": turns,
            "qa": [dict(zip(("question", "category", "answer"), one, strict=True)) for one in asked],
        }
        for case, asked in ASKED.items()
    ]
    return load("talks", {"format": "locomo", "path": str(saved(tmp_path, "talks.data", samples))}, tmp_path)


def assert_each_in_its_place(imported):
    found = {one.question_id: one.hypothesis for one in imported.answers if one.hypothesis}
    assert found == {row["reply"]: row["reply"] for row in ALL}


@pytest.mark.parametrize(
    "content",
    [
        {"accuracy": 0.5, "results": ALL},
        {
            "reply": "a model's name",
            "run": {"Details": [{"Question": r["question"], "Reply": r["reply"]} for r in ALL]},
        },
        {f"user_{n}": rows for n, rows in enumerate(ROWS.values())},
        {"items": [{"sample_id": case, "rows": rows} for case, rows in reversed(ROWS.items())]},
        {"details": [row | {"meta": {"conversation_id": row["reply"][:6]}} for row in ROWS["conv-2"] + ROWS["conv-1"]]},
        {"by_case": {case: {"responses": rows} for case, rows in ROWS.items()}, "again": ROWS},
        {name: [row[name] for row in ALL] for name in BY_TEXT.values()},
        {name: {str(n): row[name] for n, row in enumerate(ALL)} for name in BY_TEXT.values()},
    ],
)
def test_rows_with_no_id_at_any_depth(talks, tmp_path, content):
    imported = talks.imported(saved(tmp_path, "run.json", [content]), columns=BY_TEXT)
    assert_each_in_its_place(imported)
    assert imported.warning() is None


@pytest.mark.parametrize("hint", [{"category": 5}, {"gold_answer": "Not mentioned in the conversation"}])
def test_a_category_or_gold_tells_a_trap_from_its_twin(talks, tmp_path, hint):
    file = saved(tmp_path, "run.jsonl", [{"question": "Why?", "reply": "No idea"} | hint])
    assert [one.question_id for one in talks.imported(file, columns=BY_TEXT).answers if one.hypothesis] == ["conv-1-1"]


def test_texts_match_in_any_unicode_form_and_differ_by_their_marks_and_signs(tmp_path):
    asked = ["Where is Zoë?", "दिल?", "दाल?", "2+2?", "2-2?"]
    rows = saved(tmp_path, "own.jsonl", [{"context": "-", "question": text, "answer": text} for text in asked])
    own = load("own", {"format": "jsonl", "path": str(rows)}, tmp_path)
    replies = [{"question": text.replace("ë", "e\u0308"), "reply": text} for text in reversed(asked)]
    imported = own.imported(saved(tmp_path, "a.jsonl", replies), columns=BY_TEXT)
    assert [one.hypothesis for one in imported.answers] == asked


def test_a_text_of_two_cases_is_never_guessed(talks, tmp_path):
    file = saved(tmp_path, "run.jsonl", [{"question": "Pet?", "reply": "Dog", "talk": "conv-2"}])
    with pytest.raises(MembenchError, match=r"run\.jsonl:1: conv-1-3 and conv-2-1 both have this text.*`case`"):
        talks.imported(file, columns=BY_TEXT)
    assert talks.imported(file, columns=BY_TEXT | {"case": "talk"}).answers[7].hypothesis == "Dog"


def test_ids_as_keys_ids_of_another_tool_and_ids_that_contradict_the_text(talks, tmp_path):
    keyed = saved(tmp_path, "a.json", [{row["reply"]: {"output": {"text": row["reply"]}} for row in ALL}])
    assert_each_in_its_place(talks.imported(keyed, columns={"id": "@key", "answer": "output.text"}))
    theirs = saved(tmp_path, "b.jsonl", [row | {"id": f"q{n}"} for n, row in enumerate(ALL)])
    assert_each_in_its_place(talks.imported(theirs, columns=BY_TEXT | {"id": "id"}))
    shifted = saved(tmp_path, "c.jsonl", [{"id": "conv-2-1", "question": "When?", "reply": "May"}])
    assert (
        "id and text name different questions: 1" in talks.imported(shifted, columns=BY_TEXT | {"id": "id"}).warning()
    )


@pytest.mark.parametrize("path", ["run", "run/*.json", "**/talk_*.json"])
def test_a_file_for_each_conversation_is_one_run(talks, tmp_path, path):
    (tmp_path / "run").mkdir()
    for number, rows in enumerate(reversed(ROWS.values())):
        saved(tmp_path / "run", f"talk_{number}.json", json.dumps(rows))
    saved(tmp_path / "run", "talk_summary.json", [{"accuracy": 0.5}])
    imported = talks.imported(path, columns=BY_TEXT)
    assert_each_in_its_place(imported)
    assert "they have no rows: " in imported.warning()


def test_an_unknown_layout_names_the_fields_of_its_rows(talks, tmp_path):
    rows = [{"question": "Who?", "response": "Ann", "judge": {"ok": True}}]
    with pytest.raises(MembenchError, match=r"the fields question, response, judge\.ok fit no known format"):
        talks.imported(saved(tmp_path, "run.json", [{"accuracy": 0.5, "results": rows}]))


def hypotheses(folder, name, values):
    return saved(folder, "a.jsonl", [{"question_id": n, "hypothesis": "no", name: v} for n, v in enumerate(values, 1)])


@pytest.mark.parametrize(
    ("name", "values", "likely", "scores"),
    [
        ("evaluation", ["yes", "Yes", "no", "Yes."], "evaluation", [1, 1, 0, 1]),
        ("richtig", ["WAHR", "WAHR", "FALSCH", ""], "richtig", [1, 1, 0, None]),
        ("gpt4", [1, 0, 0, 1], "gpt4", [1, 0, 0, 1]),
        ("judge", [{"is_correct": n > 0, "reasoning": "As said."} for n in range(4)], "judge.is_correct", [0, 1, 1, 1]),
        ("panel", [[True, False], [True, True], "[false, false]", []], "panel", [0.5, 1, 0, None]),
    ],
)
def test_grades_under_any_name_are_read_if_named_and_else_pointed_out(capitals, tmp_path, name, values, likely, scores):
    file = hypotheses(tmp_path, name, values)
    unnamed = capitals.imported(file)
    assert unnamed.published == []
    assert unnamed.warning().startswith(f"Found no grades, but they seem to be under `{likely}`.")
    for column in (name, likely):
        named = capitals.imported(file, columns={"grade": column})
        assert (outcomes(named), named.warning()) == ([("no", score) for score in scores], None)


@pytest.mark.parametrize("values", [[7, 10], ["Yes, it matches the gold answer well.", "No: it names another city."]])
def test_grades_that_cannot_be_read_are_pointed_out_too(capitals, tmp_path, values):
    assert "`judge_output`" in capitals.imported(hypotheses(tmp_path, "judge_output", values)).warning()


def test_votes_and_grades_that_are_not_imported_are_named(capitals, tmp_path):
    extra = {"correct": True, "judge_votes": [True, False, True], "judge_latency_s": 0.5, "a": 1, "b": 0}
    file = saved(tmp_path, "a.jsonl", [{"id": 1, "reply": "Lisbon"} | extra, {"id": 2, "reply": None} | extra])
    columns = {"id": "id", "answer": "reply"}
    unread, unanswered = capitals.imported(file, columns=columns | {"grade": "correct"}).warning().splitlines()
    assert "grades or votes: `judge_votes`, `a`." in unread
    assert "their questions have no answer: 1." in unanswered
    for column, votes in (("judge_votes", (1, 0, 1)), ("a, b", (1, 0))):
        assert capitals.imported(file, columns=columns | {"grade": column}).published[0].grades[0].votes == votes


def test_the_command_takes_several_files_and_watches_their_folder(project):
    (project.root / "run").mkdir()
    files = [
        saved(project.root / "run", f"theirs_{n}.jsonl", [{"question_id": f"harbour-{n}", "hypothesis": "A"}])
        for n in range(2)
    ]
    project.save()
    project.config = None
    done = project.cli("import", *files)
    assert done.stdout == "theirs: answers to 2 of the 50 questions of sample.\n"
    assert "Found no grades." in done.stderr
    project.cli("import", project.root / "run")
    imports = yaml.safe_load((project.root / "membench.yaml").read_text())["imports"]
    assert [one["path"] for one in imports.values()] == [["run/theirs_0.jsonl", "run/theirs_1.jsonl"], "run"]
    (answers,) = (one for one in project.graph().artifacts if one.name == "imported/run/answers")
    assert list(answers.sources) == files
