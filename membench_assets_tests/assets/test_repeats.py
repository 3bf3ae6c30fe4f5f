"""`repeats` on a system or a reader, from the calls to the tables, a lock and a bundle."""

import json
import shutil
import statistics
from itertools import count
from unittest.mock import ANY

import pytest

import membench_assets
from membench_assets_tests.projects import SAMPLE
from membench_assets_tests.servers import OpenAIServer

# Each instance is lucky or not as a whole, by what its model replies.
SOURCE = """
class Moody:
    def __init__(self, harness, model):
        self.harness, self.model = harness, model

    def reset(self):
        self.items = []

    def ingest(self, items):
        self.items = items if self.harness.ask(self.model, "mood") == "good" else []

    def save(self, folder):
        (folder / "count").write_text(str(len(self.items)))

    def load(self, folder, items):
        self.items = items[: int((folder / "count").read_text())]

    def query(self, question, budget):
        return self.items
"""


@pytest.fixture
def server(project):
    moods, answers = iter(["good", "bad", "good", "good"]), count()

    def reply(prompt):
        return next(moods) if prompt == "mood" else ("Salt and Crumb", "no", "Salt")[next(answers) % 7 % 3]

    with OpenAIServer(reply) as server:
        server.model = {"model": "openai:any", "base_url": server.url, "concurrency": 1}
        (project.root / "mine.py").write_text(SOURCE)
        project.config["benchmarks"] = {"sample": SAMPLE | {"tuning": 0.4}}
        yield server


def overall(project, metric, split="tuning"):
    rows = json.loads(project.cli("leaderboard", "--format", "json").stdout)
    wanted = (metric, split, "overall")
    return {row["system"]: row for row in rows if (row["metric"], row["split"], row["question_type"]) == wanted}


def test_a_readers_repeats_are_asked_apart_and_more_of_them_repeat_no_call(project, server):
    project.config |= {"systems": {"bm25": {}}, "readers": {"r": dict(server.model)}}
    project.cli("run")
    once = len(server.requests)
    project.config["readers"]["r"]["repeats"] = 3
    assert {step.split("/")[2] for step in project.due() if "/" in step} == {"repeat-2", "repeat-3"}
    assert f"Model calls: {2 * once}," in project.cli("plan").stdout
    table = project.cli("run").stdout
    assert len(server.requests) == 3 * once and len(set(server.prompts)) == once

    headline = {row["question_id"] for row in project.rows("sample/tuning/gold.jsonl") if row.get("headline", True)}
    means = [
        statistics.fmean(row["score"] for row in grades if row["question_id"] in headline)
        for place in ("", "repeat-2/", "repeat-3/")
        if (grades := project.rows(f"sample/tuning/bm25/{place}r/metrics/grades.jsonl"))
    ]
    row = overall(project, "f1")["bm25"]
    assert len(set(means)) > 1
    assert (row["value"], row["spread"]) == pytest.approx((statistics.fmean(means), statistics.stdev(means)))
    assert (row["repeats"], row["n"]) == (3, len(headline))
    assert f"{100 * row['value']:.1f} ±{100 * row['spread']:.1f} [" in table and "bm25 / r 3" in table
    assert overall(project, "evidence_all")["bm25"]["repeats"] == 1


def test_a_systems_repeats_ingest_apart_and_a_lucky_run_is_no_lead(project, server):
    moody = {"kind": "mine:Moody", "ingest": {"model": server.model}}
    project.config["systems"] = {"moody": moody, "none": {}}
    project.cli("run")
    assert "which is more than chance" in project.cli("compare", "moody", "none").stdout

    moody["repeats"] = 3
    assert "Incomplete: moody has 1 of 3 repeats." in project.cli("leaderboard").stdout
    assert "INCOMPLETE: A has 1 of 3 repeats." in project.cli("compare", "moody", "none").stdout
    project.cli("run")
    row = overall(project, "evidence_all")["moody"]
    assert (row["value"], row["spread"]) == pytest.approx((2 / 3, statistics.stdev([1, 0, 1])))
    compared = project.cli("compare", "moody", "none").stdout
    assert "could be chance" in compared and "repeats (A 3, B 1)" in compared

    moody["recall"] = {"k": 1000}  # each repeat loads its own memory
    project.cli("run")
    assert overall(project, "evidence_all")["moody"]["spread"] == row["spread"]
    assert len(server.requests) == 3


def test_the_number_is_part_of_the_lock_and_all_repeats_are_one_look(project, server):
    moody = {"kind": "mine:Moody", "ingest": {"model": server.model}, "repeats": 2}
    project.config |= {"systems": {"moody": moody}, "readers": {"r": server.model | {"repeats": 3}}}
    project.cli("run")
    project.cli("lock")
    moody["repeats"], project.config["readers"]["r"]["repeats"] = 1, 1
    project.cli("run")
    first = {metric: overall(project, metric, "heldout")["moody"] for metric in ("evidence_all", "f1")}
    assert [(row["repeats"], row["looks"], row["attempt"]) for row in first.values()] == [(2, 1, 1), (3, 1, 1)]
    assert first["evidence_all"]["value"] == 0.5

    project.cli("audit")
    project.cli("export", bundle := project.root / "bundle")
    assert "±" in project.cli("verify", bundle).stdout
    (project.root / "mine.py").write_text(SOURCE + "\nCHANGED = 1\n")
    assert overall(project, "f1", "heldout")["moody"] == first["f1"] | {"closed": True, "closed_by": ANY}
    (project.root / "mine.py").write_text(SOURCE)

    shutil.move(project.root / "data", project.root / "aside")
    assert overall(project, "f1", "heldout")["moody"] == first["f1"]
    assert not any(step.startswith("heldout/moody") for step in project.due())
    shutil.rmtree(project.root / "data", ignore_errors=True)
    shutil.move(project.root / "aside", project.root / "data")
    project.cli("run")
    assert "round 2, locked" in project.cli("lock").stdout
    assert "seen by 2 configurations" in project.cli("run").stdout


def test_what_cannot_repeat_says_so(project, server, tmp_path):
    project.config |= {"systems": {"bm25": {"repeats": 2}}, "readers": {"repeat-2": server.model}}
    assert "is reserved" in project.cli("plan", exit_code=1).stderr
    with pytest.raises(membench_assets.MembenchError, match="needs a project"):
        membench_assets.evaluate_memory([{"kind": "bm25", "repeats": 2}], [], cache_dir=tmp_path)
