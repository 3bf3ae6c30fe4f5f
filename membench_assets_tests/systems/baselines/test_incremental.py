"""A built-in system that is given a real conversation piece by piece recalls what a new memory would."""

import random
from contextlib import closing
from itertools import islice

import pytest
from msgspec.structs import replace

from membench_assets.benchmarks import create_benchmark
from membench_assets.benchmarks.base import Materials
from membench_assets.config import Workspace
from membench_assets.stages.chain import run_stages
from membench_assets.stages.load import index_cases
from membench_assets.stages.question_set import QuestionSet
from membench_assets.systems import context, create_system
from membench_assets.systems.retrieval import keywords
from membench_assets.types import Forget
from membench_assets_tests.systems.kit import ask

KINDS = ("none", "full", "bm25", "embedding", "holt", "hybrid", "hybrid2", "rlm")
USERS = (None, "ana", "ben")


@pytest.fixture(scope="module")
def questions(mirror, tmp_path_factory):
    """The start of a LoCoMo conversation of the tuning split, with users and forget events at random."""
    benchmark = create_benchmark("x", {"format": "locomo", "path": str(mirror / "locomo" / "locomo10.json")})
    [case] = islice(benchmark.load(Materials(Workspace(tmp_path_factory.mktemp("data")))), 4, 5)
    draw = random.Random(0)
    history = tuple(replace(item, user=draw.choice(USERS)) for item in case.history[:120])
    forgets = tuple(Forget(after, tuple(draw.sample(range(after - 20, after), 6))) for after in (40, 75, 119))
    asked = [replace(one, after=draw.choice((0, 30, 40, 90, None)), user=draw.choice(USERS)) for one in case.questions]
    gold = tuple(replace(one, evidence=()) for one in case.gold[:24])
    case = replace(case, history=history, forgets=forgets, questions=tuple(asked[:24]), gold=gold)
    [(entry, case)] = index_cases([case], "x")
    return QuestionSet([entry], case.gold, lambda _: history)


def system_of(kind, model_server, **settings):
    embedder = {} if kind in ("none", "full", "bm25") else {"ingest": {"embedder": model_server.embedder}}
    return create_system(kind, {"recall": {"budget_tokens": 400}, **embedder, **settings})


def recalls(system, questions, services):
    result = run_stages(system, None, {}, questions, services, label="test")
    assert not result.failures
    return result.recalls.rows


@pytest.mark.parametrize("kind", KINDS)
def test_it_recalls_as_if_it_had_only_been_given_what_the_question_may_see(kind, questions, services, model_server):
    system = system_of(kind, model_server)
    assert system.incremental
    found = recalls(system, questions, services)
    assert found == recalls(system_of(kind, model_server, incremental=False), questions, services)
    assert kind == "none" or sum(len(recall.passages) > 3 for recall in found) > 8

    with closing(system.open(services)) as memory:
        for (case, question), recall in zip(questions.questions(), found, strict=True):
            ids = [passage.item for passage in questions.visible(case, question)]
            alone = [replace(questions.history(case)[old], id=new, user=None) for new, old in enumerate(ids)]
            memory.reset()
            memory.ingest(alone)
            [expected] = ask(system, services, memory, alone, question.text)
            passages = tuple(replace(one, item=ids[one.item]) for one in expected.recall.passages)
            assert (recall.passages, recall.tokens) == (passages, expected.recall.tokens)


@pytest.mark.parametrize("kind", ["bm25", "hybrid"])
def test_each_item_is_split_counted_and_embedded_once(kind, questions, services, model_server, monkeypatch):
    split, counted = [], []
    words, count = keywords.content_words, context.count_tokens
    monkeypatch.setattr(keywords, "content_words", lambda text: split.append(text) or words(text))
    monkeypatch.setattr(context, "count_tokens", lambda text: counted.append(text) or count(text))
    recalls(system_of(kind, model_server), questions, services)

    first = questions.history(None)[0].text
    assert sum(first in text for text in split) == 1
    assert sum(text.endswith(f"{first}\n") for text in counted) <= 3  # by the system, and twice by the harness
    assert services.calls.vectors <= 2 * 120 + 24
