"""Any step can be launched from Dagster, and stays safe."""

import json

import dagster as dg
import pytest

from membench_assets_tests.defs.launching import definitions, failure, launch, run_job, shown
from membench_assets_tests.history import History
from membench_assets_tests.projects import SAMPLE
from membench_assets_tests.servers import OpenAIServer


@pytest.fixture
def server():
    with OpenAIServer("Tuesday") as running:
        yield running


@pytest.fixture
def project(project, server, monkeypatch):
    project.config = {
        "benchmarks": {"sample": {**SAMPLE, "tuning": 0.4}, "unused": dict(SAMPLE)},
        "systems": {"bm25": {"recall": {"k": 2}, "benchmarks": ["sample"]}},
        "readers": {"r": {"model": "openai:m", "base_url": server.url}},
    }
    monkeypatch.setenv("MEMBENCH_PROJECT", str(project.root))
    return project


def test_a_step_below_an_outdated_parent_fails_and_names_it(project, server):
    assert "needs tuning/bm25/recalls [sample], which is outdated" in failure(launch(project, "tuning/bm25/r/answers"))
    assert server.requests == []


def test_materializations_say_what_was_done_and_a_second_launch_does_no_work(project, server):
    first = launch(project)
    answers = shown(first, "tuning/bm25/r/answers")
    assert answers["dagster/row_count"] == answers["calls_made"] == len(server.requests) > 0
    assert answers["path"] == str(project.results / "sample/tuning/bm25/r/answers.jsonl")
    assert any("| bm25" in str(value) for value in shown(first, "leaderboards").values())

    second = launch(project)
    assert shown(second, "tuning/bm25/r/answers")["work"].startswith("none")
    assert len(server.requests) == answers["calls_made"]
    versions = [
        {event.asset_key: event.materialization.tags["dagster/data_version"] for event in events}
        for events in (first.get_asset_materialization_events(), second.get_asset_materialization_events())
    ]
    assert versions[0] == versions[1]


def test_an_asset_does_nothing_on_a_benchmark_that_it_does_not_apply_to(project, server):
    result = launch(project, "tuning/bm25/r/answers", partition="unused")
    assert result.success and not result.get_asset_materialization_events()
    assert server.requests == []


def test_an_edit_changes_the_code_version_of_its_whole_subtree(project):
    def versions():
        return {spec.key.to_user_string(): spec.code_version for spec in definitions(project).resolve_all_asset_specs()}

    before = versions()
    project.config["systems"]["bm25"]["recall"]["k"] = 3
    changed = {key for key, version in versions().items() if version != before[key]}
    stages = ("recalls", "evidence", "r/answers", "r/metrics/grades")
    assert changed == {f"tuning/bm25/{stage}" for stage in stages} | {"leaderboards", "report"}


def test_the_jobs_refresh_and_lock_and_the_lock_stands_between_the_splits(project):
    assert "Bring it up to date first" in failure(run_job(project, "lock"))
    assert run_job(project, "refresh").success
    assert not (project.results / "sample/heldout").exists()
    assert run_job(project, "lock").success

    history = History(project)
    assert run_job(project, "refresh").success
    assert "heldout/bm25/round-1/r/metrics/grades [sample]" in history.materialized()
    assert project.due() == set()

    graph = definitions(project).resolve_asset_graph()
    lock = graph.get(dg.AssetKey(["locks", "bm25", "round-1"]))
    assert not lock.is_executable
    assert {key.to_user_string() for key in lock.parent_keys} == {
        "tuning/bm25/evidence",
        "tuning/bm25/r/metrics/grades",
    }
    assert {key.to_user_string() for key in lock.child_keys} == {"heldout/bm25/round-1/memories"}


def test_refresh_takes_a_cap(project, server):
    result = run_job(project, "refresh", {"resources": {"launch": {"config": {"max_calls": 3}}}})
    assert "The cap was reached" in failure(result)
    assert len(server.requests) == 3


def test_an_edited_lock_stops_its_held_out_steps(project, server):
    project.cli("run")
    project.cli("lock")
    path = project.root / "splits/locks/bm25/round-1.json"
    lock = json.loads(path.read_text())
    lock["frozen"]["settings"]["recall"]["k"] = 9
    path.write_text(json.dumps(lock))
    server.requests.clear()

    assert "was edited after it was made" in failure(launch(project))
    assert server.requests == []
    assert not (project.results / "sample/heldout/bm25/round-1/recalls.jsonl").exists()


def test_the_history_is_the_projects_own_and_has_telemetry_off(project):
    (project.root / ".env").write_text("MINE=kept\nDAGSTER_HOME=/moved/away/data/dagster")
    with History(project).instance() as instance:
        assert not instance.telemetry_enabled
    assert (project.root / ".env").read_text().split() == ["MINE=kept", f"DAGSTER_HOME='{project.root}/data/dagster'"]
