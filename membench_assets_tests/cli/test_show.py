import json

import pytest

from membench_assets.hygiene.events import Look
from membench_assets.hygiene.ledger import Ledger
from membench_assets_tests.servers import OpenAIServer, Response

SOURCE = """
class Mine:
    def reset(self):
        self.items = []

    def ingest(self, items):
        self.items += items

    def query(self, question, budget):
        if "boom" in question:
            raise ValueError("no index for that")
        return {order}
"""
HISTORY = [
    {"id": "a", "speaker": "Ana", "text": "The key is under the mat."},
    {"id": "b", "speaker": "Bo", "text": "The dog is called \x1b[31mRex."},
    {"id": "c", "speaker": "Ana", "text": "The alarm code is 4821. " + "It is a long story. " * 30},
    {"id": "d", "speaker": "Bo", "text": "The boat is green."},
]
ASKED = {
    "key": ("Where is the key?", "under the mat", ["a"]),
    "dog": ("What is the dog called?", "Rex", ["b"]),
    "all": ("How do I get in by boat?", "key, code", ["a", "c", "d"]),
    "code": ("What is the code?", "4821", ["c"]),
    "boom": ("boom?", "x", ["a"]),
}


def case(name):
    questions = [
        {"id": f"{name}-{key}", "question": f"{text} ({name})", "answer": answer, "evidence": evidence}
        for key, (text, answer, evidence) in ASKED.items()
    ]
    return {"id": name, "history": [*HISTORY, {"text": name}], "questions": questions}


@pytest.fixture
def project(project):
    (project.root / "own.json").write_text(json.dumps([case("one"), case("two")]))
    (project.root / "tuning.txt").write_text("one\n")
    (project.root / "mine.py").write_text(SOURCE.format(order=[1, 0, 2]))
    project.config = {
        "benchmarks": {"own": {"format": "json", "path": "own.json", "tuning": "tuning.txt"}},
        "systems": {"mine": {"kind": "mine:Mine", "recall": {"budget_tokens": 40}}},
    }
    return project


def causes(project, *flags):
    return {
        row["question_id"]: row["cause"] for row in json.loads(project.cli("show", "--format", "json", *flags).stdout)
    }


def test_a_question_with_its_evidence_context_answer_and_reason(project):
    def reply(prompt):
        if "Reference answer" in prompt:
            return json.dumps({"reason": "It names no key.", "label": "WRONG" if "by boat" in prompt else "CORRECT"})
        return Response(400, {"error": {"message": "too odd"}}) if "the code?" in prompt else "Swim"

    with OpenAIServer(reply) as server:
        model = {"model": "openai:any", "base_url": server.url}
        project.config |= {"readers": {"r": model}, "judges": {"j": model | {"protocol": "locomo"}}}
        project.cli("run", exit_code=1)
    shown = project.cli("show", "one-all", "--system", "mine").stdout
    for part in (
        "one-all (untyped), own, tuning split: mine",
        "Question\n  How do I get in by boat? (one)",
        "Gold\n  key, code",
        "Item 0: recalled at rank 2 of 2\n    Ana: The key is under the mat.",
        "Item 2: returned, but over the budget",
        "Item 3: not recalled\n    Bo: The boat is green.",
        "tokens\n  Ana: The key is under the mat.\n  Bo: The dog is called  [31mRex.",
        "Answer of r\n  Swim",
        "- j: accuracy 0.00, wrong\n      It names no key.",
        "Cause: evidence not recalled",
    ):
        assert part in shown
    assert "no index for that" in project.cli("show", "one-boom").stdout
    assert "too odd" in project.cli("show", "one-code").stdout

    unscored = dict.fromkeys(("one-code", "one-boom"), "not scored: failed")
    assert causes(project) == {"one-all": "evidence not recalled", **unscored}
    assert causes(project, "--judge", "metrics")["one-key"] == "judges disagree"


def test_failures_by_cause_and_what_an_edit_won_and_lost(project):
    project.cli("run", exit_code=1)
    assert causes(project) == {
        "one-all": "evidence not recalled",
        "one-code": "recalled but cut to fit",
        "one-boom": "not scored: failed",
    }
    assert "own, tuning split, mine: recalled but cut to fit (1)" in project.cli("show").stdout

    (project.root / "mine.py").write_text(SOURCE.format(order=[2, 0]))
    project.config["systems"]["mine"]["recall"]["budget_tokens"] = 400
    project.cli("run", exit_code=1)
    assert causes(project, "--against", "previous") == {"one-code": "won", "one-dog": "lost"}
    assert "Item 1: recalled at rank 1" in project.cli("show", "one-dog", "--system", "mine@previous").stdout
    assert "Item 1: not recalled" in project.cli("show", "one-dog").stdout

    project.cli("run", "--limit", 2)
    assert causes(project, "--limit", 2) == {"one-dog": "evidence not recalled"}
    assert "run --limit 3" in project.cli("show", "--limit", 3, exit_code=1).stderr


def test_a_held_out_question_is_shown_only_as_a_counted_look(project):
    def read():
        return [look for look in Ledger(project.graph().workspace).events(Look) if look.how == "read"]

    project.cli("lock", "--force")
    project.cli("run", exit_code=1)
    assert "is held out" in project.cli("show", "two-key", exit_code=1).stderr
    assert not any(key.startswith("two") for key in causes(project))
    assert "did you mean `mine`" in project.cli("show", "two-key", "--heldout", "--system", "nine", exit_code=1).stderr
    assert "No question" in project.cli("show", "three-key", "--heldout", exit_code=1).stderr
    project.cli("show", "one-key", "--heldout")
    assert not read()

    assert "Where is the key? (two)" in project.cli("show", "two-key", "--heldout").stdout
    assert causes(project, "--heldout")["two-all"] == "evidence not recalled"
    assert len(read()) == 1
