"""For commands and functions that need no project: an empty folder, no keys, and servers that know some facts."""

import json
import os
import re
import shlex
from contextlib import chdir, contextmanager

import pytest
from click.testing import CliRunner

from membench_assets.cli import main
from membench_assets.llm.services import SERVICES
from membench_assets_tests.projects import ROOT
from membench_assets_tests.servers import OpenAIServer

SAMPLE = ROOT / "data" / "sample.json"
FACTS = [
    {"id": "bees", "context": "Ada keeps bees.\nThe hives are in Leeds.", "question": "Hives?", "answer": "Leeds"},
    {"id": "boat", "context": "Bo rows at dawn.\nHis boat is green.", "question": "Boat?", "answer": "green"},
    {"id": "cake", "context": "Cy bakes.\nThe cake is lemon.", "question": "Cake?", "answer": "lemon"},
    {"id": "drum", "context": "The drum is steel.\nDi plays daily.", "question": "Drum?", "answer": "steel"},
]


def from_context(prompt):
    """Right exactly when the prompt holds the answer."""
    return next((row["answer"] for row in FACTS if row["answer"] in prompt), "unknown")


@contextmanager
def empty_folder(folder):
    environment = dict(os.environ)
    for service in SERVICES.values():
        for name in (*service.key_variables, *service.url_variables, "MEMBENCH_PROJECT", "MEMBENCH_ENV"):
            os.environ.pop(name, None)
    try:
        with chdir(folder):
            yield folder
    finally:  # a command loads `.env`
        os.environ.clear()
        os.environ.update(environment)


@pytest.fixture
def here(tmp_path):
    with empty_folder(tmp_path):
        (tmp_path / "facts.jsonl").write_text("".join(json.dumps(row) + "\n" for row in FACTS))
        yield tmp_path


@pytest.fixture
def server():
    with OpenAIServer(from_context) as started:
        yield started


def membench(line, exit_code=0, **environment):
    result = CliRunner().invoke(main, shlex.split(line), env=environment, catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result


def figures(result, **terms):
    """The overall rows of a JSON leaderboard that have these terms, by metric."""
    rows = (row for row in json.loads(result.stdout) if (terms | {"question_type": "overall"}).items() <= row.items())
    return {row["metric"]: row for row in rows}


def cells(table, first):
    """The cells of each printed line that starts with `first`."""
    return [re.split(r"\s{2,}", line)[1:] for line in table.splitlines() if line.startswith(f"{first}  ")]
