import shutil
from copy import deepcopy

import pytest

from membench_assets_tests.hygiene.building import build
from membench_assets_tests.projects import SAMPLE, Project
from membench_assets_tests.servers import OpenAIServer

PROMPT = "{context}\n\nReply in a few words.\n{question}"


def reply(prompt):
    return '{"label": "CORRECT"}' if "CORRECT" in prompt else "Salt and Crumb"


@pytest.fixture(scope="session")
def server():
    with OpenAIServer(reply) as server:
        yield server


@pytest.fixture(scope="session")
def first_round(tmp_path_factory, server):
    """A project that was tuned, locked and run on its held-out split. Tests change copies of it."""
    project = Project(tmp_path_factory.mktemp("round") / "project")
    (project.root / "prompt.txt").write_text(PROMPT)
    model = {"model": "openai:scripted", "base_url": server.url.replace("//", "//me:a-long-password@")}
    project.config = {
        "benchmarks": {"sample": SAMPLE | {"tuning": 0.4, "per_type": 2}},
        "systems": {"words": {"kind": "bm25", "recall": {"k": 3}}},
        "readers": {"reader": model | {"prompt": "prompt.txt"}},
        "judges": {"judge": model},
    }
    build(project)
    project.cli("lock")
    project.cli("run")
    return project


@pytest.fixture
def locked(first_round, tmp_path):
    shutil.copytree(first_round.root, tmp_path / "copy")
    project = Project(tmp_path / "copy")
    project.config = deepcopy(first_round.config)
    return project
