"""A scorer of the user's own."""

import json

import pytest

from membench_assets.engine.state import States
from membench_assets.engine.steps import Launch
from membench_assets.errors import MembenchError
from membench_assets.llm import ModelClient
from membench_assets.tuning.evolve.objective import Objective
from membench_assets.tuning.evolve.settings import EvolveSettings
from membench_assets.workflows.refresh import refresh, run_here, silent
from membench_assets_tests.hygiene import kit
from membench_assets_tests.hygiene.building import build, next_round

GRADES = "boxes/all/red/self/metrics/grades.jsonl"
FAULTY = """
import os, sys, time
FAULTS = [lambda: 1 / 0, sys.exit, os.abort, lambda: time.sleep(60), lambda: float("nan"), lambda: 1.5, lambda: "1"]

def exact(question_id, reply, answers):
    print("scoring", question_id)
    number = int(question_id[-1])
    if number < len(FAULTS) and not os.environ.get("MENDED"):
        return FAULTS[number]()
    return None if number == 9 else reply in answers
"""


def scoring(project, source, scorers, *, split=False):
    """Ten boxes, and a system that says `red` of each."""
    boxes = kit.with_boxes(project, "red").config["benchmarks"]["boxes"]
    boxes.update(scorers=scorers, tuning=0.2 if split else None)
    (project.root / "mine.py").write_text(source)


def run(project, **launch):
    """What is left undone."""
    graph = project.graph()
    return " ".join(refresh(graph, run_here, Launch(**launch), only=lambda one: one.name != "report", log=silent))


def grades_of(graph):
    return next(one for one in graph.artifacts if one.key[-1] == "grades")


def test_a_fault_costs_its_question_and_is_retried(project, monkeypatch, capfd):
    scoring(project, FAULTY, [{"mine:exact": {"timeout": 1}}])
    assert "7 left for the next run to retry" in run(project)
    grades = project.rows(GRADES)
    assert [(one["status"], one["score"]) for one in grades[:7]] == [("failed", None)] * 7
    assert [one["metrics"].get("exact") for one in grades[7:]] == [0, 1, None]
    errors = [one["error"] for one in project.rows(GRADES.replace("grades", "errors"))]
    causes = ["by zero (mine.py:3)", "SystemExit", "CrashError", "TimeoutError", "gave nan", "gave 1.5", "gave '1'"]
    assert all(cause in error for cause, error in zip(causes, errors, strict=True))
    assert "exact | scoring box-8" in capfd.readouterr().err

    monkeypatch.setenv("MENDED", "1")
    assert not run(project)
    assert [one["metrics"].get("exact") for one in project.rows(GRADES)] == [1, 0, 0, 1, 0, 1, 1, 0, 1, None]


def test_a_main_scorer_ranks_is_searched_by_and_starts_once(project):
    source = """
import os
class Mine:
    def __init__(self, share):
        self.share = share
    async def score(self, history, **values):
        assert values["question_id"].replace("box-", "Box ") in history and values["question_type"] == "untyped"
        return {"f1": 0.125, "near": self.share, "process": 1 / os.getpid() * 1000 % 1}
"""
    scoring(project, source, {"mine.py:Mine": {"main": "near", "share": 0.25}})
    build(project)
    first = project.rows(GRADES)[0]
    assert (first["score"], first["metrics"]["f1"], first["metrics"]["qa_f1"]) == (0.25, 0.125, 1)

    graph = project.graph()
    objective = Objective.of(graph, "boxes", EvolveSettings.model_construct(), graph.project.systems["red"])
    assert objective.metric == "near" and objective.recipe()["code"] == objective.grader.protocol_hash
    grades = grades_of(graph)
    with ModelClient(graph.workspace) as calls, grades.grader.running(calls) as grader:
        twice = [grader.grade(grades.questions.read(), grades.answers.rows(), calls, "").rows for _ in range(2)]
    assert twice[0] == twice[1] and twice[0][0].metrics["process"] != first["metrics"]["process"]


def test_an_edit_outdates_only_the_grades_and_makes_another_column(project):
    scoring(project, "from helper import SCORE\ndef flat():\n    return SCORE\n", "mine:flat")
    helper = project.root / "helper.py"
    helper.write_text("SCORE = 0.5\n")
    build(project)
    stale = project.graph()
    helper.write_text("SCORE = 0.5  # a half\n")
    assert project.due() == {"report"}

    helper.write_text("SCORE = 0.75\n")
    assert project.due() == {"all/red/self/metrics/grades [boxes]", "leaderboards [boxes]", "report"}
    grades = grades_of(project.graph())
    assert States()[grades].outdated == "changed: code.mine:flat.source.helper"
    old = grades_of(stale)
    assert grades.protocol_hash != old.protocol_hash
    with ModelClient(stale.workspace) as calls, pytest.raises(MembenchError, match="changed during this run"):
        old.grader.grade(old.questions.read(), old.answers.rows(), calls, "")
    build(project)
    assert project.rows(GRADES)[0]["metrics"]["flat"] == 0.75
    assert {one["protocol_hash"] for one in project.rows(GRADES)} == {grades.protocol_hash}


@pytest.mark.parametrize(
    ("scorers", "message"),
    [
        (["gone:Exact"], r"membench.yaml:\d+: benchmarks.boxes.scorers.gone:Exact: There is no gone.py"),
        (["mine:"], "expected a module and a class or function"),
        (["mine:Empty"], "Empty needs the method `score`"),
        (["mine:exact"], r"exact\(reply, gold\) does not fit .* 'gold'. Beside those it may name reply, answers"),
        ({"mine:exact": {"main": True}, "mine:Empty": {"main": True}}, "only one scorer can be `main`"),
    ],
)
def test_a_plan_names_a_mistake(project, scorers, message):
    scoring(project, "class Empty: ...\ndef exact(reply, gold): ...\n", scorers)
    with pytest.raises(MembenchError, match=message):
        grades_of(project.graph()).check()


def test_held_out_text_is_withheld_and_the_first_score_stays(project, capfd, tmp_path):
    ran = tmp_path / "ran"
    source = f"open({str(ran)!r}, 'w').close()\ndef flat(question):\n    print(question)\n    return 0.25\n"
    scoring(project, source, {"mine:flat": {"main": True, "in_process": True}}, split=True)
    next_round(project)
    looks, split = kit.looks(project), json.loads((project.root / "splits/boxes.split.json").read_text())
    held = [f"is box {name[-1]}?" for name in split["heldout"]]

    raising = f"assert not question.endswith({held[0]!r}), question\n    return 0.75"
    (project.root / "mine.py").write_text(source.replace("return 0.25", raising))
    told = run(project)
    assert "AssertionError. Its text may quote held-out data" in told
    shown = told + "".join(capfd.readouterr())
    assert "What colour" in shown and not [text for text in held if text in shown]
    folder = project.results / "boxes/heldout/red/round-1/self/metrics"
    assert (
        held[0] in (folder / "grades.prints.log").read_text() and held[0] not in (folder / "grades.jsonl").read_text()
    )
    assert {row.judge: row.value for row in kit.held_out(project)} == {"metrics (earlier)": 0.25, "metrics": 0.75}
    assert kit.looks(project) == looks

    ran.unlink()
    project.cli("export", tmp_path / "bundle", "--with-source")
    assert "0.75" in (tmp_path / "bundle/source/_benchmarks/boxes/mine.py").read_text()
    project.cli("verify", tmp_path / "bundle")
    assert not ran.exists()
