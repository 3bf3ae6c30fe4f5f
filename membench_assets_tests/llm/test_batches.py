import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import chain

import pytest

from membench_assets.errors import MembenchError, RunStopped
from membench_assets.llm import Cap, interrupt, resume, usage_of
from membench_assets.llm.providers import provider_class
from membench_assets_tests.llm.asking import (
    ANTHROPIC,
    OPENAI,
    ask,
    ask_in_another_process,
    in_turn,
    numbered,
    statuses,
    until,
)
from membench_assets_tests.servers import Response


def sizes(server):
    return [len(batch.results) for batch in server.batches]


def interrupted(workspace, model, requests):
    try:
        with pytest.raises(RunStopped, match="Interrupted"):
            ask(workspace, model, requests)
    finally:
        resume()


def test_results_are_joined_by_id_at_half_price_and_only_failures_are_sent_again(workspace, vendor):
    script = {"a": "A", "b": vendor.error(500, "Oops"), "c": "C", "d": vendor.error(400, "prompt is too long")}
    with vendor.server(script.get) as server:
        model = vendor.model(server, batch=True)
        replies = ask(workspace, model, "abcda")
        assert statuses(replies) == ["ok", "failed", "ok", "over_window", "ok"]
        assert [(reply.text, reply.reused) for reply in replies[::2]] == [("A", False), ("C", False), ("A", True)]
        script["b"] = "B"
        assert [reply.text for reply in ask(workspace, model, "abc")] == ["A", "B", "C"]
        assert sizes(server) == [4, 1]
        [direct] = ask(workspace, vendor.model(server), "a", overwrite=True)
    assert replies[0].cost == pytest.approx(direct.cost / 2)


@pytest.mark.parametrize("when", ["submitting", "waiting"])
def test_a_stopped_run_finds_its_batch_again(workspace, vendor, when, capsys):
    stopped = threading.Event()

    def interrupt_before_replying():
        interrupt()
        stopped.wait()

    def interrupt_later():
        until(lambda: "submitted" in capsys.readouterr().err)
        interrupt()

    with vendor.server(str.upper) as server:
        model = vendor.model(server, batch=True)
        ask(workspace, model, "xyz")  # an earlier batch of the same size must not be taken for it
        capsys.readouterr()
        server.batches_end = False
        if when == "submitting":
            server.on_batch = interrupt_before_replying
        else:
            threading.Thread(target=interrupt_later).start()
        interrupted(workspace, model, "abc")
        stopped.set()
        server.batches_end = True
        assert [reply.text for reply in ask(workspace, model, "ab")] == ["A", "B"]
        assert [reply.text for reply in ask(workspace, model, "abc")] == ["A", "B", "C"]
    assert sizes(server) == [3, 3]


def test_a_kill_before_the_reply_to_a_submission_causes_no_second_one(workspace):
    with OPENAI.server() as server:
        model = OPENAI.model(server, batch=True)
        process = ask_in_another_process(workspace, model, 3)
        server.on_batch = lambda: process.kill() or Response(0)
        assert process.wait() != 0
        assert statuses(ask(workspace, model, numbered(3))) == ["ok"] * 3
    assert sizes(server) == [3]


def test_a_lost_reply_to_a_submission_causes_no_second_one(workspace, vendor):
    with vendor.server() as server:
        server.on_batch = lambda: Response(0)
        assert statuses(ask(workspace, vendor.model(server, batch=True), "ab")) == ["ok", "ok"]
    assert sizes(server) == [2]


def test_a_submission_that_never_arrived_is_made_by_the_next_run(workspace):
    with ANTHROPIC.server() as server:
        model = ANTHROPIC.model(server, batch=True, retries=0)
        server.on_batch = lambda: server.batches.clear() or Response(503)
        with pytest.raises(MembenchError, match="could not submit"):
            ask(workspace, model, "ab")
        server.on_batch = lambda: None
        assert statuses(ask(workspace, model, "ab")) == ["ok", "ok"]


def test_a_batch_that_the_provider_no_longer_has_fails_its_calls_and_frees_them(workspace):
    with OPENAI.server() as server:
        model = OPENAI.model(server, batch=True)
        server.on_batch = server.batches.clear
        assert "no longer kept" in ask(workspace, model, "a")[0].error
        server.on_batch = lambda: None
        assert statuses(ask(workspace, model, "a")) == ["ok"]


def test_two_steps_share_a_batch(workspace):
    with OPENAI.server(latency=0.05) as server, ThreadPoolExecutor(2) as steps:
        replies = list(chain(*steps.map(lambda _: ask(workspace, OPENAI.model(server, batch=True), "abc"), range(2))))
    assert (sizes(server), usage_of("all", replies).calls, set(statuses(replies))) == ([3], 3, {"ok"})


def test_batches_keep_to_the_providers_size_and_to_the_cap(workspace, monkeypatch):
    with OPENAI.server() as server:
        model = OPENAI.model(server, batch=True)
        monkeypatch.setattr(provider_class(model), "BATCH_CALLS", 3)
        replies = ask(workspace, model, numbered(8), cap=Cap("run", max_calls=5))
    assert statuses(replies) == ["ok"] * 5 + ["not_asked"] * 3
    assert sorted(sizes(server)) == [2, 3]


def test_a_batch_rejected_for_its_temperature_is_sent_again_without(workspace):
    rejected = ANTHROPIC.error(400, "`temperature` is deprecated for this model.")
    with ANTHROPIC.server(in_turn(rejected, rejected, "fine")) as server:
        replies = ask(workspace, ANTHROPIC.model(server, batch=True), "ab", cap=Cap("run", max_calls=2))
    assert {(reply.status, reply.temperature) for reply in replies} == {("ok", "unsupported")}
    assert ["temperature" in sent for sent in server.requests] == [True, True, False, False]


def test_a_server_with_no_batch_api_is_an_error_not_a_full_price_run(workspace):
    with OPENAI.server() as server, pytest.raises(MembenchError, match="no batch API"):
        ask(workspace, OPENAI.model(server, batch=True, base_url=server.origin + "/other"), "a")
    assert not server.requests
