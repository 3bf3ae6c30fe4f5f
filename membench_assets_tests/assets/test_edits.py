"""Change one setting, and only what it affects runs again."""

import copy
import json
import shutil

import pytest

from membench_assets.assets.trials import list_trials
from membench_assets_tests.faults import reply
from membench_assets_tests.history import History
from membench_assets_tests.projects import SAMPLE, Project
from membench_assets_tests.servers import OpenAIServer
from membench_assets_tests.servers.embedders import OpenAIEmbedder

BOTH = ("one", "two")
SYSTEM_CODE = '''
from pathlib import Path

class Newest:
    """Counts its ingests in a file, so that a test can see them from another process."""

    def __init__(self, skip=0):
        self.skip = skip

    def reset(self):
        self.items = []

    def ingest(self, items):
        with (Path(__file__).parent / "ingests.log").open("a") as log:
            log.write("ingest\\n")
        self.items = items[self.skip:]

    def save(self, folder):
        (folder / "skip").write_text(str(self.skip))

    def load(self, folder, items):
        self.items = items[int((folder / "skip").read_text()):]

    def query(self, question, budget):
        return self.items
'''


def below(system, *stages, benchmarks=BOTH):
    return {f"{system}/{stage} [{benchmark}]" for stage in stages for benchmark in benchmarks}


def tables(*benchmarks):
    return {f"leaderboards [{benchmark}]" for benchmark in benchmarks} | {"report"}


READING = ("reader/answers", "reader/metrics/grades")
RECALLING = ("recalls", "evidence", *READING)


@pytest.fixture(scope="module")
def server():
    with OpenAIServer(reply) as running:
        yield running


@pytest.fixture(scope="module")
def finished(tmp_path_factory, server):
    """Two benchmarks and two systems, one of them locked, all up to date."""
    project = Project(tmp_path_factory.mktemp("finished"))
    cases = json.loads((project.root / "sample.json").read_text())
    (project.root / "other.json").write_text(json.dumps([{**case, "qa": case["qa"][:3]} for case in cases[:2]]))
    (project.root / "newest.py").write_text(SYSTEM_CODE)
    (project.root / "prompt.txt").write_text("{context}\n\n{question}")
    project.config = {
        "benchmarks": {"one": {**SAMPLE, "tuning": 0.4}, "two": {**SAMPLE, "path": "other.json", "tuning": 0.5}},
        "systems": {
            "words": {"kind": "bm25", "recall": {"budget_tokens": 120}},
            "own": {"kind": "newest:Newest", "recall": {"k": 2}},
        },
        "readers": {"reader": {"model": "openai:m", "base_url": server.url, "prompt": "prompt.txt"}},
    }
    project.cli("run")
    project.cli("lock", "words")
    project.cli("run")
    return project


@pytest.fixture
def project(finished, tmp_path, server):
    shutil.copytree(finished.root, tmp_path / "copy", ignore=shutil.ignore_patterns("dagster"))
    project = Project(tmp_path / "copy")
    project.config = copy.deepcopy(finished.config)
    server.requests.clear()
    return project


def run(project):
    """What a run materialized, by Dagster's own record. The plan must have said the same."""
    planned, history = project.due(), History(project)
    project.cli("run")
    assert history.materialized() == planned
    assert project.due() == set()
    return planned


def ingests(project):
    return len((project.root / "ingests.log").read_text().split())


def contexts(project):
    rows = [row for name in BOTH for row in project.rows(f"{name}/tuning/words/recalls.jsonl")]
    return [sorted(passage["item"] for passage in row.get("passages", ())) for row in rows]


def test_with_no_edit_nothing_runs(project, server):
    assert run(project) == set()
    assert server.requests == []


def test_a_recall_edit_asks_only_about_changed_prompts_and_editing_it_back_asks_nothing(project, server):
    answers = project.results / "one/tuning/words/reader/answers.jsonl"
    before, first_answers = contexts(project), answers.read_bytes()

    project.config["systems"]["words"]["recall"]["budget_tokens"] = 126
    assert "changed: recall.budget_tokens" in project.cli("plan").stdout
    assert run(project) == below("tuning/words", *RECALLING) | tables(*BOTH)
    changed = sum(old != new for old, new in zip(before, contexts(project), strict=True))
    assert 0 < len(server.requests) <= changed < len(before)

    server.requests.clear()
    project.config["systems"]["words"]["recall"]["budget_tokens"] = 120
    assert run(project) == below("tuning/words", *RECALLING) | tables(*BOTH)
    assert server.requests == []
    assert answers.read_bytes() == first_answers

    workspace = project.graph().workspace
    trials = [trial.entry(workspace) for trial in list_trials(workspace, "one") if trial.system == "words"]
    assert [max(recall.tokens for recall in trial.recalls) > 120 for trial in trials] == [False, True]


def test_a_recall_edit_embeds_nothing(tmp_path):
    project = Project(tmp_path)
    with OpenAIEmbedder() as embedder:
        ingest = {"embedder": {"model": "openai:e", "base_url": embedder.url}}
        project.config["systems"] = {"hybrid": {"ingest": ingest, "recall": {"k": 2}}}
        project.cli("run")
        assert embedder.requests
        embedder.requests.clear()
        project.config["systems"]["hybrid"]["recall"]["k"] = 3
        assert run(project) == below("all/hybrid", "recalls", "evidence", benchmarks=["sample"]) | tables("sample")
        assert embedder.requests == []


def test_an_ingest_edit_starts_at_the_memories_and_the_old_ones_are_kept(project, server):
    before = ingests(project)
    project.config["systems"]["own"]["ingest"] = {"skip": 1}
    assert run(project) == below("tuning/own", "memories", *RECALLING) | tables(*BOTH)
    assert server.requests
    assert (after := ingests(project)) > before

    server.requests.clear()
    del project.config["systems"]["own"]["ingest"]
    assert run(project) == below("tuning/own", "memories", *RECALLING) | tables(*BOTH)
    assert (ingests(project), server.requests) == (after, [])


@pytest.mark.parametrize("edit", ["settings", "prompt file"])
def test_a_reader_edit_moves_its_tuning_answers_and_leaves_the_locked_round(project, server, edit):
    reader, prompt = project.config["readers"]["reader"], project.root / "prompt.txt"
    expected = below("tuning/words", *READING) | below("tuning/own", *READING) | tables(*BOTH)
    original = prompt.read_text()
    if edit == "settings":
        reader["temperature"] = 0.5
    else:
        prompt.write_text("Be brief.\n\n" + original)
    assert run(project) == expected
    assert len(server.prompts) == len(set(server.prompts)) > 0

    server.requests.clear()
    reader.pop("temperature", None)
    prompt.write_text(original)
    assert run(project) == expected
    assert server.requests == []


def test_a_data_edit_moves_one_benchmark_and_asks_about_the_edited_question(project, server):
    path = project.root / "other.json"
    original = path.read_text()
    cases = json.loads(original)
    [tuning] = project.rows("two/tuning/questions.jsonl")
    next(case for case in cases if case["sample_id"] == tuning["id"])["qa"][0]["question"] += " Truly?"
    path.write_text(json.dumps(cases))

    ran = run(project)
    assert "datasets [two]" in ran
    assert not any("[one]" in name for name in ran)
    assert len(server.prompts) == 2  # one for each system
    assert all("Truly?" in prompt for prompt in server.prompts)

    server.requests.clear()
    path.write_text(original)
    run(project)
    assert server.requests == []


def test_what_cannot_change_a_result_runs_nothing(project):
    reader = project.config["readers"]["reader"]
    (project.root / "prompt.txt").rename(project.root / "renamed.txt")
    reader |= {"concurrency": 3, "timeout": 5, "temperature": 0, "prompt": "renamed.txt"}
    (project.root / "other.json").touch()
    assert run(project) == set()


def test_the_stock_command_does_the_same_work_in_the_same_history(project, server):
    project.config["systems"]["words"]["recall"]["budget_tokens"] = 126
    history = History(project)
    selection = 'tag:"outdated/one" or key:"leaderboards"'
    stock = project.start(
        *("asset", "materialize", "-m", "membench_assets.definitions", "--select", selection, "--partition", "one"),
        module="dagster",
    )
    output, _ = stock.communicate()
    assert stock.returncode == 0, output
    assert history.materialized() == below("tuning/words", *RECALLING, benchmarks=["one"]) | tables("one")
    assert 0 < len(server.requests) < len(project.rows("one/tuning/gold.jsonl"))
    assert project.due() == below("tuning/words", *RECALLING, benchmarks=["two"]) | tables("two")


def test_an_artifact_that_was_edited_by_hand_is_made_again_from_the_cache(project, server):
    answers = project.results / "one/heldout/words/round-1/reader/answers.jsonl"
    original = answers.read_bytes()
    answers.write_bytes(original.replace(b"reply", b"right"))
    assert "was edited or removed" in project.cli("plan").stdout
    assert run(project) == below("heldout/words/round-1", *READING, benchmarks=["one"]) | tables("one")
    assert (answers.read_bytes(), server.requests) == (original, [])


def test_overwrite_asks_every_distinct_prompt_once(project, server):
    planned = json.loads(project.cli("plan", "--overwrite", "--format", "json").stdout)
    project.cli("run", "--overwrite")
    assert 0 < len(server.prompts) == len(set(server.prompts)) <= sum(step["calls"] or 0 for step in planned)
    assert project.due() == set()
