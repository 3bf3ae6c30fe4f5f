from dataclasses import dataclass

import pytest

from membench_assets.benchmarks import create_benchmark
from membench_assets.benchmarks.base import Materials
from membench_assets.config import Workspace
from membench_assets.stages.exports import Answered
from membench_assets.stages.imports import Import, import_answers
from membench_assets.types import CaseEntry


@dataclass
class Loaded:
    """A whole benchmark, to import into and export from."""

    workspace: Workspace
    cases: list
    gold: list
    histories: dict

    def imported(self, path, **settings):
        settings = Import(benchmark="b", path=str(path), **settings)
        return import_answers(settings, self.workspace, self.cases, self.gold)

    def answered(self, answers, grades):
        return Answered(self.gold, answers, grades, self.cases, self.gold, lambda case: self.histories[case.id])


def load(name, settings, folder):
    workspace = Workspace(folder)
    cases = list(create_benchmark(name, settings).load(Materials(workspace)))
    entries = [CaseEntry(case.id, "", len(case.history), 0, case.questions) for case in cases]
    gold = [gold for case in cases for gold in case.gold]
    return Loaded(workspace, entries, gold, {case.id: case.history for case in cases})


@pytest.fixture(scope="session")
def locomo(mirror):
    return load("locomo", {}, mirror)


@pytest.fixture(scope="session")
def longmemeval(mirror):
    return load("longmemeval-oracle", {}, mirror)


@pytest.fixture(scope="session")
def beam(mirror):
    return load("beam", {"format": "beam", "path": "beam/100K/1"}, mirror)


@pytest.fixture
def capitals(tmp_path):
    (tmp_path / "capitals.csv").write_text(
        "id,context,question,answer\n"
        "1,,Capital of Portugal?,Lisbon\n2,,Capital of Peru?,Lima\n"
        "3,,Capital of Chad?,N'Djamena\n4,,Capital of Chad?,x\n"
    )
    return load("capitals", {"format": "jsonl", "path": "capitals.csv"}, tmp_path)
