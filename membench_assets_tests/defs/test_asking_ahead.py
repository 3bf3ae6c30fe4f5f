"""A judge on its own endpoint grades while the reader answers."""

import threading

import pytest

from membench_assets_tests.defs.launching import launch, shown
from membench_assets_tests.faults import configure, outputs, reply
from membench_assets_tests.hygiene.building import build
from membench_assets_tests.projects import Project
from membench_assets_tests.servers import OpenAIServer, Response

UP_TO_ANSWERS = ("datasets", "all/questions", "all/bm25/memories", "all/bm25/recalls", "all/bm25/r/answers")
QUESTIONS = 12


@pytest.fixture
def servers(project, monkeypatch):
    monkeypatch.setenv("MEMBENCH_PROJECT", str(project.root))
    with OpenAIServer(reply) as reader, OpenAIServer(reply) as judge:
        configure(project, reader, retries=0).config["benchmarks"]["sample"] |= {
            "first": QUESTIONS,
            "question_types": [1, 2, 3, 4],
        }
        project.config["judges"] = {"j": project.config["judges"]["j"] | {"base_url": judge.url}}
        yield reader, judge


def hold_back_the_last_answers(reader, judge):
    """They fail unless the judge is asked before they end."""
    asked = threading.Event()
    judge.reply = lambda prompt: asked.set() or reply(prompt)
    reader.reply = lambda prompt: reply(prompt) if len(reader.requests) < 10 or asked.wait(30) else Response(500)


@pytest.mark.parametrize("door", ["command", "assets"])
def test_the_judge_works_meanwhile_and_the_bytes_and_the_counts_are_the_same(project, servers, tmp_path, door):
    reader, judge = servers
    project.config["readers"]["r"]["concurrency"] = 1
    hold_back_the_last_answers(reader, judge)
    if door == "command":
        assert f"Model calls: {2 * QUESTIONS} made, 0 reused." in project.cli("run").stderr
    else:
        assert shown(launch(project), "all/bm25/r/j/grades")["calls_made"] == QUESTIONS
    assert len(reader.requests) == len(judge.requests) == QUESTIONS

    with OpenAIServer(reply) as both:
        plain = configure(Project(tmp_path / "plain"), both)
        plain.config["benchmarks"] = project.config["benchmarks"]
        build(plain)
    assert outputs(project) == outputs(plain)


def test_a_judge_that_was_not_selected_is_never_called(project, servers):
    reader, judge = servers
    assert launch(project, *UP_TO_ANSWERS, "all/bm25/r/metrics/grades").success
    assert (len(reader.requests), judge.requests) == (QUESTIONS, [])


def test_the_cap_holds_over_both_and_an_overwrite_asks_each_once(project, servers):
    reader, judge = servers
    project.cli("run", "--max-calls", 15, exit_code=1)
    assert len(reader.requests) + len(judge.requests) == 15
    project.cli("run")
    project.cli("run", "--overwrite")
    assert len(reader.requests) == len(judge.requests) == 2 * QUESTIONS


@pytest.mark.parametrize(("status", "told"), [(500, f"{QUESTIONS} failed: HTTP 500"), (401, "401")])
def test_a_failing_judge_costs_no_answer(project, servers, status, told):
    _, judge = servers
    judge.reply = Response(status, "no")
    assert told in project.cli("run", exit_code=1).stderr
    assert {row["status"] for row in project.rows("sample/all/bm25/r/answers.jsonl")} == {"ok"}


def test_a_judge_that_was_down_only_while_the_reader_answered_grades_everything(project, servers):
    reader, judge = servers
    project.config["readers"]["r"]["concurrency"] = 1
    reader.latency = 0.1
    hold_back_the_last_answers(reader, judge)
    healthy = judge.reply
    judge.reply = lambda prompt: healthy(prompt) if len(judge.requests) > 1 else healthy(prompt) and Response(503)
    project.config["judges"]["j"]["concurrency"] = 1
    project.cli("run")
    assert len(judge.requests) == QUESTIONS + 1
