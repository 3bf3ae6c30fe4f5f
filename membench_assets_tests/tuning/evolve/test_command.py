import json
import os
import shutil
import signal
import threading
from types import SimpleNamespace

import pytest
import yaml
from click.testing import CliRunner

from membench_assets.cli import main
from membench_assets.errors import MembenchError
from membench_assets_tests.servers import OpenAIServer, Response
from membench_assets_tests.tuning.evolve.kit import (
    CANARY,
    boxes,
    case,
    iteration_of,
    log_of,
    pipeline,
    scripted,
    shown_city,
)

KEY = "sk-made-up-for-this-test"


def prying(project, server):
    """Tries each thing that the sandbox keeps from it, and reports how each attempt ended."""
    gold = project.results / "boxes" / "tuning" / "gold.jsonl"
    return f"""\
import os, socket

def ending(attempt):
    try:
        return "GOT " + str(attempt())[:50]
    except (OSError, KeyError) as error:
        return type(error).__name__

raise RuntimeError([
    ending(lambda: open({str(gold)!r}).read()),
    ending(lambda: open({str(project.root / "boxes.jsonl")!r}).read()),
    ending(lambda: open({str(project.root / ".env")!r}).read()),
    ending(lambda: os.environ["OPENAI_API_KEY"]),
    ending(lambda: socket.create_connection(("127.0.0.1", {server.origin.rpartition(":")[2]}))),
])
"""


@pytest.fixture(scope="module")
def night(tmp_path_factory):
    """One search by F1, with a candidate of each kind."""
    project = boxes(tmp_path_factory.mktemp("evolve") / "project")
    (project.root / ".env").write_text(f"OPENAI_API_KEY={KEY}\n")
    with OpenAIServer() as server:
        proposals = {
            "syntax": "Start over.\n```python\ndef (:\n```",
            "prying": prying(project, server),
            "gold": lambda prompt: pipeline(f'["{shown_city(prompt)}17 marbles"]'),
            "loser": pipeline("[]"),
            "overfitted": lambda prompt: pipeline(f"found if '{shown_city(prompt)}' in question else self.items[:10]"),
            "telling": lambda prompt: pipeline("found", f"assert '{shown_city(prompt)}' in question, question"),
            "better": pipeline("found"),
            "repeat": pipeline("found", "pass  # once more"),
        }
        server.reply = scripted(*proposals.values())
        project.config["readers"] = {"small": {"model": "openai:reader", "base_url": server.url}}
        flags = ("--pipeline-path", project.root / "weak.py", "--model", "proposer", "--relay", server.origin)
        result = project.cli("evolve", *flags, "--iterations", len(proposals))
        folder = project.root / "evolve" / "boxes"
        rows = dict(zip(proposals, log_of(folder), strict=True))
        yield SimpleNamespace(
            project=project, server=server, sent=list(server.requests), result=result, folder=folder, rows=rows
        )


def test_only_the_true_improvement_is_kept(night):
    assert {name: row["reason"] for name, row in night.rows.items()} == {
        "syntax": "syntax",
        "prying": "crash",
        "gold": "gold",
        "loser": "lost",
        "overfitted": "unconfirmed",
        "telling": "crash",
        "better": None,
        "repeat": "repeat",
    }
    baseline = json.loads((night.folder / "baseline_score.json").read_text())
    assert (baseline["metric"], baseline["score"], baseline["sandboxed"]) == ("f1", pytest.approx(1 / 3), True)
    assert [row["best_score"] for row in night.rows.values()] == pytest.approx([1 / 3] * 6 + [1, 1])
    assert night.rows["better"]["mutation"] == "Return found"
    assert (night.folder / "best_pipeline.py").read_text().endswith("return found\n")
    assert "Iteration 7 of 8: kept" in (night.folder / "run.log").read_text()
    assert "Rejected candidate" in (night.folder / "progress.svg").read_text()


def test_a_clear_loser_is_stopped_early(night):
    assert (night.rows["loser"]["n"], night.rows["better"]["n"]) == (20, 30)


def test_each_failed_confirmation_raises_the_bar(night):
    levels = [night.rows[name]["confirmation_level"] for name in ("overfitted", "telling", "better")]
    assert levels == pytest.approx([0.05 / 2, 0.05 / 6, 0.05 / 12])


def test_a_candidate_reaches_no_gold_key_or_network(night):
    assert (night.project.results / "boxes" / "tuning" / "gold.jsonl").exists()
    assert night.sent[0].headers["Authorization"].endswith(KEY)
    endings = ["FileNotFoundError"] * 3 + ["KeyError", "PermissionError"]
    assert str(endings) in night.rows["prying"]["error"]


def test_no_request_holds_the_canary_and_no_proposal_an_unseen_question(night):
    assert CANARY in (night.project.results / "boxes" / "dataset" / "gold.jsonl").read_text()
    assert not any(CANARY in json.dumps(request) for request in night.sent)
    prompts = [request.prompt for request in night.sent if iteration_of(request.prompt)]
    [unseen] = {"oslo", "lima"} - {shown_city(prompts[0])}
    assert unseen in night.rows["telling"]["error"]  # the candidate did try to pass it on
    assert not any(unseen in prompt for prompt in prompts)
    assert "Right answer:" in prompts[0]
    assert "4. Return []" in prompts[4]


def test_resume_counts_on_and_refuses_other_terms(night):
    project = night.project
    assert "--resume" in project.cli("evolve", exit_code=1).stderr
    assert "the questions" in project.cli("evolve", "--resume", "--eval-n", 10, exit_code=1).stderr
    before = len(night.server.requests)
    assert "Iterations: 8. Kept: 1." in project.cli("evolve", "--resume").stdout
    assert len(night.server.requests) == before


def test_the_best_pipeline_is_a_sandboxed_system_whose_lock_rests_on_the_search(night):
    project = night.project
    entry = yaml.safe_load(night.result.stdout.splitlines()[-1])["best"]
    shutil.copy(project.root / entry["path"], project.root / "kept.py")
    config = project.config
    project.config = {**config, "systems": {"best": {"kind": "kept:Pipeline"}}}
    try:
        with pytest.raises(MembenchError, match="keys and gold answers in reach"):
            project.graph()
        project.config = {"benchmarks": config["benchmarks"], "systems": {"best": entry | {"path": "kept.py"}}}
        project.cli("run")
        project.cli("lock")
        project.cli("run")
        assert "tuning/evolve/boxes" in project.graph().locks[0].rests_on
        assert {row["score"] for row in project.rows("boxes/heldout/best/round-1/evidence.jsonl")} == {1}
    finally:
        project.config = config


def test_failed_calls_are_an_outage_twice_and_then_the_candidates_fault(night, tmp_path):
    folder, reply = tmp_path / "copy", night.server.reply
    shutil.copytree(night.folder, folder)
    refusal = Response(400, {"error": {"message": "bad prompt"}})
    night.server.reply = lambda prompt: pipeline('["poison"]') if iteration_of(prompt) else refusal
    flags = ("--resume", "--output-dir", folder, "--iterations", 9)
    try:
        for _ in range(2):
            assert "bad prompt" in night.project.cli("evolve", *flags, exit_code=1).stderr
            assert len(log_of(folder)) == 8
        night.project.cli("evolve", *flags)
    finally:
        night.server.reply = reply
    assert log_of(folder)[-1]["reason"] == "calls"


def test_a_kill_loses_nothing(tmp_path):
    project, asked, killed = boxes(tmp_path / "project"), threading.Event(), threading.Event()

    def halfway(prompt):
        """Better than the baseline and worse than the best: it wins if a restart forgets the best score."""
        asked.set()
        killed.wait(120)
        return pipeline("self.items[:25]")

    with OpenAIServer(scripted(pipeline("found"), halfway)) as server:
        model = {"model": "openai:proposer", "base_url": server.url}
        project.config["evolve"] |= {"model": model, "start": "weak.py", "iterations": 2}
        with project.start("evolve") as process:
            reached = asked.wait(120)
            os.kill(process.pid, signal.SIGKILL)
            killed.set()
            assert reached, process.stdout.read()
        project.cli("evolve", "--resume")
    folder = project.root / "evolve" / "boxes"
    rows = [(row["iteration"], row["accepted"], row["best_score"], row["restarts"]) for row in log_of(folder)]
    assert rows == [(1, True, 1, 0), (2, False, 1, 1)]
    assert [iteration_of(prompt) for prompt in server.prompts] == [1, 2, 2]
    assert "Restart 1: the search was broken off. Iterations done: 1." in (folder / "run.log").read_text()


def test_outside_a_project_the_cap_holds_over_a_resume(tmp_path, monkeypatch):
    (tmp_path / "boxes.jsonl").write_text("".join(json.dumps(case(f"city{n}x")) + "\n" for n in range(10)))
    monkeypatch.chdir(tmp_path)

    def evolve(*flags):
        return CliRunner().invoke(main, ["evolve", "--output-dir", "out", *flags], catch_exceptions=False)

    with OpenAIServer("not Python (") as server:
        flags = ("--dataset", "boxes.jsonl", "--objective", "evidence", "--model", "m", "--relay", server.url)
        refused = evolve(*flags)
        assert (refused.exit_code, "has 2 cases" in refused.stderr, "at least 6" in refused.stderr) == (1, True, True)
        capped = evolve(*flags, "--allow-few-cases", "--iterations", "3", "--max-calls", "1")
        assert (capped.exit_code, "cap on spending" in capped.stderr) == (1, True), capped.output
        assert evolve("--resume", "--max-calls", "2").exit_code == 1
    assert len(server.requests) == len(log_of(tmp_path / "out")) == 2
    assert "Pipeline = Bm25" in (tmp_path / "out" / "best_pipeline.py").read_text()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ((), "Name the model"),
        (("--resume",), "no search to resume"),
        (("--model", "m", "--dataset", "boxs"), "did you mean `boxes`"),
        (("--model", "m", "--start", "oracle"), "no code to rewrite"),
        (("--model", "m", "--start", "entitty"), "did you mean `entity`"),
        (("--model", "m", "--objective", "F1"), "needs one reader"),
        (("--model", "m", "--pipeline-path", "nowhere.py"), "Cannot read"),
        (("--model", "m", "--iteration-seconds", "0"), "iteration_seconds"),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing(tmp_path, flags, message):
    project = boxes(tmp_path / "project")
    assert message in project.cli("evolve", *flags, exit_code=1).stderr
    assert not (project.root / "evolve").exists()
