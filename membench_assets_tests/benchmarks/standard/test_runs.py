"""Standard sets through the command line, against a scripted reader."""

import json

from membench_assets_tests.benchmarks.standard.hub import carded
from membench_assets_tests.servers import OpenAIServer


def scripted(prompt):
    if "The reply to rate" in prompt:
        return json.dumps({"reason": "Scripted.", "rating": 2 if "Shorter." in prompt else 5})
    if "Complete this function" in prompt:
        return "    return 1"
    return "Shorter." if "shorter" in prompt else "B"


def test_sets_run_from_the_hub_to_the_leaderboard(hub, project):
    asked = [{"question": f"Which {n}?", "subject": "anatomy", "choices": ["x", "y"], "answer": n} for n in (0, 1)]
    commit = hub.publish("cais/mmlu", carded("all", test=asked))
    turns = {"prompt_id": 1, "category": "writing", "prompt": ["Write a poem.", "Make it shorter."], "reference": [""]}
    hub.publish("HuggingFaceH4/mt_bench_prompts", carded("default", train=[turns]))
    task = {
        "task_id": "T/0",
        "prompt": 'def one():\n    """1"""\n',
        "entry_point": "one",
        "canonical_solution": "    1",
    }
    hub.publish("openai/openai_humaneval", carded("default", test=[task | {"test": "def check(f): assert f() == 1"}]))
    with OpenAIServer(scripted) as server:
        model = {"model": "openai:scripted", "base_url": server.url}
        project.config = {
            "benchmarks": {"mmlu:anatomy": {}, "mt-bench": {}, "humaneval": {}},
            "systems": {"all": {"kind": "full"}},
            "readers": {"reader": model},
            "judges": {"judge": model | {"benchmarks": ["mt-bench"]}},
        }
        project.cli("run")
    assert "Which 0?\nA. x\nB. y\n\nReply with the letter of the best option." in map(str.strip, server.prompts)
    [second_turn] = [request["messages"] for request in server.requests if len(request["messages"]) == 3]
    assert [message["content"].strip() for message in second_turn] == ["Write a poem.", "B", "Make it shorter."]
    rows = json.loads(project.cli("leaderboard", "--format", "json").stdout)
    values = {(row["benchmark"], row["metric"]): row["value"] for row in rows if row["question_type"] == "overall"}
    assert values["mmlu:anatomy", "accuracy"] == 0.5
    assert values["humaneval", "pass_at_1"] == 1
    assert [values["mt-bench", metric] for metric in ("rating_turn_1", "rating_turn_2", "rating")] == [1, 0.25, 0.625]
    assert any(commit in path.read_text() for path in project.root.rglob("*manifest.json"))
    assert project.due() == set()


def test_datasets_lists_sets_and_configs(project):
    listed = {row["name"]: row for row in json.loads(project.cli("datasets", "--format", "json").stdout)}
    assert len(listed) == 42
    assert {name for name, row in listed.items() if row["gated"]} == {"gpqa", "apigen"}
    lines = [line.split() for line in project.cli("datasets", "LongBench").stdout.split("\n")]
    assert ["longbench:lcc", "THUDM/LongBench", "test", "line-similarity"] in lines
    assert "did you mean `mmlu`" in project.cli("datasets", "mmul", exit_code=1).stderr
