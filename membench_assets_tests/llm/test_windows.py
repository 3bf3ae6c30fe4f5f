import pytest

from membench_assets.llm import window
from membench_assets_tests.llm.asking import OPENAI, ask, request, statuses
from membench_assets_tests.servers import OpenAIServer, Scripted


def of_tokens(count):
    return request(" word" * count)


def test_a_prompt_past_the_window_is_invalid_not_wrong_and_costs_no_call(workspace):
    with OpenAIServer() as server:
        model = OPENAI.model(server, max_context=8192)
        replies = ask(workspace, model, [of_tokens(9000), of_tokens(7000)])
    assert statuses(replies) == ["over_window", "ok"]
    assert len(server.requests) == 1
    assert window(model, max_tokens=192).limit == 8000


@pytest.mark.parametrize(
    ("sent", "read", "settings", "status"),
    [
        pytest.param(9000, 8192, {}, "truncated", id="cut to the window"),
        pytest.param(4200, 2050, {}, "truncated", id="cut to half of it, as Ollama does"),
        pytest.param(7800, 8191, {"max_context": 8192}, "truncated", id="a denser tokenizer filled the window"),
        pytest.param(9000, 7500, {}, "ok", id="a thriftier tokenizer"),
        pytest.param(9000, 12000, {}, "ok", id="a denser one with room"),
        pytest.param(8190, 8192, {}, "ok", id="a power of two by chance"),
        pytest.param(9000, 0, {}, "ok", id="no count"),
        pytest.param(9000, 900, {"proxy": True}, "ok", id="compressed"),
        pytest.param(9000, 900, {"proxy": True, "max_context": 2048}, "ok", id="compressed to fit"),
    ],
)
def test_a_servers_count_shows_silent_truncation(workspace, sent, read, settings, status):
    with OpenAIServer(Scripted("a miss", input_tokens=read)) as server:
        [reply] = ask(workspace, OPENAI.model(server, **settings), [of_tokens(sent)])
    assert (reply.status, reply.input_tokens, reply.raw) == (status, read, "a miss")


def test_a_truncated_reply_is_not_reused_once_the_window_is_wider(workspace):
    with OpenAIServer(Scripted("a miss", input_tokens=2048)) as server:
        assert "OLLAMA_CONTEXT_LENGTH" in ask(workspace, OPENAI.model(server), [of_tokens(5000)])[0].error
        server.reply = "found"
        assert ask(workspace, OPENAI.model(server), [of_tokens(5000)])[0].text == "found"
