"""Cases run side by side, each history is ingested once, and neither changes a result."""

import pytest

from membench_assets.config import Workspace
from membench_assets.errors import MembenchError
from membench_assets.llm import ModelClient
from membench_assets.stages.chain import run_stages
from membench_assets.stages.question_set import QuestionSet
from membench_assets.store.recalls import RecallStore
from membench_assets.systems.base import Services
from membench_assets.types import CaseEntry, Gold, Item, Question, Recall, Status, Usage
from membench_assets_tests.servers import OpenAIServer
from membench_assets_tests.systems.kit import own_system

SOURCE = """
import os, pathlib, time

class Mine:
    def __init__(self, harness, log, model=None):
        self.harness, self.log, self.model = harness, pathlib.Path(log), model

    def reset(self): pass

    def ingest(self, items):
        self.items = items
        with self.log.open("a") as log:
            print(os.getpid(), file=log)
        while len(self.log.read_text().split()) < int(os.environ.get("TOGETHER", 0)):
            time.sleep(0.01)

    def query(self, question, budget):
        if question == os.environ.get("FATAL"):
            raise __import__("membench_assets").MembenchError("it gave up")
        time.sleep(600 if "FATAL" in os.environ else 0)
        return [self.items[0].text, self.harness.ask(self.model, question) if self.model else question]

class Saving(Mine):
    def save(self, folder): pass
    def load(self, folder, items): self.items = items
"""


@pytest.fixture
def run(tmp_path):
    def run(histories, name="Mine", model=None, **settings):
        """One case for each letter, with two questions. Returns the result, and the process of each ingest."""
        cases = [
            CaseEntry(f"c{n}", letter, 1, 1, tuple(Question(f"q{n}-{m}", f"{n}-{m}?") for m in range(2)))
            for n, letter in enumerate(histories)
        ]
        gold = [Gold(question.id, "any") for case in cases for question in case.questions]
        questions, log = QuestionSet(cases, gold, lambda case: [Item(0, case.history), Item(1, "")]), tmp_path / "log"
        log.write_text("")
        with ModelClient(workspace := Workspace(tmp_path)) as calls:
            services = Services(workspace, calls)
            system = own_system(services, SOURCE, name, ingest={"log": str(log), "model": model}, **settings)
            return run_stages(system, None, {}, questions, services, label="test"), log.read_text().split(), calls.spent

    return run


@pytest.mark.parametrize("name", ["Mine", "Saving"])
def test_cases_run_at_once_each_in_its_own_process_with_its_own_usage(run, monkeypatch, name):
    monkeypatch.setenv("TOGETHER", "3")  # no ingest ends before three have begun
    with OpenAIServer(lambda prompt: f"re {prompt}") as server:
        result, pids, spent = run(
            "abcde", name, {"model": "openai:m", "base_url": server.url}, concurrency=3, timeout=60
        )
    assert (len(pids), len(set(pids)), spent.calls) == (5, 3, 10)
    assert [row.passages[1].text for row in result.recalls.rows] == [f"re {n}-{m}?" for n in range(5) for m in range(2)]
    assert [(usage.calls, usage.reused) for usage in result.recalls.usage] == [(1, 0)] * 10


@pytest.mark.parametrize(("name", "concurrency"), [("Mine", 1), ("Saving", 4)])
def test_cases_that_share_a_history_ingest_it_once(run, name, concurrency):
    result, pids, _ = run("abab" * 5, name, concurrency=concurrency)
    assert len(pids) == 2
    assert [row.question_id for row in result.recalls.rows] == [f"q{n}-{m}" for n in range(20) for m in range(2)]
    assert [usage.id for usage in result.ingests] == [f"c{n}" for n in range(20)]
    assert not result.failures


def test_an_error_that_ends_the_step_ends_the_calls_beside_it(run, monkeypatch):
    monkeypatch.setenv("TOGETHER", "2")
    monkeypatch.setenv("FATAL", "1-0?")
    with pytest.raises(MembenchError, match="it gave up"):
        run("ab", concurrency=2)


def test_a_line_that_a_kill_cut_short_loses_no_other_recall(tmp_path):
    store, row = RecallStore(tmp_path, {}), (Recall("q", Status.OK), Usage("q"), Usage("c"))
    with store.adding("h", None, lambda: None) as keep:
        keep("first", *row)
        [journal] = tmp_path.rglob("*.jsonl")
        journal.write_bytes(journal.read_bytes() + b'\n{"ingest":{"id')
        keep("second", *row)
        assert list(store.get("h").by_query) == ["first", "second"]
    assert list(store.get("h").by_query) == ["first", "second"] and not journal.exists()
