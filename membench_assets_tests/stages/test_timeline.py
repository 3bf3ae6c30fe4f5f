"""Questions on the way through a history, from a user's file to the tables."""

import json
import re

import pytest
import yaml

import membench_assets
from membench_assets.tokens import count_tokens
from membench_assets_tests.manual import page
from membench_assets_tests.servers import OpenAIServer

SOURCE = """
import json, os

class Plain:
    def note(self, *event):
        with open(os.environ["EVENTS"], "a") as log:
            print(json.dumps(event), file=log)
        if list(event) == json.loads(os.environ.get("FAIL", "0")):
            raise RuntimeError("no luck")
        if list(event) == json.loads(os.environ.get("CRASH", "0")):
            os._exit(9)

    def reset(self):
        self.items = []

    def ingest(self, items):
        self.note("ingest", *(item.id for item in items))
        self.items += items

    def query(self, question, budget):
        self.note("query", question)
        return self.items

class Forgets(Plain):
    def forget(self, ids):
        self.note("forget", *ids)
        self.items = [item for item in self.items if item.id not in ids]

class Saves(Forgets):
    def save(self, folder):
        (folder / "ids").write_text(json.dumps([item.id for item in self.items]))

    def load(self, folder, items):
        self.items = [items[one] for one in json.loads((folder / "ids").read_text())]

class Asks(Forgets):
    def __init__(self, harness, model):
        self.harness, self.model = harness, model

    def ingest(self, items):
        self.harness.ask_all(self.model, [item.text for item in items])
        super().ingest(items)
"""

HISTORY = [
    {"id": "a", "text": "apples"},
    {"id": "b", "text": "beans"},
    {"id": "wipe", "forget": "a"},
    {"id": "c", "text": "cherries"},
    {"id": "d", "text": "dates"},
]
QUESTIONS = [  # not in the order of time
    {"id": "end", "question": "end?", "evidence": ["d"], "answer": "dates"},
    {"id": "wiped", "question": "same?", "after": "wipe", "evidence": ["b"], "answer": "beans"},
    {"id": "first", "question": "first?", "after": "a", "evidence": ["a"], "answer": "apples"},
    {"id": "second", "question": "same?", "after": "b", "evidence": ["b"], "answer": "beans"},
]
HELD = {"end": [1, 2, 3], "wiped": [1], "first": [0], "second": [0, 1]}


@pytest.fixture
def project(project, monkeypatch):
    monkeypatch.setenv("EVENTS", str(project.root / "events"))
    (project.root / "mine.py").write_text(SOURCE)
    project.config["benchmarks"] = {"own": {"format": "json", "path": "own.json"}}
    write(project)
    return project


def write(project, history=HISTORY, questions=QUESTIONS):
    (project.root / "own.json").write_text(json.dumps([{"id": "case", "history": history, "questions": questions}]))


def run(project, exit_code=0, **system):
    """The calls that the class got."""
    project.config["systems"] = {"mine": system} if system else project.config["systems"]
    (log := project.root / "events").write_text("")
    project.cli("run", exit_code=exit_code)
    return [" ".join(map(str, json.loads(line))) for line in log.read_text().splitlines()]


def held(project, system="mine"):
    return {
        row["question_id"]: sorted(one["item"] for one in row["passages"]) if row["status"] == "ok" else row["status"]
        for row in project.rows(f"own/all/{system}/recalls.jsonl")
    }


def test_an_incremental_class_gets_each_item_once_with_the_questions_in_between(project):
    assert run(project, kind="mine:Saves", incremental=True) == [
        *("ingest 0", "query first?", "ingest 1", "query same?"),
        *("forget 0", "query same?", "ingest 2 3", "query end?"),
    ]
    assert held(project) == HELD
    assert [row["id"] for row in project.rows("own/all/mine/ingest.usage.jsonl")] == ["case"]


def test_a_sample_changes_no_piece(project):
    project.config["benchmarks"]["own"]["first"] = 1
    assert run(project, kind="mine:Forgets", incremental=True) == [
        *("ingest 0", "ingest 1", "forget 0", "ingest 2 3", "query end?")
    ]


def test_any_other_class_gets_a_new_memory_for_each_prefix_and_the_plan_says_so(project):
    project.config["systems"] = {"mine": {"kind": "mine:Forgets"}}
    tokens = re.search(r"each of 4 prefixes: (\d+) tokens to ingest, against (\d+) with", project.cli("plan").stdout)
    texts = ["apples", "apples\nbeans", "apples\nbeans", "apples\nbeans\ncherries\ndates"]
    assert (int(tokens[1]), int(tokens[2])) == (sum(map(count_tokens, texts)), count_tokens(texts[-1]))
    assert run(project) == [
        *("ingest 0 1 2 3", "forget 0", "query end?", "ingest 0 1", "forget 0", "query same?"),
        *("ingest 0", "query first?", "ingest 0 1", "query same?"),
    ]
    assert held(project) == HELD


def test_saved_prefixes_serve_another_recall_setting_and_a_longer_history(project):
    run(project, kind="mine:Saves")
    assert all(event.startswith("query") for event in run(project, kind="mine:Saves", recall={"k": 9}))
    assert held(project) == HELD

    write(project, [*HISTORY, {"id": "e", "text": "eggs"}])
    assert run(project) == ["ingest 0 1 2 3 4", "forget 0", "query end?"]


def test_a_class_that_cannot_forget_is_shown_so_and_is_no_failure(project):
    assert run(project, kind="mine:Plain", incremental=True) == ["ingest 0", "query first?", "ingest 1", "query same?"]
    assert held(project) == HELD | {"end": "unsupported", "wiped": "unsupported"}
    table = project.cli("leaderboard").stdout
    assert "mine does not support forgetting, so it lacks 2 scores." in table
    assert re.search(r"mine +50.0-100.0 \(2 of 4\) +not supported +not supported", table)
    assert project.due() == set()


@pytest.mark.parametrize("fault", ["FAIL", "CRASH"])
def test_a_failed_piece_loses_only_later_questions_and_the_next_run_asks_those(project, monkeypatch, fault):
    with monkeypatch.context() as failing:
        failing.setenv(fault, '["forget", 0]')
        run(project, 1, kind="mine:Forgets", incremental=True)
    assert held(project) == HELD | {"end": "failed", "wiped": "failed"}

    assert run(project) == ["ingest 0", "ingest 1", "forget 0", "query same?", "ingest 2 3", "query end?"]
    assert held(project) == HELD


def test_after_a_crash_in_a_query_the_pieces_so_far_are_given_again(project, monkeypatch):
    write(project, questions=[*QUESTIONS[:1], QUESTIONS[1] | {"question": "boom"}])
    monkeypatch.setenv("CRASH", '["query", "boom"]')
    assert run(project, 1, kind="mine:Forgets", incremental=True) == [
        *("ingest 0 1", "forget 0", "query boom", "ingest 0 1", "forget 0", "ingest 2 3", "query end?")
    ]
    assert held(project) == {"end": [1, 2, 3], "wiped": "failed"}


def test_a_retry_of_an_early_question_keeps_what_the_whole_ingest_took(project, monkeypatch):
    with OpenAIServer() as server:
        model = {"model": "openai:writer", "base_url": server.url}
        with monkeypatch.context() as failing:
            failing.setenv("FAIL", '["query", "first?"]')
            run(project, 1, kind="mine:Asks", incremental=True, ingest={"model": model})
        assert run(project) == ["ingest 0", "query first?"]
        assert len(server.requests) == 4
    [usage] = project.rows("own/all/mine/ingest.usage.jsonl")
    assert usage.get("calls", 0) + usage["reused"] == 4


def test_a_reader_of_the_full_history_sees_only_what_its_question_may(project):
    with OpenAIServer(lambda prompt: " ".join(re.findall("apples|beans|cherries|dates", prompt))) as server:
        project.config["systems"] = {"full": {}}
        project.config["readers"] = {"echo": {"model": "openai:echo", "base_url": server.url, "max_context": 4000}}
        project.cli("run")
    answers = {row["question_id"]: row["hypothesis"] for row in project.rows("own/all/full/echo/answers.jsonl")}
    assert answers == {"end": "beans cherries dates", "wiped": "beans", "first": "apples", "second": "apples beans"}
    rows = json.loads(project.cli("leaderboard", "--format", "json").stdout)
    overall = {row["metric"]: row["value"] for row in rows if row["question_type"] == "overall"}
    shown = sum(count_tokens(text.replace(" ", "\n")) for text in answers.values())
    held = sum(count_tokens(text) for text in ("apples\nbeans\ncherries\ndates", "apples", *["apples\nbeans"] * 2))
    assert overall["compression_ratio"] == pytest.approx(1 - shown / held)  # later items are no saving


def test_extract_says_when_to_ask_and_an_imported_ranking_may_not_look_ahead(project):
    project.cli("extract", "own", "--output-dir", out := project.root / "out")
    asked = [json.loads(line) for line in (out / "questions.jsonl").read_text().splitlines()]
    assert [(row["after"], row["forgets"]) for row in asked] == [(3, 1), (1, 1), (0, 0), (1, 0)]
    assert json.loads((out / "forgets.jsonl").read_text()) == {"case_id": "case", "after": 1, "items": [0]}

    (project.root / "run.trec").write_text("first Q0 2 1 1.0 theirs\n")
    project.config["imports"] = {"theirs": {"benchmark": "own", "path": "run.trec", "format": "trec"}}
    assert "first is asked after item 0, so it cannot have 2" in project.cli("run", exit_code=1).output


def test_an_object_opts_in_as_a_class_does(tmp_path, monkeypatch):
    class Mine:
        incremental, pieces = True, 0

        def reset(self):
            self.items = []

        def ingest(self, items):
            self.items, self.pieces = self.items + items, self.pieces + len(items)

        async def forget(self, ids):
            self.items = [item for item in self.items if item.id not in ids]

        def query(self, question, budget, *, user):
            return [item for item in self.items if item.user in (None, user)]

    monkeypatch.chdir(tmp_path)
    history = [*HISTORY, {"text": "figs", "user": "ben"}]
    rows = [{"history": history, "questions": [*QUESTIONS[1:], QUESTIONS[0] | {"user": "ana"}]}]
    result = membench_assets.evaluate_memory([mine := Mine()], rows)
    assert result.rows["leak_by_id"].to_list() == [0, None, None, 0]
    assert result.rows["evidence_all"].to_list() == [1] * 4
    assert mine.pieces == 5


def test_the_page_as_written_through_a_lock_and_a_bundle(project):
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", page("guides/timelines"), re.S))
    (project.root / "tickets.json").write_text(blocks["json"])
    (project.root / "my_memory.py").write_text(blocks["python"])
    project.config = yaml.safe_load(blocks["yaml"])
    project.config["benchmarks"]["timeline-probes"] = {"histories": 2, "sessions": 4, "probes": 1, "tuning": 0.5}
    project.cli("run")
    project.cli("tune", "bm25")
    for system in ("mine", "bm25"):
        project.cli("lock", system)
    project.cli("run")
    project.cli("export", bundle := project.root / "bundle.zip")
    project.cli("verify", bundle)

    rows = json.loads(project.cli("leaderboard", "--format", "json").stdout)
    overall = {
        (row["system"], row["metric"]): (round(row["value"], 2), row["n"])
        for row in rows
        if (row["benchmark"], row["question_type"]) == ("tickets", "overall") and row["unit"] == "score"
    }
    assert overall["mine", "leak_by_text"] == overall["mine", "leak_by_id"] == (0.33, 3)
    assert overall["bm25", "evidence_all"] == (1, 2) and overall["bm25", "leak_by_id"] == (0.33, 3)
