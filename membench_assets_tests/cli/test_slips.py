"""Steps of the tutorial that are skipped or mistyped. Each message names the cause and the way on."""

import socket

import pytest

from membench_assets_tests.hygiene.kit import commit
from membench_assets_tests.projects import SAMPLE
from membench_assets_tests.systems.kit import returning


def edit(project, step):
    (project.root / "mine.py").write_text(returning(f"self.items[::{step}]"))


@pytest.fixture
def project(project):
    project.config = {
        "benchmarks": {"sample": {**SAMPLE, "tuning": 0.4}},
        "systems": {"bm25": {"recall": {"k": 2}}, "mine": {"kind": "mine:Mine", "recall": {"k": 5}}},
    }
    edit(project, 1)
    return project


def test_after_an_edit_with_no_run_no_old_trial_passes_for_the_system(project):
    project.cli("run")
    assert "`mine` has no version `previous` yet" in project.cli("compare", "mine", "mine@previous", exit_code=1).stderr
    assert "Did you mean `harbour-0`?" in project.cli("show", "harbor-0", "--system", "mine", exit_code=1).stderr
    edit(project, 2)
    project.cli("run")
    edit(project, 3)
    for line in (
        "show --system mine",
        "show harbour-0 --system mine",
        "show --system mine --against previous",
        "show --system bm25 --against mine",
        "compare mine mine@previous",
        "compare bm25 mine@latest",
    ):
        error = project.cli(*line.split(), exit_code=1).stderr
        assert "`mine` has no up-to-date results (tuning/mine/" in error and "Run `membench run`." in error, line
    assert "Left out until `membench run`: tuning/mine/" in project.cli("show").stderr
    assert "A = mine@trial-2, B = mine@trial-1" in project.cli("compare", "mine@previous", "mine@trial-1").stdout


def test_an_edit_between_the_lock_and_its_run(project):
    project.cli("run")
    assert "`membench lock` starts" in project.cli("run", "--split", "heldout", exit_code=1).stderr
    warned = project.cli("lock").stderr
    assert "the code of mine is in no git commit" in warned and "bm25" not in warned
    edit(project, 2)
    assert "Undo the change to open it, or start the next with `membench lock`." in project.cli("run").stderr
    assert "not made before its round closed" in project.cli("export", project.root.parent / "bundle").stderr
    assert "A = mine," in project.cli("compare", "mine", "bm25").stdout

    commit(project)
    assert "warning" not in project.cli("lock", "mine").stderr
    hints = project.cli("plan").stderr
    assert "Round 1 of mine is closed" in hints and "Undo" not in hints


def test_the_ui_on_a_port_that_is_taken(project):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        error = project.cli("ui", "--port", taken.getsockname()[1], exit_code=1).stderr
    assert "already in use" in error and "--port" in error


def test_a_class_named_with_a_dot(project):
    project.config["systems"]["mine"]["kind"] = "my_memory.MyMemory"
    assert "`my_memory:MyMemory`, with a colon" in project.cli("plan", exit_code=1).stderr


def test_a_line_indented_too_far(project):
    project.config = None
    (project.root / "membench.yaml").write_text("systems:\n  bm25: {}\n   full: {}\n")
    error = project.cli("plan", exit_code=1).stderr
    assert "membench.yaml:3" in error and "check the indentation" in error
