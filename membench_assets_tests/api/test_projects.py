import asyncio

import polars as pl
import pytest

from membench_assets import MembenchError, open_project
from membench_assets_tests.manual import blocks
from membench_assets_tests.projects import SAMPLE
from membench_assets_tests.servers import OpenAIServer


def overall(frame, metric):
    return frame.filter(pl.col("metric") == metric, pl.col("question_type") == "overall")


def test_in_a_notebook_it_plans_runs_and_locks_under_the_same_rules(project):
    async def cell():  # a notebook's thread has an event loop running
        mine = open_project(project.root)
        calls = mine.plan(systems="bm25")["calls"].sum()
        with pytest.raises(MembenchError, match="The cap was reached"):
            mine.run(systems="bm25", max_calls=3)
        assert len(server.requests) == 3
        assert "partial" in mine.run(systems=["bm25"], limit=3)["notes"][0][0]
        assert overall(mine.run(systems="bm25"), "f1")["system"].to_list() == ["bm25"]
        assert len(server.requests) == calls and mine.plan(systems="bm25").is_empty()

        with pytest.raises(MembenchError, match="cannot sample the held-out"):
            mine.run(split="heldout", limit=1)
        with pytest.raises(MembenchError, match="is outdated"):
            mine.lock()
        assert set(mine.run()["split"]) == {"tuning"}
        assert mine.lock().rows() == [("bm25", 1, True), ("none", 1, True)]
        assert set(mine.run(split="heldout")["looks"]) == {2}

        def won(**more):
            return overall(mine.compare("bm25", "none", split="heldout", **more), "evidence_all")["won_ids"][0]

        assert won() is None and set(mine.failures("none")["split"]) == {"tuning"}
        assert not any("shown to a person" in note for note in mine.leaderboard(split="heldout")["notes"][0])
        assert len(won(heldout=True)) > 0
        assert any("shown to a person" in note for note in mine.leaderboard(split="heldout")["notes"][0])

    with OpenAIServer() as server:
        project.config = {
            "benchmarks": {"sample": SAMPLE | {"tuning": 0.4}},
            "systems": {"bm25": {"recall": {"k": 3}}, "none": {}},
            "readers": {"r": {"model": "openai:any", "base_url": server.url}},
        }
        project.save()
        asyncio.run(cell())


def test_the_page_as_written_and_an_edit_between_calls(project, monkeypatch):
    project.config = {
        "benchmarks": {"locomo": SAMPLE | {"tuning": 0.8}},
        "systems": {"mine": {"kind": "bm25"}, "bm25": {}},
    }
    project.cli("run")
    project.cli("export", project.root / "baseline")
    monkeypatch.chdir(project.root)
    [block] = blocks("guides/daily", "python")
    exec(block, names := {})

    project.config["systems"]["mine"]["kind"] = "none"
    project.save()
    opened = names["project"]
    assert opened.gate("baseline").outcome == "cannot tell"
    opened.run(split="tuning")
    found = opened.gate("baseline", systems="mine")
    assert not found and found.checks["outcome"].to_list() == ["worse"] and "| WORSE |" in found.markdown
    assert set(opened.failures("mine", against="previous")["cause"]) == {"lost"}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda one: one.run(limit=0), "limit"),
        (lambda one: one.run(max_cost=float("nan")), "max_cost"),
        (lambda one: one.plan(system="bm25"), "did you mean `systems`"),
        (lambda one: one.plan(split="test"), "split"),
        (lambda one: one.gate("x", max_token_rise=1), "did you mean `max_tokens_rise`"),
        (lambda one: open_project(one.root / "absent"), "no membench.yaml"),
    ],
)
def test_a_wrong_argument_is_named(project, call, message):
    project.save()
    with pytest.raises(MembenchError, match=message):
        call(open_project(project.root))
