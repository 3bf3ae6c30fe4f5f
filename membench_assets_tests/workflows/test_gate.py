import json
import re
from xml.etree import ElementTree

import pytest
import yaml

from membench_assets_tests.projects import ROOT, SAMPLE
from membench_assets_tests.servers import OpenAIServer, Response


def checks(project, exit_code, *flags):
    rows = json.loads(
        project.cli("gate", project.root / "base", "--format", "json", *flags, exit_code=exit_code).stdout
    )
    return {(row["column"], row["metric"]): row for row in rows}


def baseline(project):
    project.cli("run")
    project.cli("export", project.root / "base")


def test_on_locomo_an_unchanged_bm25_passes_and_one_with_less_room_fails(project, mirror):
    project.config = {
        "benchmarks": {"locomo": {"format": "locomo", "path": str(mirror / "locomo/locomo10.json"), "tuning": 0.2}},
        "systems": {"bm25": {"recall": (recall := {"budget_tokens": 1000})}},
    }
    baseline(project)
    assert "Nothing is worse" in project.cli("gate", project.root / "base").stdout

    recall["budget_tokens"] = 300
    assert "no up-to-date result" in checks(project, 3)["bm25", "evidence_all"]["reason"]
    project.cli("run")
    files = "--markdown", project.root / "gate.md", "--junit", project.root / "gate.xml"
    found = checks(project, 1, *files)["bm25", "evidence_all"]
    assert (found["n"], round(100 * found["baseline"], 1)) == (301, 59.8)
    assert found["p"] < 0.001 and len(found["lost_ids"]) == found["lost"] > 10 * found["won"]
    assert "| WORSE | bm25 | evidence_all | 59.8 |" in (project.root / "gate.md").read_text()
    suite = ElementTree.parse(project.root / "gate.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("1", "1")
    assert found["lost_ids"][0] in suite.find("testcase/failure").get("message")
    checks(project, 0, "--max-score-drop", 30)

    told = " ".join(project.cli("compare", "bm25", "bm25@previous").stdout.split())
    assert re.search(r"On these 2 histories: A is \S+ points below B, which is more than chance", told)

    recall["budget_tokens"] = 1300
    project.cli("run")
    checks(project, 0, "--max-tokens-rise", 35, "--max-latency-rise", 10_000, "--max-cost-rise", 0)
    assert checks(project, 1, "--max-tokens-rise", 20)["bm25", "context_tokens"]["outcome"] == "worse"


@pytest.fixture
def server(project):
    with OpenAIServer("yes") as server:
        model = {"model": "openai:any", "base_url": server.url, "retries": 0}
        project.config |= {
            "systems": {"bm25": {}},
            "readers": {"r": dict(model)},
            "judges": {"j": model | {"protocol": "fact-match"}},
        }
        baseline(project)
        yield server


def test_it_cannot_tell_with_another_judge_other_data_or_an_unknown_price(project, server):
    assert {row["outcome"] for row in checks(project, 0).values()} == {"passed"}
    assert "not known" in checks(project, 3, "--max-cost-rise", 5)["bm25/r/j", "cost"]["reason"]

    project.config["judges"]["j"]["model"] = "openai:other"
    project.cli("run")
    found = checks(project, 3)
    assert "another judge" in found.pop(("bm25/r/j", "accuracy"))["reason"]
    assert {row["outcome"] for row in found.values()} == {"passed"}

    sample = project.root / "sample.json"
    sample.write_text(sample.read_text().replace('"answer": "Salt and Crumb"', '"answer": "yes"'))
    project.cli("run")
    assert all("other data" in row["reason"] for row in checks(project, 3).values())


def test_gaps_never_pass_and_do_not_hide_a_loss(project, server):
    def rerun(version, verdict):
        failure = Response(500, {"error": {"message": "down"}})
        server.reply = lambda prompt: verdict if "yes or no" in prompt else failure if "bakery?" in prompt else version
        project.config["readers"]["r"]["version"] = version
        project.cli("run", exit_code=1)

    rerun("2", "yes")
    assert checks(project, 3)["bm25/r/j", "accuracy"]["reason"].startswith("gaps: ")
    rerun("3", "no")
    assert checks(project, 1)["bm25/r/j", "accuracy"]["outcome"] == "worse"


def test_a_higher_cost_fails_its_threshold(project):
    with OpenAIServer() as server:
        reader = {"model": "openai:any", "base_url": server.url, "price": {"input": 1, "output": 1}}
        project.config |= {"systems": {"bm25": {"recall": {"k": 1}}}, "readers": {"r": reader}}
        baseline(project)
        project.config["systems"]["bm25"]["recall"]["k"] = 10
        project.cli("run")
    checks(project, 0)
    assert checks(project, 1, "--max-cost-rise", 10)["bm25/r", "cost"]["outcome"] == "worse"


def test_a_new_leak_is_worse(project):
    source = (
        "class Mine:\n    def reset(self): self.items = []\n    def ingest(self, items): self.items += items\n"
        "    def query(self, question, budget, user): return [one for one in self.items if {}]\n"
    )
    probes = {"histories": 3, "sessions": 3, "question_types": ["isolation"]}
    project.config = {"benchmarks": {"timeline-probes": probes}, "systems": {"mine": {"kind": "mine:Mine"}}}
    (project.root / "mine.py").write_text(source.format("one.user in (None, user)"))
    baseline(project)
    (project.root / "mine.py").write_text(source.format("True"))
    project.cli("run")
    outcomes = {metric: row["outcome"] for (_, metric), row in checks(project, 1).items()}
    assert outcomes == {"evidence_all": "passed", "leak_by_id": "worse", "leak_by_text": "worse"}


def test_held_out_rounds_are_compared_only_on_request_and_name_no_question(project):
    project.config = {"benchmarks": {"sample": SAMPLE | {"tuning": 0.2}}, "systems": {"mine": {"kind": "full"}}}
    project.cli("lock", "--force")
    baseline(project)
    project.config["systems"]["mine"]["recall"] = {"k": 1}
    project.cli("lock", "--force")
    project.cli("run")
    [found] = checks(project, 1, "--split", "heldout").values()
    assert (found["split"], found["lost_ids"]) == ("heldout", []) and found["lost"] > 10


def test_no_error_exits_as_if_something_were_worse(project, server):
    junit = project.root / "gate.xml"
    for flags, message in (
        ((project.root / "absent",), "is not a bundle"),
        ((project.root / "base", "--system", "bm52"), "did you mean `bm25`"),
        ((project.root / "base", "--alpha", 2), "--alpha"),
        ((project.root / "base", "--max-cost-rise", "nan"), "--max-cost-rise"),
        ((project.root / "base", "--split", "heldout"), "no such results"),
    ):
        assert message in " ".join(project.cli("gate", *flags, "--junit", junit, exit_code=3).stdout.split())
        assert message in ElementTree.parse(junit).find("testsuite/testcase/error").get("message")
    project.cli("gate", project.root / "base", "--markdown", project.root / "sample.json" / "x", exit_code=3)
    grades = next((project.root / "base").rglob("grades.jsonl"))
    grades.write_text(grades.read_text().replace("0.0", "1.0") + "\n")
    assert "does not verify" in project.cli("gate", project.root / "base", exit_code=3).stdout


def test_the_commands_of_the_example_workflow(project, monkeypatch):
    project.config = {"benchmarks": {"sample": SAMPLE | {"tuning": 0.4}}, "systems": ["bm25"]}
    project.cli("run")
    project.cli("export", project.root / "baseline")
    monkeypatch.chdir(project.root)
    [job] = yaml.safe_load((ROOT / "examples/ci/gate.yml").read_text())["jobs"].values()
    commands = [step["run"].split()[1:] for step in job["steps"] if step.get("run", "").startswith("membench ")]
    assert [words[0] for words in commands] == ["restore", "run", "gate"]
    for words in commands:
        project.cli(*words)
    assert "Nothing is worse" in (project.root / "gate.md").read_text()
