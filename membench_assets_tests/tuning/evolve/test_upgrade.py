"""A search that began from another release's source of `bm25` goes on in this one."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from membench_assets.systems.baselines.bm25 import Bm25
from membench_assets.tuning.evolve import start
from membench_assets.tuning.evolve.proposer import read_proposal
from membench_assets_tests.servers import OpenAIServer
from membench_assets_tests.tuning.evolve.kit import boxes, iteration_of, log_of, pipeline, scripted

RELEASED = Path(__file__).with_name("released_bm25.txt").read_text()


@pytest.fixture(scope="module")
def begun(tmp_path_factory):
    """Starting from a file with that source stores the same state as the release did for `--start bm25`."""
    project = boxes(tmp_path_factory.mktemp("upgrade") / "project")
    (project.root / "released.py").write_text(RELEASED)
    with OpenAIServer(scripted(pipeline("[]"))) as server:
        project.config["evolve"] |= {"model": {"model": "openai:proposer", "base_url": server.url}, "iterations": 0}
        project.cli("evolve", "--start", "released.py")
        yield SimpleNamespace(project=project, server=server, folder=project.root / "evolve" / "boxes")


@pytest.fixture
def folder(begun, tmp_path):
    return shutil.copytree(begun.folder, tmp_path / "search")


def resume(begun, folder, *flags, exit_code=0):
    return begun.project.cli("evolve", "--resume", "--output-dir", folder, *flags, exit_code=exit_code)


def test_it_resumes_from_its_stored_source(begun, folder):
    resume(begun, folder, "--start", "bm25", "--iterations", 1)
    assert [row["reason"] for row in log_of(folder)] == ["lost"]
    assert (folder / "best_pipeline.py").read_text().endswith(RELEASED)
    [prompt] = filter(iteration_of, begun.server.prompts)
    assert "class KeywordIndex" in prompt  # the code behind its imports, at paths that have moved


def test_the_proposal_that_was_under_way_is_not_paid_for_again(begun, folder):
    state = json.loads((folder / "state.json").read_text())
    del state["prompt_version"]  # the release wrote none
    (folder / "state.json").write_text(json.dumps(state))
    (folder / "candidates").mkdir()
    (folder / "candidates" / "0001.py").write_text(read_proposal(pipeline("found")).source)
    resume(begun, folder, "--start", "bm25", "--iterations", 1, "--max-calls", 0)
    assert [(row["score"], row["calls"], row["reused"]) for row in log_of(folder)] == [(1, 0, 0)]


def test_another_start_is_refused(begun, folder, monkeypatch):
    def refusal(*flags):
        return resume(begun, folder, *flags, exit_code=1).stderr

    (begun.project.root / "edited.py").write_text(RELEASED.replace("> 0", "> 1"))
    assert "the starting pipeline changed" in refusal("--start", "edited.py")
    assert "the starting pipeline changed" in refusal("--start", "full")
    assert "the pipeline's settings changed" in refusal("--start", "bm25", "--budget-tokens", 100)
    monkeypatch.setattr(Bm25, "VERSION", 2)
    assert "the starting pipeline changed" in refusal("--start", "bm25")


def test_a_built_in_start_resumes_after_any_edit_but_not_after_a_new_version(begun, tmp_path, monkeypatch):
    folder, rewrite = tmp_path / "search", start.with_toolkit_import
    with monkeypatch.context() as earlier:
        earlier.setattr(start, "with_toolkit_import", lambda source: rewrite(source) + "# another wording\n")
        begun.project.cli("evolve", "--start", "bm25", "--output-dir", folder)
    resume(begun, folder, "--iterations", 1)
    assert [row["reason"] for row in log_of(folder)] == ["lost"]
    assert "# another wording" in (folder / "best_pipeline.py").read_text()
    assert "the starting pipeline changed" in resume(begun, folder, "--start", "full", exit_code=1).stderr
    monkeypatch.setattr(Bm25, "VERSION", 2)
    assert "the starting pipeline changed" in resume(begun, folder, exit_code=1).stderr


def test_a_users_copy_of_a_built_in_is_not_taken_for_it(begun, tmp_path):
    folder, file = tmp_path / "search", begun.project.root / "copy_of_bm25.py"
    file.write_text(RELEASED.replace("> 0", "> 1"))
    begun.project.cli("evolve", "--start", file.name, "--output-dir", folder)
    assert "the starting pipeline changed" in resume(begun, folder, "--start", "bm25", exit_code=1).stderr
    file.write_text(RELEASED.replace("> 0", "> 2"))
    assert "the starting pipeline changed" in resume(begun, folder, exit_code=1).stderr
