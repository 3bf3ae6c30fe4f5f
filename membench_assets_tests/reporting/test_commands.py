"""`leaderboard`, `compare` and `report`, and the assets behind them, on projects that really ran."""

import base64
import csv
import io
import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import duckdb
import pytest

from membench_assets.assets.leaderboard import Leaderboard
from membench_assets.assets.report import ReportPage
from membench_assets.engine.state import States
from membench_assets.hygiene.events import Look
from membench_assets.hygiene.ledger import Ledger
from membench_assets_tests.projects import Project
from membench_assets_tests.servers import OpenAIServer

PNG = b"\x89PNG"


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A project in which `words` was tried at k = 1, then locked at k = 8."""
    project = Project(tmp_path_factory.mktemp("finished"))
    with OpenAIServer("=Not mentioned") as server:
        project.config["benchmarks"]["sample"]["tuning"] = 0.5
        project.config["systems"] = {"nothing": {"kind": "none"}, "words": {"kind": "bm25", "recall": {"k": 1}}}
        project.config["readers"] = {
            "scripted": {"model": "openai:scripted", "base_url": server.url, "systems": "words"}
        }
        project.cli("run")
        project.config["systems"]["words"]["recall"]["k"] = 8
        project.cli("run")
        project.cli("lock", "words")
        project.cli("run")
    return project


@pytest.fixture
def ran(finished, tmp_path):
    copy = Project(shutil.copytree(finished.root, tmp_path / "copy"))
    copy.config = json.loads(json.dumps(finished.config))
    return copy


def readings(project):
    return [look for look in Ledger(project.graph().workspace).events(Look) if look.how == "read"]


def heldout_question(project):
    return project.rows("sample/heldout/questions.jsonl")[0]["questions"][0]["text"]


def test_the_command_the_stored_rows_and_the_database_agree(finished):
    rows = json.loads(finished.cli("leaderboard", "--format", "json").stdout)
    assert rows == finished.rows("sample/leaderboard.jsonl")
    assert {row["split"] for row in rows} == {"tuning", "heldout", "tuning+heldout"}
    with duckdb.connect(finished.results / "membench.duckdb", read_only=True) as database:
        assert database.sql("select value from leaderboard").fetchall() == [(row["value"],) for row in rows]
    table = finished.cli("leaderboard", "--split", "HeldOut", "--detail").stdout
    assert "words (round 1)" in table
    assert "f1 by question type" in table
    assert "tuning" not in table


def test_outdated_results_are_left_out_and_named(ran):
    ran.config["systems"]["words"]["recall"]["k"] = 3
    result = ran.cli("leaderboard", "--format", "csv", "--split", "tuning")
    assert {row["system"] for row in csv.DictReader(io.StringIO(result.stdout))} == {"nothing"}
    assert "tuning/words/recalls [sample]: changed: recall.k" in result.stderr


def test_did_my_change_help(finished):
    rows = json.loads(finished.cli("compare", "words", "words@previous", "--format", "json").stdout)
    [top] = [row for row in rows if (row["metric"], row["group"]) == ("evidence_all", "overall")]
    now = finished.rows("sample/tuning/words/evidence.jsonl")
    assert (top["split"], top["b"], top["lost"], top["warnings"]) == ("tuning", "words@trial-1", 0, [])
    assert top["won_ids"]
    assert set(top["won_ids"]) <= {row["question_id"] for row in now if row["score"] == 1}
    assert "recall.k is 8 in A and 1 in B" in finished.cli("compare", "words@trial-2", "words@trial-1").stdout


def test_a_trial_on_edited_data_is_flagged(ran):
    data = ran.root / "sample.json"
    data.write_text(data.read_text().replace(" the ", " a "))
    del ran.config["readers"]
    shutil.rmtree(ran.root / "splits" / "locks")
    ran.cli("run")
    assert "different questions or gold" in ran.cli("compare", "words", "words@previous").stdout


def test_reading_held_out_questions_is_a_look(ran):
    question = heldout_question(ran)
    assert question not in (ran.results / "report.html").read_text()
    assert question not in ran.cli("report", "--format", "json").stdout
    assert readings(ran) == []
    ran.cli("report", "--heldout")
    assert question in (ran.results / "report-heldout.html").read_text()
    assert question not in (ran.results / "report.html").read_text()
    assert len(readings(ran)) == 1
    assert "shown to a person" in ran.cli("leaderboard").stdout
    assert ran.due() == {"leaderboards [sample]", "report"}


def test_other_formats(finished, tmp_path):
    finished.cli("report", "--out", tmp_path / "report.MD")
    markdown = (tmp_path / "report.MD").read_text()
    assert "| words (round 1) | scripted |" in markdown
    assert "## Audit" in markdown
    rows = list(csv.DictReader(io.StringIO(finished.cli("report", "--format", "csv", "--split", "tuning").stdout)))
    assert {row["hypothesis"] for row in rows} == {"'=Not mentioned"}
    assert all(bool(row["cause"]) == (row["passed"] == "False") for row in rows)
    charts = finished.cli("report", "--format", "svg", "--split", "heldout", "--out", tmp_path).stdout.splitlines()
    assert len(charts) > 3
    assert all("words (round 1)" in ElementTree.parse(path).getroot().itertext() for path in charts)


def test_what_goes_into_a_paper(finished, tmp_path):
    finished.cli("report", "--out", tmp_path / "table.TEX")
    assert (tmp_path / "table.TEX").read_text() == finished.cli("leaderboard", "--format", "latex").stdout
    assert "\\begin{tabular}" in (tmp_path / "table.TEX").read_text()
    charts = finished.cli("report", "--format", "pdf", "--split", "heldout", "--out", tmp_path).stdout.splitlines()
    assert {Path(path).read_bytes()[:4] for path in charts} == {b"%PDF"}
    assert finished.cli("badge", "--out", tmp_path / "my badge.svg").stdout.endswith("/my%20badge.svg)\n")
    assert (
        "words (round 1) on sample, held-out split" in ElementTree.parse(tmp_path / "my badge.svg").getroot().itertext()
    )
    assert "openai:scripted, temperature 0" in finished.cli("methods").stdout
    assert "95\\%" in finished.cli("methods", "--format", "latex").stdout


@pytest.mark.parametrize(
    ("name", "message"), [("report.docx", "no .docx format"), ("report.pdf", "print the HTML page")]
)
def test_no_format_is_written_under_the_name_of_another(finished, tmp_path, name, message):
    assert message in finished.cli("report", "--out", tmp_path / name, exit_code=2).stderr
    assert not (tmp_path / name).exists()


def test_a_project_can_edit_its_published_scores(ran):
    (ran.root / "data" / "published_scores.csv").write_text(
        "benchmark,system,percent,source\nsample,Rival,99,a paper\n"
    )
    assert ran.due() == {"report"}
    ran.cli("run")
    assert "Rival: a paper" in (ran.results / "report.html").read_text()
    assert "Rival" not in ran.cli("leaderboard", "--format", "json").stdout


def test_what_dagster_shows(finished):
    artifacts = [artifact for artifact in finished.graph().artifacts if isinstance(artifact, Leaderboard | ReportPage)]
    board, page = (artifact.metadata(States()[artifact].manifest) for artifact in artifacts)
    assert "| words (round 1) |" in board["scores"]
    assert base64.b64decode(board["chart of tuning"].partition("base64,")[2][:-1]).startswith(PNG)
    assert board["tuning / nothing / evidence_all"] == 0 < board["tuning / words / evidence_all"]
    assert page["database"].endswith("membench.duckdb")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["leaderboard"], "Run `membench run`"),
        (["report", "--benchmark", "sampel"], "did you mean `sample`"),
        (["compare", "a", "b"], "Run `membench run`"),
    ],
)
def test_before_any_run(project, arguments, message):
    project.config["systems"] = {"bm25": {}}
    assert message in project.cli(*arguments, exit_code=1).stderr


def test_with_no_system_a_run_is_not_suggested(project):
    assert "has no system or import" in project.cli("leaderboard", exit_code=1).stderr


@pytest.mark.parametrize("benchmark", ["gsm8k", "mt-bench"])
def test_a_proxy_that_passes_everything_on_saves_nothing(project, mirror, monkeypatch, benchmark):
    monkeypatch.setenv("MEMBENCH_MIRROR", str(mirror))
    with OpenAIServer("It is 4.") as server:
        readers = {"through": {"model": "openai:scripted", "base_url": server.url, "proxy": True}}
        systems = {"everything": {"kind": "full"}}
        project.config = {"benchmarks": {benchmark: {"first": 3}}, "systems": systems, "readers": readers}
        project.cli("run")
    rows = project.rows(f"{benchmark}/leaderboard.jsonl")
    assert {row["value"] for row in rows if (row["metric"], row["reader"]) == ("compression_ratio", "through")} == {0}


def test_zep_against_memobase(project, mirror):
    published = mirror / "published"
    files = {"zep": "zep/zep_locomo_grades.json.gz", "memobase": "memobase/memobase_eval_0710_3000.json.gz"}
    imports = {name: {"benchmark": "locomo", "path": str(published / file)} for name, file in files.items()}
    project.config = {"benchmarks": {"locomo": {}}, "imports": imports}
    project.cli("run")
    rows = json.loads(project.cli("compare", "memobase", "zep", "--format", "json").stdout)
    judged = {row["question_type"]: row for row in rows if row["metric"] == "accuracy"}
    overall = judged["overall"]
    assert (overall["n"], overall["won"] - overall["lost"]) == (1540, 1167 - 1157)
    assert overall["ci_low"] < 0 < overall["ci_high"]
    assert overall["warnings"][0].startswith("NOT LIKE FOR LIKE")
    assert (judged["temporal"]["value_a"], judged["temporal"]["value_b"]) == pytest.approx((0.8505, 0.6604), abs=1e-4)
