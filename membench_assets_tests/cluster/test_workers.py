"""The same project on two workers gives the same bytes as one process, whatever becomes of a worker."""

import os
import signal
import threading
import time
from contextlib import suppress

import pytest
import yaml

from membench_assets.defs.worker import LEASE_SECONDS
from membench_assets_tests.faults import reply
from membench_assets_tests.history import History
from membench_assets_tests.projects import Project
from membench_assets_tests.servers import OpenAIServer

pytestmark = pytest.mark.cluster

AT_ONCE = 2
SYSTEM_CODE = """
import os
import time
from pathlib import Path

class Spread:
    def reset(self):
        self.items = []

    def ingest(self, items):
        with (Path(__file__).parent / "workers.log").open("a") as log:
            log.write(f"{os.getpgid(os.getppid())}\\n")
        time.sleep(1)
        self.items = items

    def save(self, folder):
        (folder / "count").write_text(str(len(self.items)))

    def load(self, folder, items):
        self.items = items

    def query(self, question, budget):
        return self.items[len(question) % 7 :]
"""


def configure(project, server, **model):
    (project.root / "spread.py").write_text(SYSTEM_CODE)
    model = {"model": "openai:m", "base_url": server.url, "concurrency": AT_ONCE, **model}
    project.config["systems"] = {"own": {"kind": "spread:Spread", "recall": {"k": 2}}}
    project.config["readers"] = {"a": model, "b": {**model, "model": "openai:n"}}
    project.config["judges"] = {"j": model}
    return project


def outputs(project):
    names = ("recalls.jsonl", "evidence.jsonl", "answers.jsonl", "grades.jsonl")
    paths = (path for name in names for path in project.results.rglob(name))
    return {path.relative_to(project.results): path.read_bytes() for path in paths}


@pytest.fixture
def workers(project, postgres, redis, monkeypatch):
    """Set up as docs/guides/dagster.md says."""
    history = postgres.replace("postgresql:", "postgresql+psycopg2:")
    variables = f"MEMBENCH_BROKER_URL={redis}\nMEMBENCH_CACHE_URL={postgres}\nDAGSTER_PG_URL={history}\n"
    (project.root / ".env").write_text(variables)
    monkeypatch.setenv("DAGSTER_PG_URL", history)  # for reading the history in this process
    storage = {"postgres": {"postgres_url": {"env": "DAGSTER_PG_URL"}}}
    (project.root / "data/dagster").mkdir(parents=True)
    (project.root / "data/dagster/dagster.yaml").write_text(
        yaml.safe_dump({"telemetry": {"enabled": False}, "storage": storage})
    )
    started = [project.start("worker", stdout=None, start_new_session=True) for _ in range(2)]
    yield started
    for worker in started:
        with suppress(ProcessLookupError):
            os.killpg(worker.pid, signal.SIGKILL)
        worker.wait()


def finish(process):
    output, _ = process.communicate(timeout=900)
    return process.returncode, output


def test_a_killed_worker_costs_only_its_calls_in_flight(project, workers, tmp_path):
    with OpenAIServer(reply) as server:
        alone = configure(Project(tmp_path / "alone"), server)
        assert finish(alone.start("run"))[0] == 0
        calls = len(server.requests)

    both_busy, killed = threading.Event(), threading.Event()

    def hold_once_both_readers_have_asked(prompt):
        if len({request["model"] for request in server.requests}) == 2 and not killed.is_set():
            both_busy.set()
            killed.wait(120)
        return reply(prompt)

    with OpenAIServer(hold_once_both_readers_have_asked, latency=0.5) as server:
        run = configure(project, server).start("run")
        while not both_busy.wait(1):
            assert run.poll() is None, finish(run)[1]
        os.killpg(workers[0].pid, signal.SIGKILL)
        server.latency = 0
        killed.set()
        code, output = finish(run)

    assert code == 0, output
    assert outputs(project) == outputs(alone) != {}
    assert calls <= len(server.requests) <= calls + AT_ONCE
    ingests = (project.root / "workers.log").read_text().split()
    assert (len(ingests), set(ingests)) == (5, {str(worker.pid) for worker in workers})
    assert project.due() == set()


def test_limits_and_caps_hold_across_workers_and_a_long_step_is_not_handed_out_twice(project, workers):
    def slow_at_first(prompt):
        time.sleep(LEASE_SECONDS * 1.5 if len(server.requests) == 1 else 0.2)
        return reply(prompt)

    with OpenAIServer(slow_at_first) as server:
        configure(project, server, requests_per_minute=120)
        project.config["benchmarks"]["sample"]["cases"] = 2
        del project.config["judges"]
        code, output = finish(project.start("run", "--max-calls", 30))

    assert (code, "The cap was reached" in output) == (1, True), output
    assert (len(server.requests), server.most_at_once) == (30, AT_ONCE)
    assert {request["model"] for request in server.requests} == {"m", "n"}
    assert server.requests[-1].time - server.requests[1].time > 0.9 * 28 / 2
    with History(project).instance() as instance:
        logs = [event for run in instance.get_run_ids() for event in instance.all_logs(run)]
    starts = [(e.run_id, e.step_key) for e in logs if e.dagster_event and e.dagster_event.is_step_start]
    assert len(starts) == len(set(starts))


def test_storage_that_machines_cannot_share_is_refused(project, redis, postgres):
    project.config["systems"] = {"none": {}}
    (project.root / ".env").write_text(f"MEMBENCH_BROKER_URL={redis}\n")
    assert "MEMBENCH_CACHE_URL must name" in project.cli("run", exit_code=1).stderr
    (project.root / ".env").write_text(f"MEMBENCH_BROKER_URL={redis}\nMEMBENCH_CACHE_URL={postgres}\n")
    assert "history in SQLite" in project.cli("run", exit_code=1).stderr
