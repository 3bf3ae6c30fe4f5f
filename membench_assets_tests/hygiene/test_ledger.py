"""Looks at held-out questions are counted, whatever is renamed or deleted."""

import json
import shutil

from membench_assets.graph.tables import leaderboard_rows
from membench_assets.hygiene.ledger import Ledger, Look
from membench_assets.hygiene.verify import verify
from membench_assets_tests.hygiene.building import build, next_round


def rows(project, split):
    return [row for row in leaderboard_rows(project.graph()) if row.split == split]


def test_a_lock_keeps_the_tuning_results_that_it_rests_on(locked):
    grades = locked.rows("sample/tuning/words/reader/metrics/grades.jsonl")
    shutil.rmtree(locked.root / "data")
    graph = locked.graph()
    (reading,) = graph.locks[0].tuning_results(graph.workspace)["sample"].readings
    assert [grade.score for grade in reading.gradings[0].grades] == [grade["score"] for grade in grades]


def test_a_row_that_includes_tuning_questions_says_so(first_round):
    assert all("Includes the tuning questions" in row.notes[0] for row in rows(first_round, "tuning+heldout"))
    assert {(row.round, row.looks) for row in rows(first_round, "tuning+heldout")} == {(1, 1)}


def test_renaming_or_deleting_resets_no_count(locked):
    before = (locked.root / "splits/ledger.jsonl").read_bytes()
    shutil.rmtree(locked.results)
    shutil.rmtree(locked.root / "splits/locks")
    del locked.config["judges"]
    same = locked.config["systems"].pop("words")
    locked.config["systems"] = {"renamed": same, "wider": same | {"recall": {"k": 5}}}
    next_round(locked)
    assert {(row.system, row.looks) for row in rows(locked, "heldout")} == {("renamed", 2), ("wider", 2)}
    assert (locked.root / "splits/ledger.jsonl").read_bytes().startswith(before)


def test_an_import_is_a_look_and_its_bundle_verifies(locked, tmp_path):
    asked = locked.rows("sample/heldout/gold.jsonl")[0]["question_id"]
    (locked.root / "theirs.jsonl").write_text(json.dumps({"question_id": asked, "hypothesis": "Biscuit"}))
    locked.config["imports"] = {"theirs": {"benchmark": "sample", "path": "theirs.jsonl"}}
    build(locked)
    assert {row.looks for row in rows(locked, "heldout")} == {2}
    assert Ledger(locked.graph().workspace).events(Look)[-1].how == "import"
    locked.cli("audit")
    locked.cli("export", tmp_path / "bundle")
    verified = verify(tmp_path / "bundle")
    assert (verified.problems, list(verified.rows)) == ([], leaderboard_rows(locked.graph()))


def test_a_run_before_the_split_was_declared_shows_for_good(project):
    project.config["systems"] = {"words": {"kind": "bm25", "recall": {"k": 1}}}
    build(project)
    project.config["systems"]["words"]["recall"]["k"] = 2
    project.config["benchmarks"] = {"renamed": project.config["benchmarks"]["sample"] | {"tuning": 0.4}}
    next_round(project)
    note = "contaminated: 1 configuration ran on these questions with no split"
    assert {(row.looks, note in row.notes) for row in rows(project, "heldout")} == {(2, True)}
    assert f"Warning: renamed: {note}" in project.cli("audit").stdout
