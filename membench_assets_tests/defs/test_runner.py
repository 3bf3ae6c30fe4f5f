"""What the command line leaves in Dagster's history, also when threads build for several endpoints."""

import re
import signal
import threading
import time

import dagster as dg

from membench_assets_tests.history import History
from membench_assets_tests.llm.asking import until
from membench_assets_tests.projects import ROOT
from membench_assets_tests.servers import OpenAIServer


def configure(project, **servers):
    project.config["benchmarks"]["sample"]["first"] = 2
    project.config["systems"] = {"none": {}}
    project.config["readers"] = {name: {"model": "openai:m", "base_url": one.url} for name, one in servers.items()}
    return project


def failed_assets(history):
    """Those with a failed check, in the one run that there is, which has failed."""
    with history.instance() as instance:
        [run] = instance.get_runs()
        assert run.status is dg.DagsterRunStatus.FAILURE
        events = instance.all_logs(run.run_id, of_type=dg.DagsterEventType.ASSET_CHECK_EVALUATION)
        checks = [event.dagster_event.event_specific_data for event in events]
        return [check.asset_key.to_user_string() for check in checks if not check.passed]


def test_a_slow_reader_delays_no_other_record_and_ctrl_c_leaves_it_failed(project):
    with OpenAIServer(latency=300) as slow, OpenAIServer("quick") as quick:
        history = History(configure(project, a=slow, b=quick))
        with project.start("run", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
            next(line for line in process.stdout if "b/metrics/grades" in line)
            until(lambda: "all/none/b/metrics/grades [sample]" in history.materialized())
            process.send_signal(signal.SIGINT)
            output, _ = process.communicate()
    assert (process.returncode, "Traceback" in output) == (130, False), output
    [answers] = [one for one in history.materializations() if one.asset_key.path[-1] == "answers"]
    assert (answers.asset_key.path[-2], answers.metadata["calls_made"].value) == ("b", 2)
    assert failed_assets(history) == ["all/none/a/answers"]


def test_a_step_that_fails_in_a_thread_skips_only_what_is_below_it(project):
    (project.results / "sample/all/none/a/answers.jsonl").mkdir(parents=True)
    with OpenAIServer("one") as first, OpenAIServer("two") as second:
        history = History(configure(project, a=first, b=second))
        assert "Steps that did not run because of that: 1." in project.cli("run", exit_code=1).stderr
    assert failed_assets(history) == ["all/none/a/answers"]
    assert {"all/none/b/metrics/grades [sample]", "report"} <= history.materialized()


def test_a_commands_output_is_not_captured(project):
    with History(project).instance() as instance:
        assert type(instance.compute_log_manager).__name__ == "NoOpComputeLogManager"
    assert (project.root / "data/dagster/history/runs.db").exists()


def test_the_source_patches_nothing_and_names_one_private_module_of_dagster():
    found = [
        (path.name, name)
        for path in (ROOT / "membench_assets").rglob("*.py")
        for name in re.findall(r"\b(?:dagster\w*|dg)\._\w+|(?:import|from) unittest", path.read_text())
    ]
    assert found == [("instance.py", "dagster._core")]


def test_a_history_that_cannot_be_opened_ends_the_calls_that_had_begun(project, monkeypatch):
    monkeypatch.setenv("DAGSTER_HOME", "/no/such/folder")
    with OpenAIServer(latency=300) as slow:
        assert "which is not a folder" in configure(project, a=slow).cli("run", exit_code=1).stderr
    assert not [thread for thread in threading.enumerate() if thread.name == "model calls"]


def test_ctrl_c_before_dagster_has_started_still_records_what_had_ended(project):
    with OpenAIServer(latency=300) as slow:
        history = History(configure(project, a=slow))
        with project.start("run", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
            next(line for line in process.stdout if "none/recalls" in line)
            time.sleep(0.1)
            process.send_signal(signal.SIGINT)
            output, _ = process.communicate()
    assert (process.returncode, "Traceback" in output) == (130, False), output
    assert {"datasets [sample]", "all/none/recalls [sample]"} <= history.materialized()
    assert "report" not in history.materialized() and failed_assets(history) == ["all/none/a/answers"]
