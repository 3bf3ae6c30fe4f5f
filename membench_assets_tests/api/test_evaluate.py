import asyncio
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from membench_assets import MembenchError, OpenAIProxy, evaluate, evaluate_memory
from membench_assets.api.loops import in_a_thread
from membench_assets_tests.elsewhere import FACTS, SAMPLE, from_context
from membench_assets_tests.servers import OpenAIServer, Response, Scripted

pytestmark = pytest.mark.usefixtures("here")


def figure(result, system, metric, judge=None):
    rows = result.summary.filter(system=system, metric=metric)
    [row] = (rows.filter(judge=judge) if judge else rows).to_dicts()
    return row


class Knows:
    def process(self, example):
        self.seen = example
        return {**example, "response": from_context(example["context"])}


class Keeps:
    def __init__(self, line):
        self.line = line

    def process(self, example):
        return {"context": example["context"].splitlines()[self.line]}


class Count:
    def compute(self, rows):
        return {"rows": rows.height, "total": rows["f1"].sum()}


def test_a_proxy_is_scored_cached_and_asked_again(server, capsys):
    server.reply = lambda prompt: Scripted(from_context(prompt), input_tokens=10)
    proxy = OpenAIProxy(server.origin, "m", "mine")
    result = evaluate([proxy], FACTS)
    assert result.complete and result.rows["response"].to_list() == [row["answer"] for row in FACTS]
    assert (figure(result, "mine", "f1")["value"], figure(result, "mine", "prompt_tokens")["value"]) == (1, 10)
    assert 0.7 < figure(result, "mine", "compression_ratio")["value"] < 0.9
    assert result.summary["metric"][0] == "f1"
    assert "mine" in repr(result) and "Reused" not in capsys.readouterr().err

    server.reply = "wrong"
    for same in (pl.DataFrame(FACTS), "facts.jsonl", Path("facts.jsonl"), iter(FACTS), {"path": "facts.jsonl"}):
        assert evaluate(proxy, same).rows["f1"].to_list() == [1] * 4
    assert len(server.requests) == 4 and "Reused 4 replies of mine" in capsys.readouterr().err
    assert evaluate([proxy], FACTS, n=2, overwrite=True).rows["f1"].to_list() == [0, 0]


def test_an_edited_object_runs_again_and_only_changed_prompts_are_asked(server):
    system, reader = Keeps(1), {"model": "m", "base_url": server.url}
    result = evaluate([system, "full"], FACTS, reader=reader)
    assert result.rows["f1"].to_list() == [1, 1, 1, 0] + [1] * 4
    assert figure(result, "Keeps", "compression_ratio")["value"] > 0.2
    assert figure(result, "full", "compression_ratio")["value"] == 0
    system.line = 0
    assert evaluate([system, "full"], FACTS, reader=reader).rows["f1"].to_list() == [0, 0, 0, 1] + [1] * 4
    assert len(server.requests) == 12


def test_evaluators_get_gold_and_systems_do_not():
    class Tagged:
        name = "tags"

        def score(self, original, processed):
            assert processed["response"] == original["answer"] and original["answer"] in original["context"]
            return {"tagged": original["tag"] == "b", "f1": 0.25}

    system = Knows()
    result = evaluate([system], [row | {"tag": row["id"][0]} for row in FACTS], [Tagged(), "rouge"], [Count()])
    assert system.seen.keys() == {"context", "question", "date", "budget"}
    assert result.rows.select("f1", "rouge_l", "tagged", "tags_f1").rows() == [
        (1, 1, tag, 0.25) for tag in (1, 1, 0, 0)
    ]
    tagged = figure(result, "Knows", "tagged")
    assert tagged["ci_low"] < tagged["value"] == 0.5 < tagged["ci_high"]
    assert figure(result, "Knows", "total")["value"] == 4
    assert result.rows["cost"].null_count() == result.rows["context_tokens"].null_count() == 4


def test_no_failure_becomes_a_score(server):
    class Picky:
        def score(self, original, processed):
            return {"fine": 1 / (original["id"] != "cake")}

    server.reply = lambda prompt: Response(400, "no boats") if "boat" in prompt else from_context(prompt)
    proxy = OpenAIProxy(server.url, name="p")
    with pytest.warns(UserWarning, match="2 of 4 rows have no score.*no boats"):
        result = evaluate([proxy], FACTS, [Picky()], [Count()])
    rows = [("ok", 1, 1), ("failed", None, None), ("failed", 1, None), ("ok", 1, 1)]
    assert result.rows.select("status", "f1", "fine").rows() == rows
    assert "ZeroDivisionError" in result.rows["error"][2] and not result.complete
    f1, counted = figure(result, "p", "f1"), figure(result, "p", "rows")
    assert (f1["n"], f1["n_scored"], f1["bound_low"], f1["bound_high"]) == (4, 3, 0.75, 1)
    assert (counted["value"], counted["n"], counted["gaps"]) == (2, 4, "2 failed")

    server.reply = from_context
    assert evaluate([proxy], FACTS).complete and len(server.requests) == 5


def test_a_judge_and_a_cap():
    with OpenAIServer(lambda prompt: "no" if "lemon" in prompt else "yes") as judge:
        settings = {"model": "j", "base_url": judge.url, "protocol": "fact-match", "concurrency": 1}
        with pytest.warns(UserWarning, match="1 of 4 rows"):
            result = evaluate([Knows()], FACTS, judge=settings, max_calls=3)
    assert result.rows["judge_accuracy"].to_list() == [1, 1, 0, None]
    assert figure(result, "Knows", "accuracy", "judge")["gaps"] == "1 not_asked"


CELL = """
class Notes:
    returns = "answer"
    loops, closed = set(), False

    async def reset(self):
        self.loops.add(asyncio.get_running_loop())

    def ingest(self, items):
        self.first = items[0].text

    async def query(self, question, budget=None):
        await asyncio.sleep(0)
        return "greyhound"

    def close(self):
        self.closed = True
"""


def test_it_works_in_a_running_loop_on_a_class_with_no_source_file(server):
    notebook = {"asyncio": asyncio, "__name__": "__main__"}
    exec(compile(CELL, "<cell 1>", "exec"), notebook)
    notes, reader = notebook["Notes"](), {"model": "m", "base_url": server.url}

    async def cell():
        evaluate_memory([notes], SAMPLE, n=1)
        assert in_a_thread(lambda: asyncio.run(asyncio.sleep(0, "ran"))) == "ran"
        return evaluate_memory([notes, "bm25", "oracle"], SAMPLE, metrics=[Count()], n=1, reader=reader)

    result = asyncio.run(cell())
    assert result.complete and result.rows.height == 30
    assert figure(result, "Notes", "f1")["value"] == pytest.approx(1 / 9, abs=1e-5)
    assert figure(result, "Notes", "rows")["value"] == 9  # without the adversarial question, like the headline
    assert figure(result, "oracle", "evidence_all")["value"] == 1
    assert len(notes.loops) == 1 and not notes.closed


def test_a_changed_context_beside_a_response_is_what_was_read():
    class Cuts:
        def process(self, example):
            return {"context": "one two", "response": "Leeds"}

    assert evaluate([Cuts()], FACTS).rows["context_tokens"].to_list() == [2] * 4


class Percent:
    def score(self, original, processed):
        return {"percent": 50}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"systems": [Knows]}, r"pass an instance, Knows\(\)"),
        ({"systems": [Knows(), Knows()]}, "two have this name"),
        ({"systems": [object()]}, "needs the method"),
        ({"systems": ["bm25"]}, "Give a `reader`"),
        ({"systems": [Keeps(0)]}, "returned no `response`"),
        ({"dataset": []}, "there are no rows"),
        ({"dataset": ["a question"]}, "a mapping for each row"),
        ({"dataset": [{"passage": "a", "question": "b", "answer": "c"}]}, "there is no `context`"),
        ({"dataset": {"dataset": "locomo", "tuning": 0.2}}, "splits need a project"),
        ({"evaluators": [Percent()]}, "scores from 0 to 1"),
        ({"evaluators": ["rogue"]}, "did you mean `rouge`"),
        ({"metrics": [len]}, "`compute` method"),
        ({"n": 0}, "n: expected greater than 0"),
        ({"treshold": 0.5}, "did you mean `threshold`"),
    ],
)
def test_a_mistake_is_named(arguments, message):
    with pytest.raises(MembenchError, match=message):
        evaluate(**{"systems": [Knows()], "dataset": FACTS, **arguments})


def test_the_command_line_starts_without_the_api_and_the_api_without_dagster():
    script = """
import sys
from membench_assets.cli import main
main(["--help"], standalone_mode=False)
assert not {"membench_assets.api", "polars", "pydantic"} & sys.modules.keys()
from membench_assets import evaluate
assert not {"dagster", "torch"} & sys.modules.keys()
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
