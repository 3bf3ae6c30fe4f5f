"""What `plan` and `run` do about a user's class."""

import json

import pytest

SOURCE = """
import pathlib
from ranking import rank

class Mine:
    def __init__(self, harness, model, log):
        self.harness, self.model, self.log = harness, model, pathlib.Path(log)

    def reset(self):
        self.items = []

    def ingest(self, items):
        with self.log.open("a") as log:
            print(type(self).__name__, file=log)
        self.items = items
        self.harness.ask(self.model, "Summarize: " + items[0].text)

    def query(self, question, budget):
        self.harness.ask(self.model, "Rewrite: " + question)
        return rank(self.items)

class Saving(Mine):
    def save(self, folder):
        pass

    def load(self, folder, items):
        self.items = items
"""


@pytest.fixture
def project(project, model_server):
    project.config["benchmarks"]["sample"]["first"] = 3
    settings = {"model": model_server.model | {"price": {"input": 1, "output": 1}}, "log": str(project.root / "log")}
    project.config["systems"] = {"mine": {"kind": "mine:Mine", "ingest": settings, "recall": {"k": 2}}, "none": {}}
    (project.root / "mine.py").write_text(SOURCE)
    (project.root / "ranking.py").write_text("def rank(items): return items")
    return project


def recalled(project):
    return [passage["item"] for passage in project.rows("sample/all/mine/recalls.jsonl")[0]["passages"]]


def test_its_calls_are_capped_cached_and_counted_and_an_edit_outdates_its_assets(project, model_server):
    project.cli("run", "--max-calls", 2, exit_code=1)
    assert [row["status"] for row in project.rows("sample/all/mine/recalls.jsonl")] == ["ok", "not_asked", "not_asked"]
    assert "Model calls: 2 made" in project.cli("run").stderr
    assert (recalled(project), project.due()) == ([0, 1], set())
    rows = json.loads(project.cli("leaderboard", "--format", "json").stdout)
    shown = {
        row["metric"]: row["value"] for row in rows if (row["system"], row["question_type"]) == ("mine", "overall")
    }
    assert shown["ingest_calls"] == 1
    assert min(shown[metric] for metric in ("ingest_cost", "ingest_seconds", "recall_latency_median")) > 0

    (project.root / "ranking.py").write_text("def rank(items): return items[1:]")
    assert {name for name in project.due() if "/" in name} == {
        f"all/mine/{stage} [sample]" for stage in ("memories", "recalls", "evidence")
    }
    assert "0 made, 4 reused" in project.cli("run").stderr
    assert (recalled(project), len(model_server.requests)) == ([1, 2], 4)


def test_only_a_class_without_save_and_load_is_ingested_again_and_the_plan_says_so(project):
    mine = project.config["systems"]["mine"]
    project.config["systems"] = {"mine": mine, "saving": {**mine, "kind": "mine:Saving"}}
    project.cli("run")
    mine["recall"]["k"] = 1  # both share it

    notes = {step["asset"]: step["note"] for step in json.loads(project.cli("plan", "--format", "json").stdout)}
    assert "ingests again" in notes["all/mine/recalls"] and notes["all/saving/recalls"] is None
    project.cli("run")
    assert recalled(project) == [0]
    assert sorted((project.root / "log").read_text().split()) == ["Mine", "Mine", "Saving"]
