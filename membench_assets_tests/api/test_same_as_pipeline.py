"""`evaluate_memory` and `membench run` take a project through the same stages, so they must agree."""

import json
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest

from membench_assets import evaluate_memory
from membench_assets.store.memories import is_costly
from membench_assets_tests.elsewhere import empty_folder
from membench_assets_tests.projects import Project
from membench_assets_tests.servers import OpenAIServer, Response
from membench_assets_tests.systems.hosted_servers import KEY, ZepCloud

CACHE = Path(".membench/python/data/cache")
HISTORIES = {
    "bees": ["Ada keeps bees.", "The hives are in Leeds."],
    "same": ["Ada keeps bees.", "The hives are in Leeds."],
    "boat": ["Bo rows at dawn.", "His boat is green."],
    "cake": ["Cy bakes.", "The cake is lemon."],
}
QUESTIONS = {
    "bees": {"Where are the hives?": "Leeds", "Who keeps bees?": "Ada"},
    "same": {"In which city are the bees?": "Leeds"},
    "boat": {"What colour is the boat?": "green", "When does Bo row?": "dawn"},
    "cake": {"Which cake?": "lemon"},
}
FIGURE = ("system", "judge", "metric", "question_type", "value", "ci_low", "ci_high", "n", "n_scored", "gaps")


class FailingZep(ZepCloud):
    """A paid memory that cannot ingest the cake, nor recall who keeps bees."""

    def __init__(self):
        super().__init__()
        self.polls_needed = 1

    def _add(self, body, graph):
        return Response(400, {"message": "no cake"}) if "cake" in body["data"] else super()._add(body, graph)

    def _edges(self, body, graph):
        return Response(400, {"message": "no names"}) if "Who" in body["query"] else super()._edges(body, graph)


def reader(prompt):
    return Response(400, {"error": {"message": "no mornings"}}) if "When does" in prompt else "Leeds"


def judge(prompt):
    return "perhaps" if "which city" in prompt else "yes"


def write_cases(path, names):
    def case(name):
        questions = [{"question": text, "answer": gold, "evidence": [1]} for text, gold in QUESTIONS[name].items()]
        return {"id": name, "history": [{"text": text} for text in HISTORIES[name]], "questions": questions}

    path.write_text("".join(json.dumps(case(name)) + "\n" for name in names))
    return path


def paid_system(server):
    return {"kind": "zep", "base_url": server.url, "api_key_env": "SERVICE_KEY"}


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    folder = tmp_path_factory.mktemp("both")
    with ExitStack() as stack:
        stack.enter_context(empty_folder(folder))
        stack.enter_context(pytest.MonkeyPatch.context()).setenv("SERVICE_KEY", KEY)
        zep, reading, judging = map(stack.enter_context, (FailingZep(), OpenAIServer(reader), OpenAIServer(judge)))
        priced = {"retries": 0, "price": {"input": 2, "output": 8}}
        models = {
            "reader": {"model": "openai:reader", "base_url": reading.url, **priced},
            "judge": {"model": "openai:judge", "base_url": judging.url, "protocol": "fact-match", **priced},
        }
        systems = {"paid": paid_system(zep), "bm25": {"kind": "bm25"}, "oracle": {"kind": "oracle"}}
        project = Project(folder / "project")
        path = write_cases(project.root / "facts.jsonl", QUESTIONS)
        project.config = {
            "benchmarks": {"facts": {"format": "jsonl", "path": path.name}},
            "systems": systems,
            "readers": {"reader": models["reader"]},
            "judges": {"judge": models["judge"]},
        }
        sent = (zep.writes, zep.searches, reading.requests, judging.requests)
        project.cli("run", exit_code=1)
        by_pipeline = [len(requests) for requests in sent]
        with pytest.warns(UserWarning, match="rows have no score"):
            result = evaluate_memory(systems, path, **models)
        by_api = [len(requests) - before for requests, before in zip(sent, by_pipeline, strict=True)]
        yield SimpleNamespace(project=project, result=result, by_pipeline=by_pipeline, by_api=by_api)


def stored(both, system, name):
    path = f"facts/all/{system}/{name}.jsonl"
    return both.project.rows(path) if (both.project.results / path).exists() else []


@pytest.mark.parametrize("system", ["paid", "bm25", "oracle"])
def test_each_question_has_the_same_row_and_failure(both, system):
    rows = both.result.rows.filter(system=system)

    def column(name, field):
        return [row.get(field) for row in stored(both, system, name)]

    assert rows["response"].to_list() == column("reader/answers", "hypothesis")
    assert rows["context_tokens"].to_list() == column("recalls", "tokens")
    assert rows["prompt_tokens"].drop_nulls().to_list() == [
        row["prompt_tokens"] for row in stored(both, system, "reader/answers") if row["status"] == "ok"
    ]
    assert rows["source_all" if system == "paid" else "evidence_all"].to_list() == column("evidence", "score")
    assert rows["f1"].to_list() == column("reader/metrics/grades", "score")
    assert rows["judge_accuracy"].to_list() == column("reader/judge/grades", "score")
    assert rows["status"].to_list() == column("reader/judge/grades", "status")

    files = ("memories.errors", "errors", "reader/errors", "reader/judge/errors")
    errors = [row["error"] for name in files for row in stored(both, system, name)]
    assert sorted(rows["error"].drop_nulls()) == sorted(errors)
    assert len(errors) == (4 if system == "paid" else 2)


def test_the_figures_and_costs_are_the_same(both):
    def figures(rows):
        return {tuple(row[name] for name in FIGURE) for row in rows if row["unit"] != "seconds"}

    by_pipeline = figures(json.loads(both.project.cli("leaderboard", "--format", "json").stdout))
    assert figures(both.result.leaderboard.to_dicts()) == by_pipeline
    assert any("cost" in metric and value for _, _, metric, _, value, *_ in by_pipeline)
    assert both.result.rows.filter(system="paid")["cost"].is_null().all()


def test_the_same_calls_are_made(both):
    assert both.by_api == both.by_pipeline


@pytest.fixture
def zep(here, monkeypatch):
    monkeypatch.setenv("SERVICE_KEY", KEY)
    with ZepCloud() as server:
        server.polls_needed = 1
        path = write_cases(here / "cases.jsonl", ["bees", "same"])
        server.evaluate = lambda **options: evaluate_memory([paid_system(server)], path, **options)
        yield server


def test_a_paid_memory_is_saved_as_paid_and_its_recalls_are_kept(zep):
    first = zep.evaluate()
    [store] = CACHE.glob("memories/*")
    assert is_costly(store)
    assert zep.evaluate().rows.equals(first.rows)
    assert (len(zep.writes), len(zep.searches)) == (1, 3)


def test_overwrite_pays_once_for_a_history_that_two_cases_share(zep):
    zep.evaluate()
    zep.evaluate(overwrite=True)
    assert (len(zep.writes), len(zep.searches)) == (2, 6)


def test_a_paid_memory_on_record_as_free_is_reused_and_corrected(zep):
    zep.evaluate()
    [record] = CACHE.glob("memories/*/*/memory.json")
    record.write_text(json.dumps(json.loads(record.read_text()) | {"costly": False}))
    zep.evaluate()
    assert len(zep.writes) == 1
    assert is_costly(record.parent.parent)
