"""`membench tune` on a user's class, and on ingest settings."""

import json

import pytest
import yaml

from membench_assets_tests.projects import SAMPLE
from membench_assets_tests.servers import OpenAIServer

SOURCE = """
import os

class Plain:
    def __init__(self, prefix=9, order="best", weight=1.0):
        self.prefix, self.order, self.weight = prefix, order, weight

    def words(self, text):
        return {word[: self.prefix] for word in text.lower().split()}

    def reset(self):
        self.items = []

    def ingest(self, items):
        with open(os.environ["INGESTS"], "a") as log:
            print(self.prefix, file=log)
        self.items += items

    def query(self, question, budget):
        if self.weight == 0:
            raise ZeroDivisionError("no weight")
        shared = lambda item: len(self.words(question) & self.words(item.text)) * self.weight
        return sorted(self.items, key=shared, reverse=self.order == "best")

class Saves(Plain):
    def save(self, folder):
        pass

    def load(self, folder, items):
        self.items = items

class TakesK(Plain):
    def __init__(self, k):
        super().__init__(prefix=k)

class Writes(Plain):
    def __init__(self, harness, model):
        super().__init__()
        self.ask = lambda text: harness.ask(model, text)

    def query(self, question, budget):
        return [{"text": self.ask(question), "sources": [item.id]} for item in super().query(question, budget)]
"""


@pytest.fixture
def tune(project, monkeypatch):
    monkeypatch.setenv("INGESTS", str(log := project.root / "ingests"))
    (project.root / "mine.py").write_text(SOURCE)
    project.config["benchmarks"] = {"sample": SAMPLE | {"tuning": 0.4}}

    def tune(system, *flags, exit_code=0):
        """The result, and the `prefix` of each ingest."""
        project.config["systems"] = {"mine": system} if system else project.config["systems"]
        log.write_text("")
        return project.cli("tune", "mine", *flags, exit_code=exit_code), sorted(log.read_text().split())

    return tune


def test_each_ingest_setting_is_ingested_once_and_a_run_with_the_winner_gives_its_figure(project, tune):
    project.config["tune"] = {"mine": {"prefix": [2, 5], "recall": {"order": ["worst", "best"]}, "k": [1, 3]}}
    result, ingests = tune({"kind": "mine:Saves", "ingest": {"prefix": 9}})
    assert ingests == ["2", "2", "5", "5"]  # of two cases
    rows = project.rows("sample/tuning/mine/search.jsonl")
    assert len(rows) == 8 and len({row["evidence_all"] for row in rows}) > 2

    best = yaml.safe_load(result.stdout.rpartition("Best for `mine`:")[2])
    assert best["recall"] == {"k": 3, "order": "best"} and set(best["ingest"]) == {"prefix"}
    project.config["systems"]["mine"] |= best
    assert "tuning/mine/search [sample]" not in project.due()
    project.cli("run")
    board = json.loads(project.cli("leaderboard", "--format", "json").stdout)
    figure = next(row["value"] for row in board if (row["metric"], row["group"]) == ("evidence_all", "overall"))
    assert figure == pytest.approx(max(row["evidence_all"] for row in rows), abs=1e-6)
    assert len((project.root / "ingests").read_text().split()) == 4

    (project.root / "mine.py").write_text(SOURCE + "CHANGED = 1")
    assert "tuning/mine/search [sample]" in project.due()


def test_without_save_only_the_limits_share_an_ingest(tune):
    grid = "--grid", "ingest.prefix=3,4", "--grid", "k=1,2", "--grid", "budget_tokens=50,500"
    assert tune({"kind": "mine:Plain"}, *grid)[1] == ["3", "3", "4", "4"]
    result, ingests = tune(None, "--grid", "weight=-1,0.5", "--format", "csv")
    assert len(ingests) == 4 and "no `save` and `load`" in result.stderr and ",0.5" in result.stdout
    assert tune({"kind": "mine:TakesK", "recall": {"k": 1}}, "--grid", "k=2,6")[1] == ["2", "2", "6", "6"]


def test_a_failure_ends_the_search_and_names_the_setting(project, tune):
    result, _ = tune({"kind": "mine:Saves"}, "--grid", "weight=1,0", exit_code=1)
    assert "'weight': 0" in result.stderr and "no weight" in result.stderr
    assert not (project.results / "sample/tuning/mine/search.jsonl").exists()
    assert "wieght" in tune(None, "--grid", "wieght=1,2", exit_code=1)[0].stderr
    assert "if you name it" in project.cli("tune", exit_code=1).stderr


def test_its_model_calls_are_capped_and_cached_and_its_text_is_scored_by_sources(tune):
    with OpenAIServer() as server:
        system = {"kind": "mine:Writes", "ingest": {"model": {"model": "openai:m", "base_url": server.url}}}
        assert "cap" in tune(system, "--grid", "k=1,3", "--max-calls", 2, exit_code=1)[0].stderr
        assert len(server.requests) == 2
        assert " source " in tune(system, "--grid", "k=1,3")[0].stdout
        assert len(server.prompts) == len(set(server.prompts))
