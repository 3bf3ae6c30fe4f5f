"""Whatever breaks a run, no reply is lost, no partial file passes for whole, and the final bytes are the same."""

import random
import shutil
import signal
import subprocess
import sys
import threading
import time

import pytest

from membench_assets.engine.state import States
from membench_assets_tests.faults import AT_ONCE, configure, kill_at_random, outputs, reply
from membench_assets_tests.projects import Project
from membench_assets_tests.servers import OpenAIServer, Response, Scripted


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    with OpenAIServer(reply) as server:
        project = configure(Project(tmp_path_factory.mktemp("clean")), server)
        project.cli("run")
        return outputs(project), len(server.requests)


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


def test_two_clean_runs_at_once_pay_once_and_give_the_same_bytes_as_another(project, clean):
    # Other processes have other seeds for hashing, and so another order in every set.
    with OpenAIServer(reply, latency=0.02) as server:
        processes = [configure(project, server).start("run") for _ in range(2)]
        texts = [process.communicate()[0] for process in processes]
    assert [process.returncode for process in processes] == [0, 0], texts
    assert (outputs(project), len(server.requests)) == clean
    assert project.due() == set()


def test_runs_killed_at_random_points_end_in_the_same_bytes(project, clean):
    with OpenAIServer(reply, latency=0.02) as server:
        configure(project, server)
        kills = sum(kill_at_random(project, seed, steps=5) for seed in range(3))
        project.cli("run")
    assert kills > 0
    assert outputs(project) == clean[0]
    assert len(server.requests) <= clean[1] + kills * AT_ONCE


def test_a_server_that_fails_hangs_or_limits_a_third_of_its_calls(project, clean):
    chance, answered = random.Random(0), []

    def unreliable(prompt):
        fault = chance.choice(["fail", "hang", "limit", *[None] * 6])
        if fault == "hang":
            time.sleep(3)
        if fault:
            return Response(429 if fault == "limit" else 503, {"error": {"message": fault}}, {"retry-after-ms": "10"})
        answered.append(prompt)
        return reply(prompt)

    with OpenAIServer(unreliable) as server:
        configure(project, server, timeout=2, retries=12, concurrency=32).cli("run")
    assert outputs(project) == clean[0]
    assert len(server.requests) > 1.25 * clean[1]
    assert len(set(answered)) == clean[1]


@pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap, to mount a small disk")
@pytest.mark.parametrize(("folder", "kibibytes"), [("results", 100), ("cache", 400)])
def test_a_full_disk_is_one_message_and_the_next_run_goes_on(project, clean, tmp_path, folder, kibibytes):
    disk, rescued = project.root / "data" / folder, tmp_path / "rescued"
    disk.mkdir(parents=True)
    mount = ["bwrap", "--dev-bind", "/", "/", "--size", str(kibibytes << 10), "--tmpfs", disk]
    script = '"$1" -m membench_assets.cli run; code=$?; cp -a "$2" "$3"; exit $code'
    with OpenAIServer(reply) as server:
        configure(project, server).save()
        command = [*mount, "sh", "-c", script, "sh", sys.executable, disk, rescued]
        done = subprocess.run(command, cwd=project.root, capture_output=True, text=True)
        assert done.returncode == 1, done.stderr
        assert "No space left" in done.stderr or "disk is full" in done.stderr
        assert "Traceback" not in done.stderr and "Stack Trace" not in done.stderr, done.stderr
        assert server.requests
        shutil.copytree(rescued, disk, dirs_exist_ok=True)
        project.cli("run")
    assert outputs(project) == clean[0]
    assert len(server.requests) <= clean[1] + 2 * AT_ONCE


def test_every_damaged_file_is_noticed_and_made_again_with_no_call(project, clean):
    with OpenAIServer(reply) as server:
        configure(project, server).cli("run")
        stored = [path for path in project.results.rglob("*") if path.is_file() and ".guards" not in path.parts]
        stored = [path for path in stored if "trials" not in path.parts and path.name != "audit.md"]  # no assets
        assert len(stored) > 25
        graph = project.graph()
        for path in stored:
            whole = path.read_bytes()
            path.write_bytes(whole[: len(whole) // 2])
            assert graph.due(States()), path
            path.write_bytes(whole)
        assert graph.due(States()) == []

        memories = [path for path in (project.root / "data/cache/memories").rglob("*") if path.is_file()]
        for path in (*stored, *memories):
            path.write_bytes(path.read_bytes()[:40])
        project.cli("run")
    assert (outputs(project), len(server.requests)) == clean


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
        configure(project, server).cli("run", exit_code=1)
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


def test_a_run_whose_leaderboard_fails_does_not_print_the_old_one(project, monkeypatch):
    def full_disk(*_):
        raise OSError("No space left on device")

    project.config["systems"] = {"bm25": {"recall": {"k": 1}}}
    old = project.cli("run").stdout
    project.config["systems"]["bm25"]["recall"]["k"] = 5
    monkeypatch.setattr("membench_assets.assets.leaderboard.keep_trials", full_disk)
    failed = project.cli("run", exit_code=1)
    assert old != failed.stdout == project.cli("leaderboard").stdout and "No space left" in failed.stderr
