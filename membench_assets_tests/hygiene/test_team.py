"""A team shares one record through git."""

import json
import shutil

import pytest

from membench_assets_tests.hygiene.building import build, next_round
from membench_assets_tests.hygiene.kit import (
    clone,
    commit,
    git,
    looks,
    pull,
    scores,
    set_colour,
    violations,
    with_boxes,
)

RED, GREEN = 4 / 8, 2 / 8


@pytest.fixture
def team(project):
    set_colour(with_boxes(project, "one", "two"), "two", "green")
    return commit(project)


def report(project):
    return json.loads(project.cli("report", "--heldout", "--format", "json").stdout)


def lock_and_run(project, name):
    build(project)
    project.cli("lock", name)
    build(project)


def test_a_fresh_clone_shows_every_round_and_asks_nothing(locked, server, tmp_path):
    (locked.root / "notes.txt").write_text("first")
    locked.config["systems"]["words"]["watch"] = "notes.txt"
    next_round(locked)
    (locked.root / "notes.txt").write_text("second")
    build(locked)
    expected = locked.cli("leaderboard", "--split", "heldout", "--format", "json").stdout
    copy = clone(locked, tmp_path / "clone")
    server.requests.clear()
    assert copy.cli("leaderboard", "--format", "json").stdout == expected
    assert "round 2, closed" in copy.cli("leaderboard").stdout
    copy.cli("audit")
    copy.cli("report", "--heldout")
    copy.cli("export", tmp_path / "bundle")
    copy.cli("verify", tmp_path / "bundle")
    assert server.requests == []

    assert "Rounds that ran elsewhere: 1." in copy.cli("run").stderr
    assert not list(copy.results.glob("sample/heldout/words"))
    assert (git(copy, "status", "--porcelain"), copy.due()) == ("", set())
    causes = [[row["cause"] for row in report(one)["grades"] if row["split"] == "heldout"] for one in (locked, copy)]
    assert causes[0] == causes[1] != [None] * len(causes[0])
    assert "no up-to-date answers" in copy.cli("export", "--format", "holt", "--split", "heldout", exit_code=1).stderr


def test_a_clone_that_runs_a_round_again_is_counted(team, tmp_path, monkeypatch):
    lock_and_run(team, "one")
    copy = clone(team, tmp_path / "clone")
    monkeypatch.setenv("COLOUR", "green")
    assert "heldout/one/round-1/recalls" in copy.cli("plan", "--overwrite").stdout
    copy.cli("run", "--overwrite")
    pull(team, copy)
    assert "try 2" in team.cli("run").stdout
    assert (scores(team), looks(team)) == ({"one (round 1)": RED, "one (round 1, try 2)": GREEN}, 2)


@pytest.mark.parametrize("where", ["two clones", "one folder"])
@pytest.mark.parametrize("second", ["two", "one"], ids=["another system", "the same system"])
def test_two_branches_each_lock_and_run_and_merge(team, tmp_path, where, second):
    other = clone(team, tmp_path / "clone") if where == "two clones" else team
    git(team, "branch", "start")
    lock_and_run(team, "one")
    if where == "one folder":
        git(commit(team), "checkout", "-q", "start")
        assert (scores(team), violations(team)) == ({}, [])
    set_colour(other, second, "green")
    lock_and_run(other, second)
    assert scores(other) == {f"{second} (round 1)": GREEN}
    if where == "one folder":
        git(commit(team), "merge", "-q", "--no-edit", "main")
    else:
        pull(team, other)

    names = ("one (round 1)", "two (round 1)") if second == "two" else ("one (round 1, closed)", "one (round 2)")
    for _ in range(2):
        assert (scores(team), looks(team), violations(team)) == (dict(zip(names, (RED, GREEN), strict=True)), 2, [])
        build(team)
    assert "unchanged" in team.cli("lock", second).stdout


def test_two_people_who_each_run_one_round_have_looked_twice_if_their_scores_differ(team, tmp_path, monkeypatch):
    build(team)
    team.cli("lock", "one")
    copies = [clone(team, tmp_path / name) for name in ("same", "other")]
    build(team)
    build(copies[0])
    pull(team, copies[0])
    assert (scores(team), looks(team)) == ({"one (round 1)": RED}, 1)
    monkeypatch.setenv("COLOUR", "green")
    build(copies[1])
    pull(team, copies[1])
    assert (scores(team), looks(team)) == ({"one (round 1)": RED, "one (round 1, try 2)": GREEN}, 2)


def test_removing_any_entry_after_a_merge_is_found(team, tmp_path):
    other = clone(team, tmp_path / "clone")
    lock_and_run(team, "one")
    lock_and_run(other, "two")
    other.cli("extract", "boxes", "--split", "heldout", "--output-dir", tmp_path / "out")  # nothing else names this
    pull(team, other)
    shutil.rmtree(team.root / "data")
    entries = sorted(team.root.glob("splits/ledger/*"))
    assert (len(entries), violations(team)) == (11, [])
    for path in entries:
        whole = path.read_text()
        path.write_text(whole.replace('"time": "2', '"time": "1'))
        assert violations(team)
        path.unlink()
        assert violations(commit(team))
        path.write_text(whole)


def test_a_round_on_a_branch_that_was_deleted_is_a_violation(team):
    git(team, "checkout", "-qb", "experiment")
    lock_and_run(team, "one")
    git(commit(team), "checkout", "-q", "main")
    set_colour(team, "one", "green")
    lock_and_run(team, "one")  # its results take the place of the experiment's
    assert "are on another branch: merge it to count them" in " ".join(team.cli("audit").stdout.split())
    git(team, "branch", "-qD", "experiment")
    (violation,) = violations(team)
    assert "are on no branch" in violation


def test_a_new_project_keeps_generated_ones_out_of_git(project, tmp_path):
    project.cli("init", tmp_path / "new")
    assert ".membench/" in (tmp_path / "new/.gitignore").read_text().split()
