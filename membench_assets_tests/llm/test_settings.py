import base64
import logging
import traceback

import pytest

from membench_assets.errors import MembenchError, RunStopped
from membench_assets.llm import ModelSettings, credentials
from membench_assets.llm.providers import provider_class
from membench_assets_tests.llm.asking import OPENAI, ask
from membench_assets_tests.servers import OpenAIServer

KEY = "sk-canary-0123456789"


def test_an_endpoint_from_the_environment_enters_the_recipe_and_a_lock_keeps_its_own(monkeypatch):
    locked = ModelSettings(model="OpenAI: m").recipe()
    assert locked == {"model": "openai:m", "base_url": "https://api.openai.com/v1"}
    monkeypatch.setenv("OPENAI_API_BASE", " http://LocalHost:8080/v1/ ")
    assert ModelSettings(model="openai:m", concurrency=2).recipe()["base_url"] == "http://localhost:8080/v1"
    assert ModelSettings(**locked).recipe() == locked
    assert ModelSettings(model="local:m").endpoint == "local"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model": "gpt-4o"}, "PROVIDER:NAME"),
        ({"model": "antropic:m"}, "did you mean `anthropic`"),
        ({"model": "openai:m", "base_url": "localhost:8080"}, "must be a URL"),
        ({"model": "openai:m", "base_url": f"http://me:{KEY}/x@host/v1"}, "must be a URL"),
        ({"model": "openai:m", "api_key_env": KEY}, "name of a variable"),
        ({"model": "local:m", "batch": True}, "does not apply"),
        ({"model": "openai:m", "max_context": 10, "max_tokens": 10}, "no room"),
    ],
)
def test_wrong_settings_are_named_without_repeating_a_secret(settings, message):
    with pytest.raises(ValueError, match=message) as raised:
        ModelSettings(**settings)
    assert KEY[-8:] not in str(raised.value)


def test_a_vendor_needs_its_key_before_anything_is_sent(vendor, monkeypatch):
    model = ModelSettings(model=f"{vendor.provider}:m")
    with pytest.raises(RunStopped, match=f"Set {vendor.key_variable}"):
        provider_class(model)(model)
    monkeypatch.setenv(vendor.key_variable, f"“{KEY}”")
    with pytest.raises(RunStopped, match="curly quote"):
        provider_class(model)(model)


def test_secrets_reach_the_server_and_nothing_else_even_when_it_repeats_them(workspace, vendor, monkeypatch, caplog):
    caplog.set_level(logging.INFO)
    monkeypatch.setenv(vendor.key_variable, KEY + "\n")

    def reply(prompt):
        said = f"{server.requests[-1].headers} {server.requests[-1].path} canary-password"
        return said if prompt == "200" else vendor.error(int(prompt), said)

    with vendor.server(reply) as server:
        url = server.url.replace("//", "//me:canary-password@") + "?api-version=1&code=canary-in-a-query"
        model = vendor.model(server, base_url=url, retries=0)
        replies = ask(workspace, model, ["200", "400", "500"])
        with pytest.raises(RunStopped) as raised:
            ask(workspace, model, ["401"])
        ask(workspace, vendor.model(server), ["200"])
    basic = base64.b64encode(b"me:canary-password").decode()
    assert basic in server.requests[0].headers["Authorization"]
    assert "code=canary-in-a-query" in server.requests[0].path
    assert KEY in str(server.requests[-1].headers)
    assert model.endpoint == f"{server.url}?api-version=1"
    stored = [file.read_bytes() for file in workspace.cache.iterdir()]
    seen = repr([model, model.recipe(), replies, stored, caplog.text, traceback.format_exception(raised.value)])
    assert "[secret]" in seen
    assert "canary" not in seen
    assert basic not in seen


def test_a_lock_finds_its_credentials_in_the_environment_again(workspace, monkeypatch):
    with OpenAIServer() as server:
        monkeypatch.setenv("OPENAI_API_BASE", server.url + "?key=canary-in-a-query")
        locked = ModelSettings(model="openai:m").recipe()
        credentials._private_urls.clear()  # as in a new process
        ask(workspace, ModelSettings(**locked), ["q"])
    assert locked["base_url"] == server.url
    assert server.requests[0].path.endswith("?key=canary-in-a-query")


def test_each_endpoint_can_have_its_own_key(workspace, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "the-other-key")
    with OpenAIServer() as server:
        model = OPENAI.model(server, api_key_env="MY_KEY")
        with pytest.raises(MembenchError, match="Set MY_KEY"):
            ask(workspace, model, ["q"])
        monkeypatch.setenv("MY_KEY", KEY)
        ask(workspace, model, ["q"])
    assert server.requests[0].headers["Authorization"] == f"Bearer {KEY}"
