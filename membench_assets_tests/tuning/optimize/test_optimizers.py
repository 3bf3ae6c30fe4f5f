"""Every optimizer, for real, against a scripted model. The tests share one project and run in order."""

import json
import re
from types import SimpleNamespace

import pytest

from membench_assets.engine.state import States
from membench_assets.tuning.optimize.settings import OPTIMIZERS
from membench_assets_tests.projects import Project
from membench_assets_tests.servers import OpenAIServer
from membench_assets_tests.tuning.optimize import lockers

pytest.importorskip("dspy")

RUNS = "lockers/tuning/full/small/optimize"


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("optimize"))
    with OpenAIServer(lockers.sampling_model()) as server:
        lockers.set_up(project, server)
        plan = json.loads(project.cli("optimize", "--optimizer", "all", "--dry-run", "--format", "json").stdout)
        assert not server.requests
        assert not project.results.exists()
        done = project.cli("optimize", "--optimizer", "all", "--format", "json")
        yield SimpleNamespace(
            project=project,
            server=server,
            requests=list(server.requests),
            plan=plan,
            stderr=done.stderr,
            rows={row["optimizer"]: row for row in json.loads(done.stdout)},
        )


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_each_optimizer_finds_the_planted_gain(searched, optimizer):
    row = searched.rows[optimizer]
    assert row["test_before"] < row["test"] == 1
    if optimizer in ("labeled", "bootstrap", "random-search"):
        assert (row["reworded"], row["examples"]) == (False, 2 if optimizer == "bootstrap" else 4)
    if optimizer in ("copro", "gepa", "gepa-scores"):
        assert (row["reworded"], row["examples"]) == (True, 0)
        assert lockers.BRIEF in (searched.project.root / row["prompt"]).read_text()


def test_four_test_questions_are_too_few_to_call_it_better(searched):
    assert {row["verdict"] for row in searched.rows.values()} == {"no clear gain"}
    assert "do not confirm a gain" in searched.stderr


def test_the_held_out_canary_is_in_no_request(searched):
    assert lockers.CANARY in (searched.project.root / "lockers.jsonl").read_text()
    sent = json.dumps(searched.requests)
    assert "code3x" in sent
    assert lockers.CANARY not in sent


def test_no_optimizer_sees_a_test_question(searched):
    result = json.loads((searched.project.results / RUNS / "gepa-light-0/result.json").read_text())
    hidden = {f"code{pair['question_id'][1:]}x" for pair in result["test"]}
    assert len(hidden) == 4
    for request in searched.requests:
        codes = re.findall(r"code\d+x", request.prompt)
        # A reader's own context comes last.
        assert not hidden & set(codes if lockers.is_proposal(request.prompt) else codes[:-1])


def test_only_gepa_with_feedback_is_told_the_gold(searched):
    reflections = [one.prompt for one in searched.requests if "examples_with_feedback" in one.prompt]
    assert {("Expected: code" in one, "This trajectory got a score" in one) for one in reflections} == {
        (True, False),
        (False, True),
    }


def test_simba_draws_samples_and_takes_advice(searched):
    readings = [one for one in searched.requests if not lockers.is_proposal(one.prompt)]
    assert {one["temperature"] for one in readings} == {0, 1}
    assert any(f'"Not mentioned".\n\n{lockers.BRIEF}' in one.prompt for one in readings)


def test_the_prompt_model_is_not_held_to_the_readers_limit(searched):
    proposals = [one for one in searched.requests if lockers.is_proposal(one.prompt)]
    assert {(one["temperature"], one.get("max_tokens", one.get("max_completion_tokens"))) for one in proposals} == {
        (1, None)
    }


def test_the_estimate_comes_first_and_bounds_the_calls(searched):
    assert searched.stderr.index("Model calls: at most") < searched.stderr.index("Steps to run")
    steps = [step for step in searched.plan if "/optimize/" in step["asset"]]
    assert len(steps) == len(OPTIMIZERS)
    for step in steps:
        said = re.search(rf"{step['asset']} .*rows, (\d+) calls made, (\d+) reused", searched.stderr)
        assert 0 < int(said[1]) + int(said[2]) <= step["calls"]
    assert f"Model calls: {len(searched.requests):,} made" in searched.stderr


def test_dspy_prints_to_its_log_and_opens_no_cache(searched):
    import dspy

    assert "Bootstrapp" not in searched.stderr
    assert "Bootstrapp" in (searched.project.results / RUNS / "miprov2-light-0/dspy.log").read_text()
    assert "cache" not in vars(dspy)


def test_a_reader_is_sent_what_was_scored_and_the_lock_rests_on_the_search(searched):
    project, [best] = searched.project, [row for row in searched.rows.values() if row["best"]]
    [saved] = (project.root / "prompts").iterdir()
    assert f'prompt: {{"lockers": prompts/{saved.name}}}' in searched.stderr
    assert saved.read_text() == (project.root / best["prompt"]).read_text()

    project.config["readers"]["small"]["prompt"] = {"lockers": f"prompts/{saved.name}"}
    project.cli("run")
    result = json.loads((project.root / best["prompt"]).with_name("result.json").read_text())
    scored = {pair["question_id"]: pair["after"] for pair in result["validation"] + result["test"]}
    reused = {row["id"] for row in project.rows("lockers/tuning/full/small/answers.usage.jsonl") if row.get("reused")}
    grades = {
        row["question_id"]: row["score"] for row in project.rows("lockers/tuning/full/small/metrics/grades.jsonl")
    }
    assert scored.keys() <= reused
    assert scored.items() <= grades.items()

    again = project.cli("optimize", "--optimizer", best["optimizer"])
    assert "Everything is up to date" in again.stderr
    assert "has this prompt already" in again.stdout

    project.cli("lock")
    project.config["systems"]["bm25"] = {}
    graph = project.graph()
    key = f"tuning/full/small/optimize/{best['optimizer']}-light-0"
    assert key in graph.locks[0].rests_on
    assert key in {artifact.name for artifact in graph.searches["bm25"]}

    project.config["readers"]["small"]["model"] = "openai:another"
    graph = project.graph()
    [artifact] = (artifact for artifact in graph.artifacts if artifact.name == key)
    assert "model" in States()[artifact].outdated
    assert artifact not in graph.due(States())
