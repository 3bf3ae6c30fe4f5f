"""What Dagster says of failed questions, and what it shows of held-out ones."""

import itertools
import json
import re
import threading

import dagster as dg
import pytest

from membench_assets import progress
from membench_assets_tests.defs.launching import checks, definitions, failure, launch, logged, run_job, shown
from membench_assets_tests.hygiene.building import build
from membench_assets_tests.projects import SAMPLE
from membench_assets_tests.servers import OpenAIServer, Response

ANSWERS, GRADES = "all/none/r/answers", "all/none/r/metrics/grades"
WARN, ERROR = dg.AssetCheckSeverity.WARN, dg.AssetCheckSeverity.ERROR


@pytest.fixture
def server(project, monkeypatch):
    monkeypatch.setenv("MEMBENCH_PROJECT", str(project.root))
    with OpenAIServer("Tuesday") as running:
        reader = {"model": "openai:m", "base_url": running.url, "retries": 0, "price": {"input": 1000, "output": 0}}
        project.config = {
            "benchmarks": {"sample": {**SAMPLE, "first": 6}},
            "systems": {"none": {}},
            "readers": {"r": reader},
        }
        yield running


def replies(*first):
    """These, and then an outage whose message differs each time."""
    outage = (Response(500, f"broken <b>{number}</b>") for number in itertools.count())
    scripted = iter([*first, *itertools.islice(outage, 99)])
    return lambda _: next(scripted)


def test_a_step_with_no_result_fails_with_its_cause_and_count(project, server):
    server.reply = replies()
    result = launch(project)
    assert "0 of 6 have a result. 6 failed: HTTP 500" in failure(result)
    assert not result.asset_materializations_for_node("all__none__r__answers")
    check = checks(result)[f"{ANSWERS}: complete"]
    assert (check.passed, check.severity) == (False, ERROR)

    assert f"6 failed in {ANSWERS}: HTTP 500" in failure(launch(project, GRADES))
    refreshed = run_job(project, "refresh")
    assert "6 failed: HTTP 500" in failure(refreshed)
    assert "none/r/" not in str(
        [event.asset_key.to_user_string() for event in refreshed.get_asset_materialization_events()]
    )


def test_some_failures_warn_below_them_with_each_cause_and_the_score_has_its_n(project, server):
    server.reply = replies("Tuesday", "Tuesday", Response(400, "not this"))
    result = launch(project)
    assert result.success
    check = checks(result)[f"{GRADES}: complete"]
    assert (check.passed, check.severity) == (False, WARN)
    assert f"2 of 6 have a result. 3 failed in {ANSWERS}: HTTP 500" in check.description
    assert f"1 failed in {ANSWERS}: HTTP 400" in check.description and "<b>" not in check.description
    assert "with n = 2 of 6" in shown(result, GRADES)["score"]

    server.reply = "Tuesday"
    mended = launch(project)
    assert all(one.passed for one in checks(mended).values())
    assert isinstance(shown(mended, GRADES)["score"], float)


def test_a_gap_on_one_benchmark_is_not_hidden_by_the_next(project, server):
    project.config["benchmarks"]["other"] = {**SAMPLE, "first": 1, "question_types": [4]}
    server.reply = replies("Tuesday")
    launch(project)
    server.reply = "Tuesday"
    check = checks(launch(project, partition="other"))[f"{GRADES}: complete"]
    assert not check.passed and check.description.startswith("sample: 1 of 6") and "other" not in check.description

    project.config["readers"]["r"]["model"] = "openai:new"
    check = checks(launch(project, partition="other"))[f"{ANSWERS}: complete"]
    assert not check.passed and check.description.startswith("sample: Its rows are outdated")
    assert check.metadata["n"].value == 1


@pytest.mark.parametrize("job", ["assets", "refresh"])
def test_the_log_has_a_steps_progress_even_while_a_call_hangs(project, server, monkeypatch, job):
    project.config["readers"]["r"]["concurrency"] = 1
    server.reply = replies(*["Tuesday"] * 3)
    launch(project)
    monkeypatch.setattr(progress, "_SECONDS_TO_FIRST_LINE", 0.05)
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", 0.05)
    told, count = threading.Event(), itertools.count()
    server.reply = lambda _: Response(500) if next(count) < 2 else told.wait(30) and "Tuesday"
    with progress.listening(lambda line: "5 of 6 done" in line and told.set()):
        result = run_job(project, job) if job == "refresh" else launch(project)
    pattern = rf"{ANSWERS} \[sample\]: 5 of 6 done, 3 cached, 2 failed, cost \$0\.\d+, about \d+ s left"
    assert any(re.fullmatch(pattern, line) for line in logged(project, result))


def test_the_plan_is_a_job_that_spends_nothing(project, server):
    result = run_job(project, "plan")
    [output] = [event.step_output_data.metadata for event in result.all_events if event.is_successful_output]
    assert output["calls"].value == 6 and output["cost_usd"].value > 0 and f"| {ANSWERS} |" in output["plan"].value
    assert server.requests == [] and not (project.results / "sample").exists()


def test_previews_and_failures_show_no_held_out_text(project, server):
    project.config["benchmarks"]["sample"] |= {"tuning": 0.4, "first": 2}
    build(project)
    project.cli("lock")
    echoed = iter([False, True])
    server.reply = lambda prompt: Response(500, prompt[-200:]) if next(echoed) else "secret reply"
    result = launch(project)
    [question, *_] = (
        one["text"] for case in project.rows("sample/heldout/questions.jsonl") for one in case["questions"]
    )
    told = str(result.all_events) + str(logged(project, result))
    assert "HTTP 500" in told and question not in told and "secret reply" not in told
    rows = [record.data for record in shown(result, "heldout/none/round-1/r/answers")["preview"].records]
    assert {(row["status"], row["hypothesis"]) for row in rows} == {("ok", "(withheld)"), ("failed", None)}
    assert shown(result, "tuning/none/r/answers")["preview"].records[0].data["hypothesis"] == "Tuesday"


@pytest.mark.parametrize("files", ["ledger/*.json", "locks/*/*.json", "scores/**/*.gz"])
def test_a_damaged_record_leaves_the_graph_and_the_tuning_split(project, server, files):
    project.config["benchmarks"]["sample"] |= {"tuning": 0.4, "first": 2}
    build(project)
    project.cli("lock")
    build(project)
    path = max((project.root / "splits").glob(files))
    path.write_text("{")
    assert dg.AssetKey(["tuning", "none", "recalls"]) in definitions(project).resolve_all_asset_keys()
    assert launch(project, "tuning/none/r/answers").success
    (project.results / "sample/leaderboard.jsonl").unlink()
    refusing = "heldout/none/round-1/r/answers" if "ledger" in files else "leaderboards"
    assert path.name in failure(launch(project, refusing))


def test_a_failed_audit_check_says_what_is_wrong(project, server):
    project.config["benchmarks"]["sample"] |= {"tuning": 0.4, "first": 2}
    build(project)
    [path] = (project.root / "splits/ledger").iterdir()
    path.write_text(json.dumps(json.loads(path.read_text()) | {"time": "2020-01-01T00:00:00+00:00"}))
    found = checks(launch(project, "leaderboards", "report"))
    assert found["report: ledger"].description.startswith("Violation: entry 1 of the ledger was edited")
    assert (found["report: prompts"].passed, found["report: ledger"].passed) == (True, False)
