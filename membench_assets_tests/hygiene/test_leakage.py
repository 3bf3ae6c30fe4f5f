"""What reaches a system and a reader, as a system and a server that record everything see it."""

import json
import re

import pytest

from membench_assets.assets.leaderboard import leaderboard_rows
from membench_assets.reporting.statistics.slices import ABSTAINING, MEAN_OF_TYPES, WITHOUT_ERRATA
from membench_assets_tests.benchmarks.test_locomo import conversation
from membench_assets_tests.benchmarks.test_longmemeval import record
from membench_assets_tests.hygiene.building import build
from membench_assets_tests.projects import SAMPLE, Project
from membench_assets_tests.servers import OpenAIServer

RECORDER = """
import json
from pathlib import Path


class Recorder:
    # It forgets only when it is told to, and returns more than it is asked for.
    held = []

    def note(self, *what):
        with Path(__file__).with_name("seen.jsonl").open("a") as log:
            print(json.dumps([repr(part) for part in what]), file=log)

    def reset(self):
        self.note("reset")
        self.held = []

    def ingest(self, items):
        self.note("ingest", items)
        self.held = self.held + items

    def query(self, question, budget):
        self.note("query", question, vars(question), budget)
        return [item.text for item in self.held[:30]]
"""
RECORDING = {"kind": "recorder:Recorder", "recall": {"k": 10}}


def prepared(project, server, file_format, records, system=RECORDING, **settings):
    (project.root / "recorder.py").write_text(RECORDER)
    (project.root / "data.json").write_text(json.dumps(records))
    project.config = {
        "benchmarks": {"b": {"format": file_format, "path": "data.json", **settings}},
        "systems": {"s": system},
        "readers": {"r": {"model": "openai:scripted", "base_url": server.url, "concurrency": 1}},
    }
    return project


def seen(project):
    return (project.root / "seen.jsonl").read_text()


def relabelled(raw, number):
    """The same conversations and question under other labels."""
    return raw | {
        "question_id": f"q{number}" + "_abs" * (not raw["question_id"].endswith("_abs")),
        "question_type": "canary-type",
        "answer": "canary gold",
        "answer_session_ids": [],
        "haystack_session_ids": [f"canary-{index}" for index in range(len(raw["haystack_sessions"]))],
        "haystack_sessions": [
            [turn | {"has_answer": not turn.get("has_answer")} for turn in session]
            for session in raw["haystack_sessions"]
        ],
    }


@pytest.fixture
def reader():
    with OpenAIServer("15") as server:
        yield server


@pytest.fixture(scope="module")
def recorded(mirror, tmp_path_factory):
    """Real records, one of each type and an abstention, run as they are and with every label changed."""
    whole = json.loads((mirror / "longmemeval/longmemeval_oracle.json").read_bytes())
    records = list({raw["question_type"]: raw for raw in whole if "_abs" not in raw["question_id"]}.values())
    records.append(next(raw for raw in whole if raw["question_id"] == "6aeb4375_abs"))
    runs = []
    for version in (records, [relabelled(raw, number) for number, raw in enumerate(records)]):
        with OpenAIServer("An answer") as server:
            project = prepared(Project(tmp_path_factory.mktemp("recorded")), server, "longmemeval", version)
            build(project)
            runs.append((project, server.prompts))
    return records, runs


def test_changing_every_label_changes_no_byte_of_what_a_system_or_reader_gets(recorded):
    records, ((real, real_prompts), (changed, changed_prompts)) = recorded
    assert len(real_prompts) == len(records) == 7
    assert seen(real) == seen(changed)
    assert real_prompts == changed_prompts


def test_no_label_reaches_a_system_or_a_default_prompt(recorded):
    records, runs = recorded
    labels = ["has_answer", "answer_", "_abs", "canary"]
    labels += [raw[key] for raw in records for key in ("question_id", "question_type")]
    for project, prompts in runs:
        sent = seen(project) + "".join(prompts)
        assert all(raw["question"] in sent for raw in records)
        assert [label for label in labels if label in sent] == []


def test_nothing_passes_from_one_case_to_the_next(recorded):
    records, ((project, prompts), _) = recorded
    calls = [json.loads(line)[0].strip("'") for line in seen(project).splitlines()]
    assert calls == ["reset", "ingest", "query"] * len(records)
    for raw in records:
        opening = min(zip(raw["haystack_dates"], raw["haystack_sessions"], strict=True), key=lambda one: one[0])[1][0]
        assert [raw["question"] in prompt for prompt in prompts if opening["content"].strip() in prompt] == [True]


def test_a_system_that_returns_more_is_cut_to_the_limit(recorded):
    records, ((project, _), _) = recorded
    turns = [sum(map(len, raw["haystack_sessions"])) for raw in records]
    assert max(turns) > 20
    assert [len(row["passages"]) for row in project.rows("b/all/s/recalls.jsonl")] == [min(10, n) for n in turns]


def test_locomo_gives_a_system_real_dates_and_no_trap_or_turn_id(project, reader):
    sample = conversation()
    sample["qa"][1]["adversarial_answer"] = "canary"
    build(prepared(project, reader, "locomo", [sample]))
    assert re.findall(r"datetime\((.*?)\)", seen(project)) == ["2023, 5, 8, 13, 56", "2023, 5, 9, 0, 9"]
    assert not re.search("canary|D2:1|adversarial|temporal", seen(project) + "".join(reader.prompts))


def test_the_questions_date_reaches_the_reader_when_fresh_and_when_resumed(project, reader):
    records = [record(question_id=name, question=f"How many {name}?") for name in ("weeks", "days")]
    for raw in records:
        raw["haystack_dates"] = ["2023/05/02 (Tue) 10:00", "2023/05/01 (Mon) 09:00"]
    build(prepared(project, reader, "longmemeval", records, {"kind": "none"}), max_calls=1)
    assert len(reader.prompts) == 1
    build(project)
    assert ["Today is 30 May 2023" in prompt for prompt in reader.prompts] == [True, True]
    # With a memory that returns nothing, the history cannot reach the reader some other way.
    assert not re.search("Fifteen|Hello", "".join(reader.prompts))


def test_what_only_the_assistant_said_is_found_and_errata_give_a_second_score(project, reader):
    records = [
        record(question="Fifteen?"),
        record(question_id="wrong_abs", question_type="temporal-reasoning", question="Fifteen days?", answer="81"),
    ]
    (project.root / "errata.csv").write_text("question_id,reason\nwrong_abs,It is wrong\n")
    prepared(project, reader, "longmemeval", records, {"kind": "bm25", "recall": {"k": 1}}, errata="errata.csv")
    build(project)
    assert "assistant: Fifteen." in reader.prompts[0]
    scores = {row.question_type: (row.value, row.n) for row in leaderboard_rows(project.graph()) if row.metric == "f1"}
    assert scores["overall"] == scores[MEAN_OF_TYPES] == (0.5, 2)
    assert (scores[WITHOUT_ERRATA], scores[ABSTAINING]) == ((1, 1), (0, 1))

    assert project.due() == {"report"}
    (project.root / "data.json").write_text(json.dumps(records).replace("Hello.", "Hello!"))
    assert {"datasets [b]", "all/s/r/metrics/grades [b]"} <= project.due()


def test_nothing_held_out_reaches_a_system_or_model_before_a_lock(project, reader):
    samples = json.loads((project.root / SAMPLE["path"]).read_text())
    for sample in samples:
        sample["qa"] = [{"question": f"Is it {sample['sample_id']}?", "answer": "gold", "category": 4}]
    samples[0]["qa"][0] |= {"question": "A canary?", "answer": "canary"}
    samples[0]["conversation"]["session_1"][0]["text"] = "A canary."
    (project.root / "tuning.txt").write_text(samples[1]["sample_id"])
    build(prepared(project, reader, "locomo", samples, tuning="tuning.txt"))
    assert len(reader.prompts) == 1
    assert "canary" not in seen(project) + "".join(reader.prompts)
