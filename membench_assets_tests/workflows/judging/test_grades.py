import pytest

from membench_assets.errors import MembenchError
from membench_assets_tests.hygiene.building import build
from membench_assets_tests.manual import blocks


@pytest.fixture
def imported(project, golds, answers_file):
    project.config["benchmarks"]["sample"]["first"] = 4
    answers_file("a.jsonl", {question: f"It is {gold}" for question, gold in golds.items()})
    project.config["imports"] = {"a": {"benchmark": "sample", "path": "a.jsonl"}}
    return project


def test_a_further_scorer_adds_metrics_and_leaves_the_main_one(imported):
    build(imported)
    before = imported.rows("sample/imported/a/metrics/grades.jsonl")
    imported.config["benchmarks"]["sample"]["scorers"] = ["qa"]
    build(imported)
    for old, new in zip(before, imported.rows("sample/imported/a/metrics/grades.jsonl"), strict=True):
        assert new == {**old, "metrics": {**old["metrics"], "recall": 1}}
    imported.config["benchmarks"]["sample"]["scorers"] = ["bertscor"]
    with pytest.raises(MembenchError, match=r"membench\.yaml:\d+: .*did you mean `bertscore`"):
        imported.graph()


def test_the_protocol_in_the_docs_grades_beside_a_built_in_one(imported, judge):
    [example] = (block for block in blocks("guides/judges", "yaml") if block.startswith("source:"))
    (imported.root / "judges").mkdir()
    (imported.root / "judges" / "polite.yaml").write_text(example)
    judge.script.say = lambda _: "Yes."
    protocols = {"manners": "polite", "facts": "fact-match", "memory": "false-memory"}
    imported.config["judges"] = {name: judge.settings | {"protocol": one} for name, one in protocols.items()}
    build(imported)
    assert [row["metrics"] for row in imported.rows("sample/imported/a/manners/grades.jsonl")] == [{"polite": 1}] * 4
    assert sum("Salt and Crumb" in prompt and "everything that an assistant" in prompt for prompt in judge.prompts) == 4
    assert imported.rows("sample/agreement.jsonl") == []  # the three measure different things


def test_the_table_warns_when_k_returns_the_whole_history(project):
    project.config["systems"] = {"greedy": {"kind": "full", "recall": {"k": 500}}}
    build(project)
    assert "whole history" in project.cli("leaderboard").stdout
