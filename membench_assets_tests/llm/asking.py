"""What the tests of model calls share."""

import subprocess
import sys
import time
from dataclasses import dataclass

from membench_assets.llm import Message, ModelClient, ModelSettings, Request
from membench_assets_tests.servers import AnthropicServer, GoogleServer, OpenAIServer, Response


@dataclass
class Vendor:
    provider: str
    server: type
    name: str  # of a model whose price is listed
    key_variable: str
    cut_off: str
    refused: str

    def model(self, server, **settings):
        return ModelSettings(**{"model": f"{self.provider}:{self.name}", "base_url": server.url} | settings)

    def error(self, status, message, headers=None, **fields):
        kind = {400: "invalid_request_error", 429: "rate_limit_error"}.get(status, "api_error")
        code = {"code": status} if self.provider == "google" else {"type": kind}
        return Response(status, {"type": "error", "error": {"message": message} | code | fields}, headers or {})


OPENAI = Vendor("openai", OpenAIServer, "gpt-4o-mini", "OPENAI_API_KEY", "length", "content_filter")
ANTHROPIC = Vendor("anthropic", AnthropicServer, "claude-haiku-4-5", "ANTHROPIC_API_KEY", "max_tokens", "refusal")
GOOGLE = Vendor("google", GoogleServer, "gemini-2.5-flash", "GOOGLE_API_KEY", "MAX_TOKENS", "SAFETY")
VENDORS = {vendor.provider: vendor for vendor in (OPENAI, ANTHROPIC, GOOGLE)}


def request(text, **options):
    return Request((Message("user", text),), **options)


def numbered(count, **options):
    return [request(f"question {number}", **options) for number in range(count)]


def ask(workspace, model, requests, **options):
    """As one step would: with a `ModelClient` of its own, which shares only the database."""
    with ModelClient(workspace, **options) as calls:
        return list(calls.ask(model, [request(each) if isinstance(each, str) else each for each in requests]))


def in_turn(*replies):
    """A server's script: these replies, and then the last one for ever."""
    left = list(replies)
    return lambda prompt: left.pop(0) if len(left) > 1 else left[0]


def statuses(replies):
    return [reply.status for reply in replies]


def ask_in_another_process(workspace, model, count):
    script = (
        "import pathlib, sys\n"
        "from membench_assets.config import Workspace\n"
        "from membench_assets.llm import ModelSettings, limits\n"
        "from membench_assets_tests.llm.asking import ask, numbered\n"
        "limits.LEASE_SECONDS = 1\n"
        "model = ModelSettings.model_validate_json(sys.argv[2])\n"
        "ask(Workspace(pathlib.Path(sys.argv[1])), model, numbered(int(sys.argv[3])))"
    )
    return subprocess.Popen([sys.executable, "-c", script, workspace.root, model.model_dump_json(), str(count)])


def until(condition, seconds=120, pause=0.01):
    """The first true value of `condition`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(pause)
    return value
