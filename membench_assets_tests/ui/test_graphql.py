"""One project through its first days in Dagster's UI. The tests go on from each other."""

import itertools
import json
import threading

import pytest

from membench_assets_tests.faults import reply
from membench_assets_tests.servers import Response
from membench_assets_tests.ui.webserver import REPOSITORY, eventually

pytestmark = pytest.mark.ui

ANSWERS, GRADES = "tuning/bm25/r/answers", "tuning/bm25/r/j/grades"
LOCK, HELD_OUT = "locks/bm25/round-1", "heldout/bm25/round-1/r/answers"


def test_a_key_that_is_mended_is_used_with_no_reload(ui):
    stop = "mutation($id: String!) { stopSensor(id: $id) { __typename } }"
    selector = {**REPOSITORY, "sensorName": "follow_project"}
    sensor = ui.ask(
        "query($s: SensorSelector!) { sensorOrError(sensorSelector: $s) { ... on Sensor { id } } }", s=selector
    )
    ui.ask(stop, id=sensor["sensorOrError"]["id"])
    ui.reader.reply = Response(401, "Incorrect API key")
    run = ui.materialize()
    assert ui.ended(run) == "FAILURE" and "READER_KEY" in ui.log(run)

    env = ui.project.root / ".env"
    env.write_text(env.read_text().replace("the-wrong-key", "the-right-key"))
    ui.new_reader()
    assert ui.ended(ui.materialize()) == "SUCCESS"
    assert {request.headers["Authorization"] for request in ui.reader.requests} == {"Bearer the-right-key"}
    ui.ask("mutation($s: SensorSelector!) { startSensor(sensorSelector: $s) { __typename } }", s=selector)


def test_the_drift_check_says_that_nothing_was_checked(ui):
    status, severity, description = ui.check("drift", "judges_are_steady")
    assert (status, severity) == ("FAILED", "WARN") and description.startswith("Nothing was checked")


def test_an_outage_fails_the_step_and_dagsters_own_command(ui):
    ui.new_reader(Response(500, "overloaded"))
    run = ui.materialize(ANSWERS, GRADES)
    assert ui.ended(run) == "FAILURE" and "18 failed: HTTP 500" in ui.log(run)
    assert ui.check(ANSWERS, "complete")[:2] == ("FAILED", "ERROR")

    arguments = ("-m", "membench_assets.definitions", "--select", ANSWERS, "--partition", "sample")
    with ui.project.start("asset", "materialize", *arguments, module="dagster") as command:
        output, _ = command.communicate()
    assert command.returncode and "18 failed: HTTP 500" in output


@pytest.mark.parametrize("job", ["assets", "refresh"])
def test_three_of_eighteen_fail_the_check_and_the_score_has_its_n(ui, job):
    count = itertools.count()
    ui.new_reader(lambda prompt: reply(prompt) if next(count) < 3 else Response(503, "overloaded"))
    status = ui.ended(ui.launch("refresh") if job == "refresh" else ui.materialize())
    assert status == ("FAILURE" if job == "refresh" else "SUCCESS")
    status, severity, description = ui.check(GRADES, "complete")
    assert (status, severity) == ("FAILED", "WARN")
    assert f"3 of 18 have a result. 15 failed in {ANSWERS}: HTTP 503" in description
    assert "with n = 3 of 18" in ui.shown(GRADES)["score"]


def test_refresh_can_be_terminated_and_executed_again(ui):
    released = threading.Event()
    ui.new_reader(lambda prompt: released.wait(120) and reply(prompt))
    before, run = len(ui.runs()), ui.launch("refresh")
    eventually(lambda: ui.reader.requests)
    ui.ask("mutation($run: String!) { terminateRun(runId: $run) { __typename } }", run=run)
    assert ui.ended(run) == "CANCELED"
    released.set()
    assert ui.ended(ui.reexecute(run, "ALL_STEPS")) == "SUCCESS"
    assert len(ui.runs()) == before + 2
    assert ui.check(GRADES, "complete")[0] == "SUCCEEDED"


@pytest.mark.parametrize("job", ["assets", "refresh"])
def test_executing_again_after_a_cap_has_a_new_allowance(ui, job):
    ui.new_reader()
    run = ui.launch("refresh", max_calls=12) if job == "refresh" else ui.materialize(ANSWERS, max_calls=12)
    assert ui.ended(run) == "FAILURE" and "The cap was reached" in ui.log(run)
    assert len(ui.reader.requests) <= 12
    assert ui.ended(ui.reexecute(run, "FROM_FAILURE")) == "SUCCESS"
    assert len(ui.reader.requests) == 18


def test_the_tags_follow_an_edit_and_a_run_and_dagster_sees_both_too(ui):
    def stale():
        keys = (ANSWERS, GRADES, "tuning/bm25/recalls", "leaderboards")
        return {key for key in keys if ui.asset(key, 'staleStatus(partition: "sample")')["staleStatus"] != "FRESH"}

    eventually(lambda: not ui.outdated())
    ui.new_reader()
    eventually(lambda: ANSWERS in ui.outdated())
    assert stale() == {ANSWERS, GRADES, "leaderboards"}
    assert ui.ended(ui.launch("refresh")) == "SUCCESS"
    eventually(lambda: not ui.outdated())
    assert stale() == set()


def test_a_backfill_of_everything_counts_no_asset_that_does_not_apply(ui):
    keys = [one["assetKey"] for one in ui.ask("{ assetNodes { assetKey { path } } }")["assetNodes"]]
    query = """mutation($p: LaunchBackfillParams!) {
        launchPartitionBackfill(backfillParams: $p) { ... on LaunchBackfillSuccess { backfillId } } }"""
    launched = ui.ask(query, p={"assetSelection": keys, "allPartitions": True})["launchPartitionBackfill"]

    def status():
        query = (
            "query($id: String!) { partitionBackfillOrError(backfillId: $id) { ... on PartitionBackfill { status } } }"
        )
        found = ui.ask(query, id=launched["backfillId"])["partitionBackfillOrError"]["status"]
        return found != "REQUESTED" and found

    # Dagster calls a backfill failed if any partition has no materialization, as the docs say.
    assert eventually(status, 300) == "COMPLETED_FAILED"
    runs = ui.runs(tags=[{"key": "dagster/backfill", "value": launched["backfillId"]}])
    assert [run["status"] for run in runs] == ["SUCCESS"] * 4
    stats = "partitionStats { numMaterialized numFailed }"
    assert ui.asset(ANSWERS, stats)["partitionStats"] == {"numMaterialized": 1, "numFailed": 0}
    assert ui.asset("leaderboards", stats)["partitionStats"] == {"numMaterialized": 2, "numFailed": 0}


def test_a_lock_shows_its_settings_round_and_looks(ui):
    assert ui.ended(ui.launch("lock")) == "SUCCESS"
    shown = eventually(lambda: ui.shown(LOCK))
    assert (shown["round"], shown["looks at sample"], json.loads(shown["settings"])["recall"]["k"]) == (1, 0, 2)
    assert ui.ended(ui.launch("refresh")) == "SUCCESS"
    assert ui.shown(LOCK)["looks at sample"] == 1


def test_a_damaged_ledger_leaves_the_graph_and_the_audit_names_an_edit(ui):
    path = max((ui.project.root / "splits/ledger").iterdir())
    whole = path.read_text()
    path.write_text(whole[:40])
    ui.reload()
    run = ui.materialize(HELD_OUT)
    assert ui.ended(run) == "FAILURE" and f"{path.name} is damaged" in ui.log(run)
    assert ui.ended(ui.materialize(ANSWERS)) == "SUCCESS"

    path.write_text(json.dumps(json.loads(whole) | {"time": "2020-01-01T00:00:00+00:00"}))
    ui.ended(ui.launch("refresh"))
    status, severity, description = ui.check("report", "ledger")
    assert (status, severity) == ("FAILED", "ERROR") and "of the ledger was edited" in description
    path.write_text(whole)


def test_the_nightly_regrade_is_off_until_its_switch_and_then_the_daemon_runs_it(ui):
    def schedule():
        query = """query($s: ScheduleSelector!) { scheduleOrError(scheduleSelector: $s) {
            ... on Schedule { description scheduleState { status } } } }"""
        return ui.ask(query, s={**REPOSITORY, "scheduleName": "nightly_regrade"})["scheduleOrError"]

    assert schedule()["scheduleState"]["status"] == "STOPPED" and "off until" in schedule()["description"]
    ui.project.config["regrade"] = {"cron": "* * * * *", "sample": 4}
    ui.project.save()
    ui.reader.requests.clear()
    *_, run = eventually(lambda: ui.runs(tags=[{"key": "dagster/schedule_name", "value": "nightly_regrade"}]), 240)
    assert ui.ended(run["id"]) == "SUCCESS" and "Judges rechecked: 1" in ui.log(run["id"])
    assert ui.check("drift", "judges_are_steady")[0] == "SUCCEEDED" and ui.reader.requests == []
