import sys

import pytest
import yaml

from membench_assets_tests.elsewhere import SAMPLE, cells, figures, membench

OWN = """
from my_choice import TURNS


class Opening:
    def reset(self):
        pass

    def ingest(self, items):
        self.items = items

    def query(self, question, budget):
        return self.items[:TURNS]
"""


def test_systems_answer_the_chosen_questions_through_the_relay(here, server, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (here / "my_opening.py").write_text(OWN)
    (here / "my_choice.py").write_text("TURNS = 1")
    server.reply = lambda prompt: "19 April 2024" if "choir" in prompt.rpartition("Question")[0] else "Not mentioned"
    line = (
        f"memory --system naive --system my_opening.py:Opening --relay {server.origin} --model m --dataset {SAMPLE} "
        "-n 1 --qa-types 'Temporal, multi_hop'"
    )
    table = membench(line).stdout
    assert "by question type" in table and cells(table, "naive") and cells(table, "Opening")
    result = membench(f"{line} --output json")
    naive, own = figures(result, system="naive"), figures(result, system="Opening")
    assert (naive["f1"]["n"], naive["evidence_all"]["value"], own["evidence_all"]["value"]) == (3, 1, 0)
    assert naive["f1"]["value"] == pytest.approx((1 + 1 / 3) / 3, abs=1e-5) and own["f1"]["value"] == 0
    assert len(server.requests) == 6

    (here / "my_choice.py").write_text("TURNS = 1  # a comment")
    assert "Opening/memories" not in membench(f"{line} --dry-run").stdout
    (here / "my_choice.py").write_text("TURNS = 2")
    assert "Opening/memories" in membench(f"{line} --dry-run").stdout


def test_without_a_model_only_evidence_is_scored_within_the_budget(here):
    result = membench(f"memory --system bm25 --dataset {SAMPLE} -n 1 --budget-tokens 80 --output json")
    found = figures(result, system="bm25")
    assert "f1" not in found and found["evidence_all"]["n"] == 9
    assert 0 < found["context_tokens"]["value"] <= 80


def test_the_relay_also_writes_memories(here, server):
    line = f"memory --system rlm,embedding,entity --relay {server.origin} --dataset {SAMPLE} -n 1"
    membench(f"{line} --dry-run --save-config saved.yaml")
    config = yaml.safe_load((here / "saved.yaml").read_text())
    model = {"model": "openai:haiku", "base_url": server.url}
    assert config["readers"] == {"haiku": model}
    assert config["systems"]["entity"]["ingest"] == {"model": model} and config["systems"]["rlm"] == {"kind": "rlm"}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--system hybird", "--system hybird: unknown kind `hybird`; did you mean `hybrid`?"),
        ("--system mem0", "writes its memories with a model"),
        ("--system bm25 --judge-model j --relay ''", "--relay: the URL is empty"),
        ("--system bm25 --judge-model j", "A judge needs answers"),
        ("--system bm25 --qa-types temporl --relay {url} --dry-run", "did you mean `temporal`?"),
    ],
)
def test_a_mistake_is_named(here, server, flags, message):
    assert message in membench(f"memory --dataset {SAMPLE} {flags.format(url=server.url)}", exit_code=1).stderr
