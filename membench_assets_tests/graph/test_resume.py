"""Runs are reproducible, and lose no reply when they are stopped."""

import signal
import threading
import zlib

import pytest

from membench_assets_tests.projects import Project
from membench_assets_tests.servers import OpenAIServer, Response, Scripted

AT_ONCE = 4


def reply(prompt):
    return f"reply {zlib.crc32(prompt.encode())}"


def configure(project, server, **reader):
    project.config["systems"] = {"bm25": {"recall": {"k": 3}}}
    project.config["readers"] = {"r": {"model": "openai:m", "base_url": server.url, "concurrency": AT_ONCE, **reader}}
    return project


def outputs(project):
    names = ("recalls.jsonl", "evidence.jsonl", "r/answers.jsonl", "r/metrics/grades.jsonl")
    return {name: (project.results / "sample/all/bm25" / name).read_bytes() for name in names}


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    with OpenAIServer(reply) as server:
        project = configure(Project(tmp_path_factory.mktemp("clean")), server)
        project.cli("run")
        return outputs(project), len(server.requests)


def test_two_clean_runs_give_the_same_bytes(project, clean):
    with OpenAIServer(reply) as server:
        # Another process has another seed for hashing, and so another order in every set.
        process = configure(project, server, concurrency=16).start("run")
        output, _ = process.communicate()
    assert process.returncode == 0, output
    assert outputs(project) == clean[0]


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_run_repeats_only_the_calls_that_were_in_flight(project, clean, stop):
    halfway, stopped = threading.Event(), threading.Event()

    def hold_after_twenty(prompt):
        if len(server.requests) > 20 and not stopped.is_set():
            halfway.set()
            stopped.wait(60)
        return reply(prompt)

    with OpenAIServer(hold_after_twenty) as server:
        process = configure(project, server).start(
            "run", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
        )
        assert halfway.wait(120)
        process.send_signal(stop)
        output, _ = process.communicate()
        stopped.set()
        assert process.returncode == (130 if stop == signal.SIGINT else -stop), output
        assert "Traceback" not in output
        assert not (project.results / "sample/all/bm25/r/answers.jsonl").exists()
        project.cli("run")
    assert outputs(project) == clean[0]
    assert clean[1] <= len(server.requests) <= clean[1] + AT_ONCE


def test_two_runs_at_once_pay_once(project, clean):
    with OpenAIServer(reply, latency=0.02) as server:
        processes = [configure(project, server).start("run") for _ in range(2)]
        texts = [process.communicate()[0] for process in processes]
    assert [process.returncode for process in processes] == [0, 0], texts
    assert (outputs(project), len(server.requests)) == clean
    assert project.due() == set()


def test_a_failure_flows_on_unscored_and_only_it_is_asked_again(project, clean):
    def fail_two(prompt):
        return Response(500, {"error": {"message": "down"}}) if len(server.requests) in (3, 7) else reply(prompt)

    with OpenAIServer(fail_two) as server:
        first = configure(project, server, retries=0, concurrency=1).cli("run", exit_code=1)
        assert "2 left for the next run to retry" in first.stderr
        assert "2 failed" in first.stdout
        gaps = [row for row in project.rows("sample/all/bm25/r/metrics/grades.jsonl") if row["status"] != "ok"]
        assert [(row["status"], row["score"]) for row in gaps] == [("failed", None)] * 2
        assert len(project.rows("sample/all/bm25/r/errors.jsonl")) == 2

        project.cli("run")
    assert len(server.requests) == clean[1] + 2
    assert outputs(project) == clean[0]
    assert not (project.results / "sample/all/bm25/r/errors.jsonl").exists()


def test_a_refusal_is_final(project):
    with OpenAIServer(Scripted("", finish="content_filter")) as server:
        configure(project, server).cli("run")
    assert {row["status"] for row in project.rows("sample/all/bm25/r/metrics/grades.jsonl")} == {"refused"}
    assert project.due() == set()


def test_a_broken_step_fails_the_run_but_not_the_other_benchmark_or_the_tables(project):
    (project.root / "broken.json").write_text("[{")
    project.config["benchmarks"]["broken"] = {"format": "locomo", "path": "broken.json"}
    project.config["systems"] = {"bm25": {}}
    result = project.cli("run", exit_code=1)
    assert "broken.json" in result.stderr
    assert "Traceback" not in result.stderr
    assert "bm25" in result.stdout
    assert not any("[sample]" in name for name in project.due())
