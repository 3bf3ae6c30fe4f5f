"""Looks at held-out questions are counted, whatever is renamed or deleted."""

import json
import shutil

from membench_assets.assets.leaderboard import leaderboard_rows
from membench_assets.hygiene.events import Look
from membench_assets.hygiene.ledger import Ledger
from membench_assets.hygiene.verify import verify
from membench_assets_tests.hygiene.building import build, next_round

GUESSING = """
class Guessing:
    def reset(self): ...
    def ingest(self, items): ...
    def query(self, question, budget): return "Biscuit"
"""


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
    before = {path: path.read_bytes() for path in locked.root.glob("splits/ledger/*")}
    shutil.rmtree(locked.results)
    shutil.rmtree(locked.root / "splits/locks")
    del locked.config["judges"]
    same = locked.config["systems"].pop("words")
    locked.config["systems"] = {"renamed": same, "wider": same | {"recall": {"k": 5}}}
    next_round(locked)
    assert {(row.system, row.looks) for row in rows(locked, "heldout")} == {("words", 2), ("renamed", 2), ("wider", 2)}
    assert {path: path.read_bytes() for path in before} == before != {}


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


def test_asking_again_is_a_look_even_after_the_results_are_deleted(locked):
    shutil.rmtree(locked.results / "sample/heldout")
    build(locked, overwrite=True)
    assert {row.looks for row in rows(locked, "heldout")} == {2}


def test_asking_a_system_for_its_own_answers_again_is_a_look(project):
    (project.root / "guessing.py").write_text(GUESSING)
    project.config["benchmarks"]["sample"] |= {"tuning": 0.4, "first": 1}
    project.config["systems"] = {"own": {"kind": "guessing:Guessing", "returns": "answer"}}
    build(project)
    project.cli("lock")
    for looks in (1, 2):
        shutil.rmtree(project.results / "sample/heldout", ignore_errors=True)
        build(project, overwrite=True)
        assert {row.looks for row in rows(project, "heldout")} == {looks}


def test_deleting_splits_does_not_start_the_count_anew(locked):
    shutil.rmtree(locked.root / "splits")
    assert "round-1 holds a round that splits/ has no record of" in locked.cli("lock", exit_code=1).stderr


def test_a_system_is_not_locked_under_a_name_that_dagster_spells_like_a_locked_one(locked):
    locked.config["systems"] = {"Words": locked.config["systems"]["words"]}
    assert "differs from `words` only in case or separators" in locked.cli("lock", exit_code=1).stderr
