"""Against a stand-in executable, whose results have the shapes that Claude Code 2.1 prints."""

import json
import os
import sys

import pytest

from membench_assets.errors import MembenchError, RunStopped
from membench_assets.llm import Message, ModelSettings, Request
from membench_assets_tests.llm.asking import ask

MODEL = ModelSettings(model="claude-cli:haiku", retries=0)

STAND_IN = """#!{python} -S
import json, os, sys, time
here = os.path.dirname(__file__)
system = open(sys.argv[sys.argv.index("--system-prompt-file") + 1]).read()
seen = dict(flags=sys.argv[1:], system=system, prompt=sys.stdin.read(), env=dict(os.environ), files=os.listdir())
with open(here + "/seen.json", "w") as file:
    json.dump(seen | dict(pid=os.getpid()), file)
time.sleep(60 * (seen["prompt"] == "hang"))
print(open(here + "/output").read())
"""

RESULT = {
    "type": "result",
    "subtype": "success",
    "is_error": False,
    "num_turns": 1,
    "stop_reason": "end_turn",
    "result": "Paris",
    "total_cost_usd": 0.25,
    "usage": {"input_tokens": 5, "cache_read_input_tokens": 300, "cache_creation_input_tokens": 20, "output_tokens": 2},
    "modelUsage": {"a-helper": {"costUSD": 0.05}, "claude-haiku-5-5": {"costUSD": 0.2}},
}


class Claude:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        (folder / "claude").write_text(STAND_IN.format(python=sys.executable))
        (folder / "claude").chmod(0o755)
        self.prints()

    def prints(self, text=None, **fields):
        (self.folder / "output").write_text(text or json.dumps(RESULT | fields))

    @property
    def seen(self):
        return json.loads((self.folder / "seen.json").read_text())


@pytest.fixture
def claude(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    return Claude(tmp_path / "bin")


def test_it_runs_as_a_plain_model_on_the_login(workspace, claude, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "for-the-api")
    text = "--help $(id) @/etc/hostname " + "x" * 200_000
    [reply] = ask(workspace, MODEL, [Request((Message("system", "Be brief."), Message("user", text)))])
    assert (reply.text, reply.model, reply.cost, reply.temperature) == (
        "Paris",
        "claude-haiku-5-5",
        0.25,
        "unsupported",
    )
    assert (reply.input_tokens, reply.cached_tokens) == (325, 300)
    seen = claude.seen
    assert (seen["system"], seen["prompt"], seen["files"]) == ("Be brief.", text, ["system.txt"])
    assert {"-p", "--safe-mode", "--strict-mcp-config", "--no-session-persistence"} <= set(seen["flags"])
    assert seen["flags"][seen["flags"].index("--tools") + 1] == ""
    assert seen["env"]["CLAUDE_CODE_DISABLE_ATTACHMENTS"] == "1"
    assert "ANTHROPIC_API_KEY" not in seen["env"]


def test_a_prompt_is_never_a_slash_command_and_a_dialogue_is_one_message(workspace, claude):
    ask(workspace, MODEL, ["/clear"])
    assert claude.seen["prompt"] == "\u2060/clear"
    ask(workspace, MODEL, [Request((Message("user", "one"), Message("assistant", "two"), Message("user", "three")))])
    assert "<assistant>\ntwo\n</assistant>\n\n<user>\nthree" in claude.seen["prompt"]


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"is_error": True, "api_error_status": 400, "result": "Prompt is too long"}, "over_window"),
        ({"is_error": True, "api_error_status": 529, "result": "API Error: Overloaded"}, "failed"),
        ({"is_error": True, "stop_reason": "refusal", "result": "API Error: it can't help"}, "refused"),
        ({"is_error": True, "result": "API Error: the response exceeded the 9 output token maximum."}, "cut_off"),
        ({"num_turns": 2, "result": ""}, "cut_off"),
        ({"text": "Segmentation fault"}, "failed"),
    ],
)
def test_an_error_is_never_an_answer(workspace, claude, fields, status):
    claude.prints(**fields)
    [reply] = ask(workspace, MODEL, ["q"])
    assert (reply.status, reply.text) == (status, "")


@pytest.mark.parametrize(
    ("said", "cause"), [("Not logged in · Please run /login", "login"), ("You've hit your session limit", "no quota")]
)
def test_no_login_or_no_allowance_stops_the_run(workspace, claude, said, cause):
    claude.prints(is_error=True, result=said)
    with pytest.raises(RunStopped, match=cause):
        ask(workspace, MODEL, ["q"])


def test_a_command_that_hangs_is_ended(workspace, claude):
    [reply] = ask(workspace, MODEL.model_copy(update={"timeout": 2}), ["hang"])
    assert "timed out" in reply.error
    with pytest.raises(ProcessLookupError):
        os.kill(claude.seen["pid"], 0)


def test_a_missing_or_old_command_is_named(workspace, claude):
    claude.prints("error: unknown option '--safe-mode'")
    with pytest.raises(MembenchError, match="too old"):
        ask(workspace, MODEL, ["q"])
    (claude.folder / "claude").unlink()
    with pytest.raises(MembenchError, match="not on the PATH"):
        ask(workspace, MODEL, ["q"])
