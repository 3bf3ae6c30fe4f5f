"""The search as Dagster's daemon runs it, here without a sandbox, by the user's choice."""

import json
import shutil
import threading

import dagster as dg

from membench_assets.defs import evolve as job
from membench_assets.defs.instance import open_instance
from membench_assets.defs.mount import ALONE
from membench_assets_tests.servers import OpenAIServer, Response
from membench_assets_tests.tuning.evolve.kit import boxes, log_of, pipeline, scripted


def test_queued_steps_are_retried_limited_and_marked_as_unsandboxed(tmp_path, monkeypatch):
    project, over = boxes(tmp_path / "project"), threading.Event()
    which = shutil.which
    monkeypatch.setattr(shutil, "which", lambda name, **more: None if name == "bwrap" else which(name, **more))
    monkeypatch.setattr(job, "_FIRST_PAUSE", 0)
    monkeypatch.setenv("MEMBENCH_PROJECT", str(project.root))
    outage = iter([Response(503, {"error": {"message": "overloaded"}})])

    def never(prompt):
        over.wait(120)
        return ""

    with OpenAIServer(scripted(lambda prompt: next(outage, pipeline("found")), never)) as server:
        model = {"model": "openai:proposer", "base_url": server.url, "retries": 0}
        project.config["evolve"] |= {
            "allow_few_cases": True,
            "model": model,
            "start": "weak.py",
            "iterations": 2,
            "iteration_seconds": 600,
        }
        assert "allow_unsandboxed" in project.cli("evolve", "--queue", exit_code=1).stderr
        project.cli("evolve", "--queue", "--allow-unsandboxed")

        with open_instance(project.graph().workspace) as instance:

            def run(config):
                result = job.evolve_job(ALONE).execute_in_process(config, instance, raise_on_error=False)
                return instance.get_run_by_id(result.run_id)

            def queued():
                return [request.run_config for request in job.evolve_sensor(job.evolve_job(ALONE), ALONE)()]

            [config] = queued()
            assert run(config).is_success  # the baseline
            assert queued() == [config]

            failed = run(config)
            assert (failed.tags["dagster/will_retry"], failed.tags[job.MAX_RUNTIME], queued()) == ("true", "720", [])
            assert run(config).is_success

            project.config["evolve"] |= {"max_calls": 0}
            project.save()
            assert run(config).tags["dagster/will_retry"] == "false"

            project.config["evolve"] |= {"max_calls": None, "iteration_seconds": 0.5}
            project.save()
            assert run(config).is_success
            over.set()
            assert queued() == []
            recorded = instance.get_latest_materialization_event(dg.AssetKey(["tuning", "evolve", "boxes"]))
            facts = recorded.asset_materialization.metadata
            assert (facts["score"].value, facts["sandboxed"].value) == (1, False)

    folder = project.root / "evolve" / "boxes"
    assert [(row["reason"], row["sandboxed"]) for row in log_of(folder)] == [(None, False), ("timeout", False)]
    assert json.loads((folder / "baseline_score.json").read_text())["sandboxed"] is False
    assert "WITHOUT a sandbox" in (folder / "best_pipeline.py").read_text()
