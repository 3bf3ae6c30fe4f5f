"""A class that catches an outage or the spending cap, and carries on, gets no score for that work."""

import pytest

from membench_assets_tests.hygiene.building import build
from membench_assets_tests.servers import OpenAIServer, Response

SOURCE = """
class Stubborn:
    def __init__(self, harness, model, when, tries=1):
        self.harness, self.model, self.when, self.tries = harness, model, when, tries
        self.whole = self.asked("start") if when == "start" else True

    def asked(self, prompt):
        for _ in range(self.tries):
            try:
                return bool(self.harness.ask(self.model, prompt))
            except Exception:
                pass
        return False

    def reset(self):
        self.indexed = False

    def ingest(self, items):
        self.items = items
        if self.when == "ingest":
            self.whole = self.asked("ingest")

    def query(self, question, budget):
        if self.when == "first query" and not self.indexed:
            self.whole, self.indexed = self.asked("index"), True
        return self.items[:1] if self.whole else []

class Yielding(Stubborn):
    def query(self, question, budget):
        yield from super().query(question, budget)

class Saving(Stubborn):
    def save(self, folder):
        (folder / "whole").write_text("yes" * self.whole)

    def load(self, folder, items):
        self.items, self.whole = items, bool((folder / "whole").read_text())
"""
DOWN = Response(503, {"error": {"message": "the model is down"}})


@pytest.fixture
def server():
    with OpenAIServer(DOWN) as server:
        yield server


def configure(project, server, kind="Stubborn", **ingest):
    (project.root / "mine.py").write_text(SOURCE)
    project.config["benchmarks"]["sample"]["first"] = 3
    model = {"model": "openai:m", "base_url": server.url, "retries": 0}
    project.config["systems"] = {"mine": {"kind": f"mine:{kind}", "ingest": {"model": model, **ingest}}}


def recalled(project):
    return [(row["status"], len(row.get("passages", ()))) for row in project.rows("sample/all/mine/recalls.jsonl")]


@pytest.mark.parametrize("cause", ["outage", "cap"])
@pytest.mark.parametrize(
    ("kind", "when"),
    [("Stubborn", "ingest"), ("Saving", "ingest"), ("Stubborn", "first query"), ("Yielding", "first query")],
)
def test_its_questions_are_unscored_and_the_next_run_mends_them(project, server, kind, when, cause):
    configure(project, server, kind, when=when)
    build(project, max_calls=0 if cause == "cap" else None)
    assert recalled(project) == [("not_asked" if cause == "cap" else "failed", 0)] * 3
    errors = "".join(path.read_text() for path in project.results.glob("sample/all/mine/*errors.jsonl"))
    assert ("cap" if cause == "cap" else "the model is down") in errors
    server.reply = "ok"
    build(project)
    assert recalled(project) == [("ok", 1)] * 3


def test_an_index_that_a_failed_query_left_half_built_is_built_again(project, server):
    configure(project, server, when="first query")
    server.reply = lambda _: DOWN if len(server.requests) == 1 else "ok"
    build(project)
    assert recalled(project) == [("failed", 0), ("ok", 1), ("ok", 1)]


def test_a_failure_that_the_constructor_caught_fails_the_step(project, server):
    configure(project, server, when="start")
    assert "the model is down" in project.cli("run", exit_code=1).stderr
    assert not (project.results / "sample/all/mine/recalls.jsonl").exists()


def test_a_class_may_try_a_call_again(project, server):
    configure(project, server, when="ingest", tries=2)
    server.reply = lambda _: DOWN if len(server.requests) == 1 else "ok"
    build(project)
    assert recalled(project) == [("ok", 1)] * 3
