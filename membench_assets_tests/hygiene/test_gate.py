"""Held-out text leaves only through the gate, which counts the look."""

import ast
import json

import pytest

from membench_assets import evaluate_memory
from membench_assets.adhoc.project import open_project
from membench_assets.assets.gather import reveal
from membench_assets.hygiene.events import Look
from membench_assets.hygiene.ledger import Ledger
from membench_assets.reporting.tables.leaderboard import leaderboards
from membench_assets.workflows.viewing import view
from membench_assets_tests.projects import ROOT


def readings(project):
    return [look for look in Ledger(project.graph().workspace).events(Look) if look.how == "read"]


def test_only_the_gate_makes_a_look():
    makers = {
        path.name
        for path in (ROOT / "membench_assets").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Call) and ast.unparse(node.func).split(".")[-1] == "Look"
    }
    assert makers == {"gate.py"}


def test_results_hold_no_held_out_text_until_they_are_revealed(locked):
    graph = locked.graph()
    (withheld,) = view(graph, split="heldout").splits
    assert readings(locked) == []
    revealed = reveal(graph, withheld)
    assert len(readings(locked)) == 1

    question, gold = revealed.cases[0].questions[0], next(one for one in revealed.gold if one.answers)
    for text in (question.text, gold.answers[0], "Salt and Crumb"):
        assert text in repr(revealed)
        assert text not in repr(withheld)
    assert revealed.history(revealed.cases[0])
    assert not withheld.history(withheld.cases[0])

    def figures(results):
        return [(row.metric, row.question_type, row.value, row.ci_low, row.n) for row in leaderboards([results])]

    assert figures(withheld) == figures(revealed)


@pytest.mark.parametrize(
    ("line", "looks"),
    [
        ("report --format json", 0),
        ("report --format json --heldout --split tuning", 0),
        ("report --format json --heldout", 1),
        ("compare words/reader/judge words/reader/metrics", 0),
        ("compare words/reader/judge words/reader/metrics --heldout", 1),
        ("extract sample --split tuning --output-dir OUT", 0),
        ("extract sample --split heldout --output-dir OUT", 1),
        ("export OUT --format easylocomo --split tuning", 0),
        ("export OUT --format easylocomo", 1),
        ("export OUT --format holt", 1),
        ("export OUT", 0),
    ],
)
def test_a_command_counts_a_look_if_it_shows_held_out_text(locked, tmp_path, line, looks):
    question = locked.rows("sample/heldout/questions.jsonl")[0]["questions"][0]["text"]
    out = tmp_path / "out"
    shown = locked.cli(*(out if word == "OUT" else word for word in line.split())).output
    shown += "".join(path.read_text(errors="replace") for path in out.rglob("*") if path.is_file())
    assert len(readings(locked)) == looks
    assert looks or question not in shown


@pytest.mark.parametrize("folder", ["copy", "copy/notebooks/old", "elsewhere"])
def test_python_counts_a_look_wherever_it_is_called_from(locked, tmp_path, monkeypatch, capsys, folder):
    locked.save()
    (tmp_path / folder).mkdir(parents=True, exist_ok=True)
    monkeypatch.chdir(tmp_path / folder)
    for _ in range(2):
        evaluate_memory(["bm25"], locked.root / "sample.json")
    assert "holds out questions of `sample`" in capsys.readouterr().err
    assert [(look.benchmark, look.split) for look in readings(locked)] == [("sample", "heldout")]
    locked.cli("run")
    assert "have been shown to a person" in " ".join(locked.cli("leaderboard").stdout.split())
    locked.cli("audit")


def test_python_on_tuning_cases_alone_is_no_look(project, monkeypatch, capsys):
    (project.root / "ids.txt").write_text(json.loads((project.root / "sample.json").read_text())[0]["sample_id"])
    project.config["benchmarks"]["sample"]["tuning"] = "ids.txt"
    project.save()
    monkeypatch.chdir(project.root)
    evaluate_memory(["bm25"], "sample.json", n=1)
    assert "holds out" not in capsys.readouterr().err
    assert readings(project) == []
    evaluate_memory(["bm25"], "sample.json", n=2)
    assert len(readings(project)) == 1


def test_a_generated_project_with_its_own_split_counts_a_look_only_in_others(locked, monkeypatch):
    locked.save()
    monkeypatch.chdir(locked.root)
    config = {"benchmarks": {"own": {"format": "locomo", "path": str(locked.root / "sample.json"), "tuning": 0.8}}}
    monkeypatch.setenv("MEMBENCH_PROJECT", str(locked.root / "search"))
    with open_project(locked.root / "search", config, datasets_only=True) as graph:
        assert Ledger(graph.workspace).events(Look) == []
    assert len(readings(locked)) == 1
