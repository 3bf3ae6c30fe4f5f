"""A teammate's clone has the config and the code, and nothing that was run."""

import copy
import gzip
import json
import shutil

import pytest

from membench_assets.store.files import file_hash
from membench_assets_tests.projects import SAMPLE, Project
from membench_assets_tests.servers import OpenAIServer

SOURCE = """
class Mine:
    def __init__(self, harness, model, writes=False):
        self.harness, self.model, self.writes = harness, model, writes

    def reset(self):
        self.items = []

    def ingest(self, items):
        self.items, self.note = items, self.harness.ask(self.model, items[0].text)

    def query(self, question, budget):
        return [self.items[0].text + self.note] if self.writes else self.items[:3]
"""


@pytest.fixture
def server(project):
    with OpenAIServer("yes") as server:
        model = {"model": "openai:any", "base_url": server.url, "price": {"input": 1, "output": 1}}
        (project.root / "mine.py").write_text(SOURCE)
        project.config = {
            "benchmarks": {"sample": SAMPLE | {"tuning": 0.4, "first": 6}},
            "systems": {"bm25": {"recall": {"k": 2}}, "mine": {"kind": "mine:Mine", "ingest": {"model": model}}},
            "readers": {"r": model | {"repeats": 2}},
            "judges": {"j": model | {"protocol": "fact-match"}},
        }
        yield server


def clone_of(project, server, *flags):
    project.cli("run")
    project.cli("export", project.root / "bundle", *flags)
    clone = Project(project.root / "clone")
    clone.config = copy.deepcopy(project.config)
    shutil.copy(project.root / "mine.py", clone.root)
    server.requests.clear()
    return clone


def test_a_clone_gets_the_same_tables_and_goes_on_without_paying_twice(project, server):
    project.cli("run")
    project.cli("lock", "bm25")
    clone = clone_of(project, server)
    assert "Left for" not in clone.cli("restore", project.root / "bundle").stderr
    assert "Model calls: 0," in clone.cli("plan").stdout
    clone.cli("run")
    assert not server.requests
    assert clone.cli("leaderboard", "--format", "csv").stdout == project.cli("leaderboard", "--format", "csv").stdout
    clone.cli("audit")
    assert "Restored 0 results, and added 0" in clone.cli("restore", project.root / "bundle").stdout

    clone.config["benchmarks"]["sample"]["first"] = 7
    clone.cli("run", "--system", "bm25", "--split", "tuning")
    assert len(server.requests) == 3  # the new question, in two repeats, and one verdict on their equal answers


def test_what_the_clone_would_make_otherwise_is_left_and_nothing_is_asked(project, server):
    clone = clone_of(project, server)
    (clone.root / "mine.py").write_text(SOURCE.replace(":3", ":4"))
    clone.config["systems"]["bm25"]["recall"]["k"] = 1
    told = clone.cli("restore", project.root / "bundle").stderr
    assert "tuning/mine/memories [sample] (changed: code" in told
    assert "tuning/bm25/r/answers [sample] (it was made from other data or results)" in told
    assert not server.requests
    assert "tuning/bm25/evidence [sample]" not in clone.due()


@pytest.mark.parametrize("flags", [(), ("--with-recalled-text",)])
def test_recalled_text_travels_only_on_request(project, server, flags):
    project.config["systems"]["mine"]["ingest"]["writes"] = True
    clone = clone_of(project, server, *flags)
    quoted = project.rows("sample/tuning/mine/recalls.jsonl")[0]["passages"][0]["text"][:40].encode()
    contents = (gzip.decompress(path.read_bytes()) for path in (project.root / "bundle/restore").rglob("*.gz"))
    assert any(quoted in content for content in contents) == bool(flags)
    assert ("tuning/mine/recalls" in clone.cli("restore", project.root / "bundle").stderr) != bool(flags)
    assert not server.requests


def test_a_changed_bundle_or_another_projects_is_refused(project, server):
    clone = clone_of(project, server)
    stranger = Project(project.root / "stranger")
    assert "another project's" in stranger.cli("restore", project.root / "bundle", exit_code=1).stderr
    assert not (stranger.root / "splits").exists()

    name = "restore/sample/tuning/mine/recalls.jsonl.gz"
    (project.root / "bundle" / name).write_bytes(gzip.compress(b"{}"))
    assert "does not verify" in clone.cli("restore", project.root / "bundle", exit_code=1).stderr
    assert not (clone.root / "splits").exists()

    index = json.loads((path := project.root / "bundle/bundle.json").read_text())
    index["files"][name] = file_hash(project.root / "bundle" / name)
    path.write_text(json.dumps(index))
    assert "does not match its manifest" in clone.cli("restore", project.root / "bundle", exit_code=1).stderr
