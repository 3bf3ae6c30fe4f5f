import json

import pytest

from membench_assets.config import Workspace
from membench_assets.errors import MembenchError
from membench_assets.stages.exports import WRITERS, Answered
from membench_assets.types import Answer, Status
from membench_assets_tests.benchmarks.standard.helpers import Loaded, rows_of
from membench_assets_tests.benchmarks.standard.hub import lines

NAMES = ["fixed", "unfixed", "unappliable", "docker-broke", "no-patch", "failed"]
REPORTS = {"run.jsonl": "run.report.json"}


def patch(value):
    return f"diff --git a/x.py b/x.py\n--- a/x.py\n+++ b/x.py\n@@ -1 +1 @@\n-a = 0\n+a = {value}\n"


REPLIES = [*(f"Try this.\n```diff\n{patch(value)}```" for value in ("2 - 1", 1, 3, 4)), "I cannot."]


def export(replies, folder):
    gold = Loaded("swebench").gold
    answers = [Answer(name, reply, 1, Status.OK) for name, reply in zip(NAMES, replies, strict=False)]
    answers.append(Answer("failed", None, 1, Status.FAILED))
    [path] = WRITERS["swebench"](Answered(gold, answers, {}, [], gold, lambda case: ()), folder, "run")
    return path


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Predictions as they are exported, and a report with the keys that the harness writes."""
    (tmp_path / "standard").mkdir()
    row = {"repo": "x/y", "base_commit": "abc", "patch": patch(1), "problem_statement": "a is 0"}
    (tmp_path / "standard/swebench.jsonl").write_bytes(lines(row | {"instance_id": name} for name in NAMES))
    monkeypatch.setenv("MEMBENCH_MIRROR", str(tmp_path))
    export(REPLIES, tmp_path).rename(tmp_path / "run.jsonl")
    report = {
        "submitted_ids": NAMES[:5],
        "resolved_ids": ["fixed"],
        "unresolved_ids": ["unfixed"],
        "error_ids": ["unappliable", "docker-broke"],
        "infra_failure_ids": ["docker-broke"],
        "empty_patch_ids": ["no-patch"],
        "schema_version": 2,
    }
    (tmp_path / "run.report.json").write_text(json.dumps(report, indent=4))
    return tmp_path


def test_predictions_hold_the_bare_patch_and_leave_out_failures(project):
    rows = rows_of(project / "run.jsonl")
    model = export(REPLIES, project).stem
    assert rows[0] == {"instance_id": "fixed", "model_name_or_path": model, "model_patch": patch("2 - 1")}
    assert [(row["instance_id"], row["model_patch"]) for row in rows[4:]] == [("no-patch", "")]


@pytest.mark.usefixtures("project")
def test_without_a_report_nothing_is_called_resolved():
    grades = Loaded("swebench").grades(REPLIES)
    assert [grade.score for grade in grades] == [0.5, 1, 0.5, 0.5, 0]
    assert set(grades[1].metrics) == {"patch_similarity", "parsed"}


def test_a_report_decides_and_a_broken_container_is_no_verdict(project):
    loaded = Loaded("swebench", project, reports=REPORTS)
    grades = loaded.grades(REPLIES)
    assert [grade.score for grade in grades] == [1, 0, 0, None, 0]
    assert grades[0].metrics == {"resolved": 1, "patch_similarity": 0.5, "parsed": 1}
    assert loaded.benchmark.files(Workspace(project))[1:] == [project / "run.jsonl", project / "run.report.json"]


def test_a_verdict_does_not_pass_to_another_patch(project):
    [grade] = Loaded("swebench", project, reports=REPORTS).grades([patch(9)])
    assert (grade.status, grade.score) == (Status.MISSING, None)
    assert export([patch(9), *REPLIES[1:]], project) != export(REPLIES, project)


def test_the_wrong_files_are_refused(project):
    with pytest.raises(MembenchError, match=r"run\.jsonl is not the harness's final report"):
        Loaded("swebench", project, reports={"run.report.json": "run.jsonl"})
    (project / "run.jsonl").write_bytes(lines(rows_of(project / "run.jsonl")[1:]))
    with pytest.raises(MembenchError, match="only one of them has `fixed`"):
        Loaded("swebench", project, reports=REPORTS)
