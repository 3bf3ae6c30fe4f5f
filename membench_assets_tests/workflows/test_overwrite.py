"""An `--overwrite` that stops early goes on in the next run: each prompt is paid for once, and no old reply stays."""

import json

import pytest

from membench_assets import evaluate
from membench_assets_tests.hygiene.building import build
from membench_assets_tests.servers import OpenAIServer, Response

ROWS = [{"context": f"Box {n} is red.", "question": f"What colour is box {n}?", "answer": "red"} for n in range(20)]
ASKING = """
class Asking:
    def __init__(self, harness, model):
        self.harness, self.model = harness, model

    def process(self, example):
        return {"response": self.harness.ask(self.model, example["question"])}
"""


@pytest.fixture
def server():
    with OpenAIServer("old") as server:
        yield server


@pytest.fixture(params=["reader", "class"])
def project(project, server, request):
    (project.root / "boxes.jsonl").write_text("\n".join(map(json.dumps, ROWS)))
    (project.root / "asking.py").write_text(ASKING)
    model = {"model": "openai:m", "base_url": server.url, "retries": 0}
    project.config = {"benchmarks": {"boxes": {"format": "jsonl", "path": "boxes.jsonl"}}}
    if request.param == "reader":
        project.config |= {"systems": {"full": {}}, "readers": {"reader": model}}
    else:
        project.config["systems"] = {"own": {"kind": "asking:Asking", "returns": "answer", "ingest": {"model": model}}}
    build(project)
    server.requests.clear()
    server.reply = "new"
    return project


def replies(project):
    (answers,) = project.results.rglob("answers.jsonl")
    return [row["hypothesis"] for row in project.rows(answers)]


@pytest.mark.parametrize("again", [False, True], ids=["run", "run --overwrite"])
@pytest.mark.parametrize("cap", [0, 8])
def test_after_a_cap_the_next_run_asks_the_rest(project, server, cap, again):
    build(project, overwrite=True, max_calls=cap)
    assert (replies(project).count("new"), replies(project).count("old")) == (cap, 0)
    build(project, overwrite=again)
    assert (replies(project), len(server.requests)) == (["new"] * 20, 20)
    assert project.due() == {"report"}
    server.reply = "newer"
    build(project, overwrite=True)
    assert replies(project) == ["newer"] * 20


def test_a_call_that_failed_is_not_filled_with_its_old_reply(project, server):
    server.reply = lambda prompt: Response(503, {"error": {"message": "down"}}) if "box 7?" in prompt else "new"
    build(project, overwrite=True)
    server.reply = "new"
    build(project)
    assert (replies(project), len(server.requests)) == (["new"] * 20, 21)


def test_the_commands_and_the_plan_agree(project, server):
    project.cli("run", "--overwrite", "--max-calls", 8, exit_code=1)
    planned = json.loads(project.cli("plan", "--format", "json").stdout)
    assert sum(step["calls"] or 0 for step in planned) == (12 if "readers" in project.config else 0)
    project.cli("run")
    assert (replies(project), len(server.requests)) == (["new"] * 20, 20)


def test_python_goes_on_too(server, tmp_path):
    options = {"reader": {"model": "openai:m", "base_url": server.url}, "cache_dir": tmp_path}
    evaluate(["full"], ROWS, **options)
    server.reply = "red"
    with pytest.warns(UserWarning, match="12 of 20"):
        evaluate(["full"], ROWS, overwrite=True, max_calls=8, **options)
    assert evaluate(["full"], ROWS, **options).rows["f1"].to_list() == [1] * 20
    assert len(server.requests) == 40
