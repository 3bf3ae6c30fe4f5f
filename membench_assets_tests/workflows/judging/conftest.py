"""Judges, imports and regrades, driven through the command line."""

import json
import re

import pytest

from membench_assets_tests.grading.attempts import label
from membench_assets_tests.servers import OpenAIServer


class ScriptedJudge:
    """Passes a reply that holds the gold, unless it has been told to `say` something else."""

    def __init__(self):
        self.say = None

    def __call__(self, prompt):
        gold = re.search(r"Reference answer: (.*)", prompt)
        reply = re.search(r"```\n(.*)\n```", prompt, re.DOTALL)[1]
        return (self.say and self.say(reply)) or label("CORRECT" if gold and gold[1] in reply else "WRONG")


@pytest.fixture(autouse=True)
def _without_the_report(monkeypatch):
    """It has tests of its own, and would take most of the time of these."""
    monkeypatch.setattr("membench_assets.workflows.loading.add_report", lambda graph: None)


@pytest.fixture
def judge():
    script = ScriptedJudge()
    with OpenAIServer(script) as server:
        server.script = script
        server.settings = {"model": "openai:judge", "base_url": server.url, "retries": 0}
        yield server


@pytest.fixture
def golds(project):
    """The sample's gold answers, by question id, without the adversarial questions."""
    samples = json.loads((project.root / "sample.json").read_text())
    rows = ((f"{sample['sample_id']}-{n}", row) for sample in samples for n, row in enumerate(sample["qa"]))
    return {question: str(row["answer"]) for question, row in rows if row["category"] != 5}


@pytest.fixture
def answers_file(project):
    def save(name, answers, grades=None):
        lines = [{"question_id": question, "hypothesis": text} for question, text in answers.items()]
        for line in lines if grades else ():
            line["autoeval_label"] = {"model": "their-judge", "label": grades[line["question_id"]]}
        (project.root / name).write_text("".join(json.dumps(line) + "\n" for line in lines))
        return project.root / name

    return save
