"""One small paid call to each provider that has a key: `make test-live`."""

import json
import os
import shutil
from pathlib import Path

import pytest

from membench_assets.config import Workspace
from membench_assets.llm import ModelSettings
from membench_assets.llm.credentials import read_key
from membench_assets_tests.llm.asking import ask, request

# Models are retired often. MEMBENCH_LIVE_OPENAI and the like name others.
MODELS = {
    "openai": "gpt-5.6-luna",
    "anthropic": "claude-haiku-5-5",
    "google": "gemini-flash-latest",
    "claude-cli": "haiku",
}


@pytest.mark.live
@pytest.mark.parametrize("provider", MODELS)
def test_a_real_service_answers_in_json_and_reports_its_usage(workspace, provider):
    Workspace(Path.cwd()).load_env()
    variable = f"MEMBENCH_LIVE_{provider.upper().replace('-', '_')}"
    model = ModelSettings(model=f"{provider}:{os.environ.get(variable) or MODELS[provider]}")
    if provider == "claude-cli" and not shutil.which("claude"):
        pytest.skip("`claude` is not on the PATH")
    if model.service.key_variables and not read_key(*model.service.key_variables):
        pytest.skip(f"{model.service.key_variables[0]} is not set")
    question = request('What is 17 + 25? Reply in JSON, as {"sum": NUMBER}.', json=True, max_tokens=64)
    [reply] = ask(workspace, model, [question])
    assert reply.status == "ok", reply.error
    assert json.loads(reply.text) == {"sum": 42}
    assert reply.model
    assert reply.input_tokens > 10
    assert reply.output_tokens > 0
