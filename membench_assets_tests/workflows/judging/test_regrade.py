import dagster as dg
import pytest

from membench_assets.defs.instance import open_instance
from membench_assets.defs.mount import ALONE
from membench_assets.defs.regrade import regrade_job, regrade_schedules
from membench_assets.defs.resources import LaunchSettings
from membench_assets.errors import MembenchError
from membench_assets_tests.grading.attempts import label
from membench_assets_tests.hygiene.building import build
from membench_assets_tests.servers import OpenAIServer

GRADES = "sample/all/bm25/r/j/grades.jsonl"


@pytest.fixture
def reader(project, judge):
    """A project that has run: 8 answers, each graded."""
    with OpenAIServer("A reply") as server:
        project.config["benchmarks"]["sample"]["first"] = 8
        project.config |= {
            "systems": {"bm25": {"kind": "bm25", "recall": {"k": 2}}},
            "readers": {"r": {"model": "openai:reader", "base_url": server.url}},
            "judges": {"j": judge.settings},
            "regrade": {"sample": 5},
        }
        build(project)
        server.requests.clear()
        judge.requests.clear()
        yield server


def last_check(project):
    with open_instance(project.graph().workspace) as instance:
        key = dg.AssetCheckKey(dg.AssetKey("drift"), "judges_are_steady")
        return instance.get_latest_asset_check_evaluation_record(key).evaluation


def test_drift_is_found_past_the_cache_and_changes_no_result(project, reader, judge):
    before = project.rows(GRADES)
    assert "Warning" not in project.cli("regrade").stderr
    assert last_check(project).passed

    judge.script.say = lambda _: label("CORRECT")
    assert "Judge `j` drifted: it changed 5 of 5 grades" in project.cli("regrade").stderr
    check = last_check(project)
    assert (check.passed, check.severity) == (False, dg.AssetCheckSeverity.WARN)
    first, second = project.rows("drift.jsonl")
    assert (first["drift"], second["drift"], first["sample_hash"]) == (0, 1, second["sample_hash"])
    assert sorted(judge.prompts[:5]) == sorted(judge.prompts[5:])
    assert (project.due(), reader.requests) == (set(), [])

    # The cache still holds the replies behind the results.
    (project.results / GRADES).unlink()
    build(project)
    assert (project.rows(GRADES), len(judge.requests)) == (before, 10)

    project.config["judges"]["j"] |= {"version": "2"}
    project.cli("regrade")
    assert {row["score"] for row in project.rows(GRADES)} == {1}
    # The old judge's drift says nothing of the new one, whose grades were only just made.
    assert not last_check(project).passed and last_check(project).description.startswith("Nothing was checked")
    project.cli("regrade")
    assert last_check(project).passed


def test_a_changed_judge_is_regraded_under_the_cap_and_no_reader_is_called(project, reader, judge, monkeypatch):
    old_hash = project.rows(GRADES)[0]["protocol_hash"]
    project.config["judges"]["j"] |= {"protocol": "locomo-strict", "price": {"input": 0, "output": 1000}}
    project.config["readers"]["new"] = {"model": "openai:new", "base_url": reader.url}
    project.config["regrade"] = {"sample": 0, "max_cost": 0.5}  # a reply may cost a dollar
    assert "cap was reached with 8 left" in project.cli("regrade", exit_code=1).stderr
    assert judge.requests == []

    # As the schedule does it: the job reads the config anew, and picks its work.
    project.config["regrade"]["max_cost"] = 99
    monkeypatch.setenv("MEMBENCH_PROJECT", str(project.graph().workspace.root))
    with open_instance(project.graph().workspace) as instance:
        run = regrade_job(ALONE).execute_in_process(instance=instance, resources={"launch": LaunchSettings()})
        assert any("answers are outdated: 2" in entry.user_message for entry in instance.all_logs(run.run_id))
    assert (len(judge.requests), reader.requests) == (8, [])
    (new_hash,) = {row["protocol_hash"] for row in project.rows("sample/leaderboard.jsonl") if row["judge"] == "j"}
    assert project.rows(GRADES)[0]["protocol_hash"] == new_hash != old_hash


def test_regrades_alone_work_through_an_import_under_a_small_cap(project, judge, golds, answers_file):
    answers_file("a.jsonl", golds)
    project.config |= {"judges": {"j": judge.settings}, "imports": {"a": {"benchmark": "sample", "path": "a.jsonl"}}}
    assert "cap was reached with 5 left" in project.cli("regrade", "--max-calls", 40, exit_code=1).stderr
    # The 40 that are graded could fill the sample, and with it the next cap.
    assert "no verdict on 35 of the 40" in project.cli("regrade", "--max-calls", 10).stderr
    assert (project.due(), len(judge.requests)) == (set(), 50)


def test_the_schedule_is_on_when_the_section_is_there(project):
    (schedule,) = regrade_schedules(project.graph(), regrade_job(ALONE), ALONE)
    assert schedule.default_status is dg.DefaultScheduleStatus.STOPPED and "off until" in schedule.description
    project.config["regrade"] = {"cron": "30  4 * * *", "timezone": "europe/lisbon"}
    (schedule,) = regrade_schedules(project.graph(), regrade_job(ALONE), ALONE)
    assert (schedule.cron_schedule, schedule.execution_timezone) == ("30 4 * * *", "Europe/Lisbon")
    assert schedule.default_status is dg.DefaultScheduleStatus.RUNNING


@pytest.mark.parametrize("settings", [{"cron": "nightly"}, {"cron": "0 25 * * *"}, {"timezone": "Lisbon"}])
def test_a_faulty_schedule_is_refused_with_its_line(project, settings):
    project.config["regrade"] = settings
    with pytest.raises(MembenchError, match=rf"membench\.yaml:6: regrade\.{next(iter(settings))}: "):
        regrade_schedules(project.graph(), regrade_job(ALONE), ALONE)
