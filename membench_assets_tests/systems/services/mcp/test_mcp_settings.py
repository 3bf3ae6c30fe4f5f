import re
import subprocess
import sys

import pytest
from pydantic import ValidationError

from membench_assets.systems import create_system

URL = "http://127.0.0.1:8765/mcp"
INGEST = {"tool": "add", "arguments": {"text": "{line}"}}
RECALL = {"tool": "search", "arguments": {"query": "{question}"}}
CONFIG = {"command": "notes", "ingest": INGEST, "recall": RECALL}


def adding(**arguments):
    return {"ingest": INGEST | {"arguments": arguments}}


def searching(**arguments):
    return {"recall": RECALL | {"arguments": arguments}}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"command": []}, "either `command`"),
        ({"url": URL}, "either `command`"),
        ({"command": [], "url": URL}, 'each needs "{namespace}"'),
        ({"command": [], "url": URL, "requires": ["notes"]}, "`requires` goes with `command`"),
        ({"command": [], "url": "http://me:secret@127.0.0.1/{namespace}"}, "cannot hold a password"),
        ({"api_key_env": "KEY"}, "goes with `url`"),
        ({"env": {"URL": "{gateway_url}"}}, "unknown placeholder `gateway_url`"),
        (adding(text="{txet}"), "did you mean `text`"),
        (adding(text="{text.__class__}"), "unknown placeholder"),
        (adding(text="{text:>999999999}"), "only `!s`"),
        (adding(text="{text"), "lone brace"),
        (adding(text={"text": None}), "in quotes"),
        (adding(text="{speaker}"), "none of the history"),
        (searching(query="words"), "does not send the question"),
        (searching(query="{question}", limit="{k}"), "set recall.k"),
        (searching(query="{question}", user="{namespace}"), "ingest.arguments needs it too"),
        ({"recall": RECALL | {"id": "id"}}, "ids to look up"),
        ({"recall": RECALL | {"split": "\n", "text": "text"}}, "for plain text"),
        (searching(query="{question}", user="{user}"), "each item needs it too"),
        ({"delete": {"tool": "drop", "arguments": {"id": "{id}"}}}, "must name the item"),
        ({"delete": {"tool": "drop", "arguments": {"id": "{stored_id}"}}}, "unknown placeholder `stored_id`"),
        (
            {"delete": {"tool": "drop"}, "ingest": INGEST | {"per": "session", "arguments": {"a": "{text}"}}},
            "per: item",
        ),
    ],
)
def test_a_config_that_cannot_work_is_refused(settings, message):
    with pytest.raises(ValidationError, match=re.escape(message)):
        create_system("mcp", CONFIG | settings)


def test_reading_a_config_does_not_import_the_sdk():
    code = f"import sys, membench_assets.systems as s; s.create_system('mcp', {CONFIG}); sys.exit('mcp' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
