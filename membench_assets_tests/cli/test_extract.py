import json

from membench_assets.hygiene.events import Look
from membench_assets.hygiene.ledger import Ledger


def extract(project, *options):
    paths = project.cli("extract", "sample", "--output-dir", project.root / "out", *options).stdout.splitlines()
    assert paths == [str(project.root / "out" / name) for name in ("histories.jsonl", "questions.jsonl")]
    with open(paths[0], "rb") as histories, open(paths[1], "rb") as questions:  # noqa: PTH123
        return list(map(json.loads, histories)), list(map(json.loads, questions))


def test_writes_the_tuning_split_without_gold_and_counts_a_look_at_the_other(project):
    project.config["benchmarks"]["sample"]["tuning"] = 0.4
    items, questions = extract(project)
    assert not Ledger(project.graph().workspace).events(Look)
    held_items, held_questions = extract(project, "--split", "heldout")

    tuning, held_out = ({row["case_id"] for row in rows} for rows in (items, held_items))
    assert (len(tuning), len(held_out), tuning & held_out) == (2, 3, set())
    assert {row["case_id"] for row in questions} == tuning
    assert [(look.split, look.how) for look in Ledger(project.graph().workspace).events(Look)] == [("heldout", "read")]

    first = next(row for row in items + held_items if row["case_id"] == "harbour")
    assert (first["id"], first["speaker"], first["date"]) == (0, "Ines", "2024-03-04T09:15:00")
    assert next(row for row in questions + held_questions if row["case_id"] == "harbour") == {
        "case_id": "harbour",
        "question_id": "harbour-0",
        "question": "What is the name of Ines's bakery?",
        "instruction": "",
        "follow_ups": [],
        "date": None,
    }


def test_a_wholly_held_out_benchmark_is_written_only_on_request(project):
    project.config["benchmarks"]["other"] = {**project.config["benchmarks"]["sample"], "tuning": 0.4}
    assert "choose `--split heldout`" in project.cli("extract", "sample", exit_code=1).stderr
    assert "did you mean `sample`" in project.cli("extract", "sampel", exit_code=1).stderr
