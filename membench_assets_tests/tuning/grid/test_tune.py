import csv
import json
from statistics import fmean

import pytest
import yaml

from membench_assets.systems import create_system
from membench_assets.systems.retrieval.keywords import KeywordIndex
from membench_assets.tuning.grid.settings import Grid

SEARCH = "tuning/ours/search [sample]"


@pytest.fixture
def project(project):
    project.config["benchmarks"]["sample"]["tuning"] = 0.4
    project.config["systems"] = {"ours": {"kind": "holt", "ingest": {"embedder": None}, "recall": {"hit_chars": 90}}}
    return project


def test_the_winner_scores_in_a_run_as_in_the_search_and_the_lock_rests_on_it(project, monkeypatch):
    project.config["tune"] = {"ours": {"k": [1, 4, 16], "neighbours": "0, 1", "budget_tokens": [150, None]}}
    assert SEARCH in project.due()
    scored, scores = [], KeywordIndex.scores
    monkeypatch.setattr(KeywordIndex, "scores", lambda *arguments: scored.append(1) or scores(*arguments))
    shown = project.cli("tune", "--max-tokens", 150).stdout
    rows = project.rows("sample/tuning/ours/search.jsonl")
    assert len(rows) == 12
    assert len(scored) == rows[0]["n"]
    assert "<svg" in (project.results / "sample/tuning/ours/search.svg").read_text()
    assert not (project.results / "sample/heldout").exists()

    pasted = yaml.safe_load(shown.splitlines()[-1])
    assert pasted["recall"]["hit_chars"] == 90
    best = next(row for row in rows if pasted["recall"].items() <= row["recall"].items())
    assert best["evidence_all"] == max(row["evidence_all"] for row in rows if row["tokens"] <= 150)
    project.config["systems"]["ours"] |= pasted
    assert SEARCH not in project.due()
    project.cli("run")
    grades = project.rows("sample/tuning/ours/evidence.jsonl")
    counted = {g["question_id"] for g in grades if g["status"] == "ok" and g["question_type"] != "adversarial"}
    recalls = project.rows("sample/tuning/ours/recalls.jsonl")
    assert best["n"] == len(counted)
    assert best["evidence_all"] == round(fmean(g["score"] for g in grades if g["question_id"] in counted), 6)
    assert best["tokens"] == round(fmean(r["tokens"] for r in recalls if r["question_id"] in counted), 6)

    project.cli("lock")
    assert "tuning/ours/search" in project.graph().locks[0].rests_on


def test_every_search_is_kept_and_one_made_by_hand_is_never_due(project):
    project.cli("tune", "--grid", "k=1,2")
    second = json.loads(project.cli("tune", "ours", "--grid", "k=3", "--format", "json").stdout)
    assert [(row["recall"]["k"], row["front"]) for row in second] == [(3, True)]
    history = csv.DictReader(project.cli("tune", "--history", "--format", "csv").stdout.splitlines())
    assert [row["k"] for row in history] == ["1", "2", "3"]
    assert SEARCH not in project.due()
    assert [str(artifact) for artifact in project.graph().searches["ours"]] == [SEARCH]


def test_default_grids():
    assert len(Grid.of(create_system("holt", {}), {}).settings()) == 96
    hybrid = Grid.of(create_system("hybrid", {"recall": {"budget_tokens": 400}}), {})
    assert hybrid.values["budget_tokens"] == [100, 200, 400, 800]
    assert len(hybrid.settings()) == 96
    assert hybrid.system.recall in hybrid.settings()


@pytest.mark.parametrize(
    ("tune", "message"),
    [
        ({"ours": {"neighbors": [0, 1]}}, "tune.ours.neighbors: unknown key `neighbors`; did you mean `neighbours`?"),
        ({"ours": {"k": [4, 0]}}, "tune.ours.k: expected greater than 0"),
        ({"ours": {"k": []}}, "`k` has no values to try"),
        ({"ours": {"k": list(range(1, 200)), "hit_chars": list(range(1, 200))}}, "the limit is 10,000"),
        ({"our": {}}, "unknown system `our`"),
        ({"full": {}}, "a `full` system cannot be searched"),
    ],
)
def test_a_wrong_grid_is_named_in_the_config(tune, message, project):
    project.config["systems"]["full"] = {}
    project.config["tune"] = tune
    error = project.cli("plan", exit_code=1).stderr
    assert "membench.yaml:" in error
    assert message in error


def test_wrong_arguments_and_a_project_with_no_tuning_split(project):
    assert "write KEY=VALUES" in project.cli("tune", "--grid", "k", exit_code=1).stderr
    assert "--grid k, for `ours`" in project.cli("tune", "--grid", "k=many", exit_code=1).stderr
    assert "no search yet" in project.cli("tune", "--history", exit_code=1).stderr
    del project.config["benchmarks"]["sample"]["tuning"]
    assert "no tuning split" in project.cli("tune", "ours", exit_code=1).stderr
    assert "nothing to search" in project.cli("tune", exit_code=1).stderr
