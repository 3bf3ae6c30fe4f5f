import json
import re

import pytest

from membench_assets.adhoc.niah import DEFAULT_MODELS
from membench_assets.llm import ModelSettings
from membench_assets.llm.prices import cost_of, has_estimated_price
from membench_assets.llm.providers.base import Completion
from membench_assets.llm.retirements import RETIREMENTS
from membench_assets.types import Status
from membench_assets_tests.llm.asking import OPENAI, ask
from membench_assets_tests.projects import ROOT
from membench_assets_tests.servers import OpenAIServer, Response

_NAMED = re.compile(r"(?<![\w/.-])(?:gpt-\d|text-embedding-\d|claude-[a-z]+-\d|gemini-(?:\d|embedding))[\w.-]*(?<!\.)")


def named_models():
    pages = [ROOT / "README.md", ROOT / "membench.yaml", *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/*/*.yaml")]
    names = {name for page in pages for name in _NAMED.findall(page.read_text())}
    providers = {"gpt": "openai", "text": "openai", "claude": "anthropic", "gemini": "google"}
    return {f"{providers[name.partition('-')[0]]}:{name}" for name in names}


def test_every_model_that_we_name_or_suggest_has_a_price():
    suggested = {f"{one.provider}:{one.successor}" for one in RETIREMENTS.values()}
    defaults = {model for model in DEFAULT_MODELS.values() if not model.startswith("local:")}
    models = named_models() | suggested | defaults
    assert "anthropic:claude-opus-5-5" in named_models()
    call = Completion(Status.OK, input_tokens=1000, output_tokens=0)
    assert [model for model in models if not cost_of(ModelSettings(model=model), call)] == []


def details(thinking):
    return {"completion_tokens_details": {"reasoning_tokens": thinking}}


@pytest.mark.parametrize(
    ("usage", "billed"),
    [
        pytest.param({"completion_tokens": 9, "total_tokens": 135, **details(94)}, 103, id="xAI"),
        pytest.param({"completion_tokens": 90, "total_tokens": 132, **details(10)}, 100, id="xAI, brief thinking"),
        pytest.param({"completion_tokens": 9, **details(94)}, 103, id="xAI with no total"),
        pytest.param({"completion_tokens": 9, "total_tokens": 41, **details(94)}, 103, id="a gateway's own total"),
        pytest.param({"completion_tokens": 9, "total_tokens": 135}, 103, id="thinking only in the total"),
        pytest.param({"completion_tokens": 103, "total_tokens": 135, **details(94)}, 103, id="OpenAI"),
        pytest.param({"completion_tokens": 94, "total_tokens": 126, **details(94)}, 94, id="OpenAI, all thinking"),
        pytest.param(
            {"completion_tokens": 9, "total_tokens": 61, "prompt_tokens_details": {"cached_tokens": 20}},
            9,
            id="cached tokens in the total",
        ),
    ],
)
def test_thinking_is_billed_once_however_it_is_reported(workspace, usage, billed):
    choice = {"message": {"content": "Basil"}, "finish_reason": "stop"}
    with OpenAIServer(Response(200, {"choices": [choice], "usage": {"prompt_tokens": 32, **usage}})) as server:
        [reply] = ask(workspace, OPENAI.model(server, price={"input": 0, "output": 1e6}), "a")
    assert (reply.output_tokens, reply.cost) == (billed, billed)


@pytest.mark.parametrize(
    ("settings", "estimated"),
    [
        ({}, False),
        ({"base_url": "http://127.0.0.1:1/v1"}, True),
        ({"base_url": "http://127.0.0.1:1/v1", "price": {"input": 1, "output": 1}}, False),
        ({"base_url": "http://127.0.0.1:1/v1", "model": "openai:my-model"}, False),
        ({"base_url": "http://127.0.0.1:1", "model": "anthropic:claude-opus-5-5"}, True),
        ({"base_url": "https://api.x.ai/v1", "model": "openai:grok-4"}, False),
        ({"base_url": "https://mine.openai.azure.com/openai/v1", "model": "openai:gpt-3.5-turbo-0125"}, True),
        ({"model": "claude-cli:claude-opus-5-5"}, False),
    ],
)
def test_only_a_vendors_price_on_another_host_is_an_estimate(settings, estimated):
    assert has_estimated_price(ModelSettings(**{"model": "openai:gpt-6-luna"} | settings)) is estimated


def test_an_estimated_price_is_marked_until_the_hosts_own_is_set(project):
    with OpenAIServer() as server:
        reader = {"model": "openai:gpt-6-luna", "base_url": server.url}
        project.config |= {"systems": {"none": {}, "full": {}}, "readers": {"r": reader}}
        planned = project.cli("plan").stdout
        assert "up to ~$" in planned and "is an estimate" in planned
        table = project.cli("run").stdout
    assert "~$" in table and "is an estimate" in table
    assert "That is an estimate" in project.cli("compare", "full/r", "none/r").stdout

    def marked():
        rows = json.loads(project.cli("leaderboard", "--format", "json").stdout)
        return {row["metric"] for row in rows if row["estimated_price"]}

    assert {"cost"} <= marked() <= {"cost", "cost_per_pass"}
    reader["price"] = {"input": 1, "output": 2}
    assert marked() == set()
