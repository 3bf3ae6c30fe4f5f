"""The call cache on PostgreSQL. Each step has a project folder of its own, as on separate machines."""

import time
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from urllib.parse import urlsplit

import pytest

from membench_assets.config import Workspace
from membench_assets.errors import MembenchError
from membench_assets.llm import Cap, ModelClient, usage_of
from membench_assets.llm.database import Database
from membench_assets_tests.llm.asking import OPENAI, ask, numbered, statuses
from membench_assets_tests.servers import OpenAIServer

pytestmark = pytest.mark.cluster


@pytest.fixture
def on_three_machines(postgres, tmp_path, monkeypatch):
    monkeypatch.setenv("MEMBENCH_CACHE_URL", postgres)

    def run(model, requests, **options):
        with ThreadPoolExecutor(3) as machines:
            steps = machines.map(lambda name: ask(Workspace(tmp_path / name), model, requests, **options), "abc")
            return list(chain(*steps))

    return run


@pytest.mark.parametrize("batch", [False, True])
def test_replies_limits_and_caps_are_shared(on_three_machines, tmp_path, batch):
    with OpenAIServer("100% sure? \x00", latency=0.02) as server:
        model = OPENAI.model(server, concurrency=2, requests_per_minute=60_000, batch=batch)
        cap = Cap(tmp_path.name, max_calls=6, max_cost=1)
        assert usage_of("all", on_three_machines(model, numbered(9), cap=cap)).calls == len(server.requests) == 6
        with ModelClient(Workspace(tmp_path)) as calls:
            assert calls.estimate(model, numbered(9)).cached == 6
        replies = on_three_machines(model, numbered(9))
        assert (set(statuses(replies)), {reply.text for reply in replies}) == ({"ok"}, {"100% sure? \x00"})
        assert len(server.requests) == 9
        on_three_machines(model, numbered(2), overwrite="a run")
    assert len(server.requests) == 11
    assert server.most_at_once <= 2
    assert not list(tmp_path.rglob("calls.sqlite"))


def test_the_clock_is_the_databases(postgres, tmp_path, monkeypatch):
    monkeypatch.setenv("MEMBENCH_CACHE_URL", postgres)
    true_time = time.time()
    monkeypatch.setattr(time, "time", lambda: true_time + 3600)
    database = Database(tmp_path)
    assert database.now() == pytest.approx(true_time, abs=60)
    database.close()


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:canary@127.0.0.1:{port}/db",
        "postgresql://me:p@canary@127.0.0.1:{port}/db",
        "postgresql://me:canary/x@127.0.0.1:{port}/db",
        "postgresql://me:canary%zz@127.0.0.1:{port}/db",
        "mysql://me:canary@127.0.0.1:{port}/db",
    ],
)
def test_a_wrong_url_is_an_error_without_the_password(postgres, tmp_path, monkeypatch, url):
    with OpenAIServer() as server, pytest.raises(MembenchError, match="MEMBENCH_CACHE_URL") as raised:
        monkeypatch.setenv("MEMBENCH_CACHE_URL", url.format(port=urlsplit(postgres).port))
        ask(Workspace(tmp_path), OPENAI.model(server), ["q"])
    assert "canary" not in str(raised.value)
    assert not server.requests
