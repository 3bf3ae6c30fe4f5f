"""Steps with a `ModelClient` each share nothing but the database, as processes do."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from membench_assets.errors import MembenchError
from membench_assets.llm import Cap, Estimate, ModelClient, estimate_blind, usage_of
from membench_assets_tests.llm.asking import OPENAI, ask, in_turn, numbered, request, statuses
from membench_assets_tests.servers import OpenAIServer, Response, Scripted

DOLLAR_A_REPLY_TOKEN = {"input": 0, "output": 1e6}


def in_two_steps(workspace, model, count, max_tokens=None, **options):
    def step(trial):
        return ask(workspace, model, numbered(count, trial=trial, max_tokens=max_tokens), **options)

    with ThreadPoolExecutor(2) as steps:
        return [reply for replies in steps.map(step, range(2)) for reply in replies]


def test_concurrency_is_reached_and_holds_across_steps(workspace):
    three = threading.Barrier(3, timeout=60)
    with OpenAIServer(lambda prompt: str(three.wait()), latency=0.05) as server:
        assert set(statuses(in_two_steps(workspace, OPENAI.model(server, concurrency=3), 6))) == {"ok"}
    assert server.most_at_once == 3


def test_requests_a_minute_hold_across_steps(workspace):
    started = time.time()
    with OpenAIServer() as server:
        in_two_steps(workspace, OPENAI.model(server, requests_per_minute=600), 4)
    assert server.requests[-1].time - started >= 7 * 0.1 - 0.05


def test_a_prompt_above_the_tokens_a_minute_is_sent_and_delays_only_its_own_endpoint(workspace):
    with OpenAIServer() as limited, OpenAIServer() as other, ModelClient(workspace) as calls:
        model = OPENAI.model(limited, tokens_per_minute=6000)
        assert calls.ask_one(model, request("word " * 12000)).status == "ok"
        assert calls.ask_one(OPENAI.model(other, tokens_per_minute=6000), request("q")).status == "ok"
        assert 110 < calls._database.clock(f"tokens {model.endpoint}") - limited.requests[0].time < 121


def test_tokens_a_minute_pace_the_calls(workspace):
    started = time.time()
    with OpenAIServer() as server:
        ask(workspace, OPENAI.model(server, tokens_per_minute=600_000), numbered(4, max_tokens=2000))
    assert server.requests[-1].time - started >= 3 * 0.2 - 0.05


def test_a_cap_on_calls_is_shared_spares_the_cache_and_resumes(workspace):
    with OpenAIServer(in_turn(Response(500), "ok")) as server:
        model = OPENAI.model(server)
        replies = in_two_steps(workspace, model, 4, cap=Cap("first", max_calls=5))
        assert sorted(statuses(replies)) == ["not_asked"] * 3 + ["ok"] * 5
        assert (usage_of("all", replies).calls, usage_of("all", replies).reused) == (5, 0)
        assert statuses(in_two_steps(workspace, model, 4, cap=Cap("none", max_calls=0))).count("ok") == 5
        assert set(statuses(in_two_steps(workspace, model, 4, cap=Cap("next", max_calls=5)))) == {"ok"}
    assert len(server.requests) == 8 + 1  # a retry is the same call


def test_a_cap_on_cost_is_never_passed_and_is_used_up(workspace):
    with OpenAIServer("one", latency=0.02) as server:
        model = OPENAI.model(server, price=DOLLAR_A_REPLY_TOKEN)
        replies = in_two_steps(workspace, model, 10, max_tokens=3, cap=Cap("run", max_cost=10))
    # A call may cost 3 and does cost 1, so they go on until less than 3 is left.
    assert usage_of("all", replies).cost == len(server.requests) == 8


def test_an_unknown_price_is_unknown_and_cannot_be_capped(workspace):
    with OpenAIServer() as server, ModelClient(workspace) as calls:
        model = OPENAI.model(server, model="openai:my-own")
        assert (calls.estimate(model, numbered(2)) + Estimate()).cost is None
        with pytest.raises(MembenchError, match="price of openai:my-own is not known"):
            ask(workspace, model, ["q"], cap=Cap("run", max_cost=1))
        assert not server.requests
        assert usage_of("q", ask(workspace, model, ["q"], cap=Cap("run", 1, 1))).cost is None
        priced = OPENAI.model(server, model="openai:my-own", price=DOLLAR_A_REPLY_TOKEN)
        assert [(reply.reused, reply.cost) for reply in ask(workspace, priced, ["q"])] == [(True, 1)]


def test_the_price_is_that_of_the_model_that_answered(workspace):
    with OpenAIServer(Scripted("x", input_tokens=10**6, model="gpt-4o-mini-2024-07-18")) as server:
        [reply] = ask(workspace, OPENAI.model(server, model="openai:my-alias"), ["q"])
    assert reply.cost == pytest.approx(0.15, rel=1e-4)


def test_an_estimate_counts_what_would_be_sent_and_writes_nothing(workspace):
    requests = [
        *numbered(3, max_tokens=10),
        request("question 0", max_tokens=10),
        request("word " * 200, max_tokens=10),
    ]
    with OpenAIServer() as server, ModelClient(workspace) as calls:
        model = OPENAI.model(server, max_context=100)
        estimate = calls.estimate(model, requests)
        assert not server.requests
        assert not workspace.cache.exists()
        usage = usage_of("all", calls.ask(model, requests))
        assert (
            (estimate.calls, estimate.cached, estimate.output_tokens) == (usage.calls, usage.reused, 30) == (3, 1, 30)
        )
        assert calls.estimate(model, requests) == Estimate(cached=4)


def test_an_estimate_learns_another_vendors_tokenizer_from_its_first_replies(workspace):
    requests = [request(f"{number}" + " word" * 500) for number in range(5)]
    with OpenAIServer(Scripted("x", input_tokens=700)) as server, ModelClient(workspace) as calls:
        model = OPENAI.model(server)
        assert calls.estimate(model, requests).input_tokens == 5 * 508
        calls.ask_one(model, requests[0])
        assert calls.estimate(model, requests).input_tokens == 4 * 700


def test_a_blind_estimate_prices_each_call_and_halves_for_a_batch(vendor):
    with vendor.server() as server:
        one, many = (estimate_blind(vendor.model(server), calls, 1000 * calls, 10) for calls in (1, 5000))
        batched = estimate_blind(vendor.model(server, batch=True), 1, 1000, 10)
    assert one.input_tokens >= 1000 + 7  # with the chat format
    assert many.cost == pytest.approx(5000 * one.cost)
    assert batched.cost == pytest.approx(one.cost / 2)
