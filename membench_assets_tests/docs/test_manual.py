"""The manual stays short and current, and its examples name what exists."""

import re
import sys

import click
import pytest

from docs.generators import PAGES
from membench_assets.cli import main
from membench_assets.cli.groups import GROUPS
from membench_assets.grading import SCORERS
from membench_assets_tests.elsewhere import membench
from membench_assets_tests.manual import DOCS, blocks, fenced
from membench_assets_tests.projects import ROOT
from membench_assets_tests.servers import OpenAIServer

WRITTEN = [ROOT / "README.md", *(path for path in sorted(DOCS.rglob("*.md")) if path.name != "commands.md")]


@pytest.fixture(scope="module")
def commands():
    context = click.Context(main)
    return {name: main.get_command(context, name) for name in main.list_commands(context)}


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_a_generated_page_is_current(path):
    assert path.read_text(encoding="utf-8") == PAGES[path](), "Run `make docs`."


def test_it_has_at_most_30000_words():
    assert sum(len(path.read_text(encoding="utf-8").split()) for path in WRITTEN) <= 30_000


def test_help_lists_every_command_once_and_whole_with_the_daily_ones_first(commands):
    printed = membench("--help").stdout.partition("\nEvery day:\n")[2]
    listed = re.findall(r"^  ([a-z-]+)  ", printed, re.M)
    assert listed[:3] == ["run", "plan", "show"] and "..." not in printed
    assert sorted(listed) == sorted(name for names in GROUPS.values() for name in names) == sorted(commands)


def test_every_flag_says_what_it_does(commands):
    options = [
        (name, one) for name, command in commands.items() for one in command.params if isinstance(one, click.Option)
    ]
    assert [(name, one.opts) for name, one in options if not (one.help or "").partition("[default")[0]] == []


def test_every_command_and_flag_that_a_page_names_exists(commands):
    named = set()
    for path in (*WRITTEN, *ROOT.glob("examples/*/README.md")):
        text = path.read_text(encoding="utf-8").replace("\\\n", "")
        lines = [*re.findall(r"`([^`\n]+)`", text), *"".join(fenced(text, "sh")).splitlines()]
        for line in lines:
            for name, rest in re.findall(r"(?:^ *|&& )membench ([a-z-]+)([^&#]*)", line):
                named |= {(name, flag) for flag in ("", *re.findall(r" (--?[a-z][a-z-]*)", rest))}
    known = {(name, flag) for name, one in commands.items() for option in one.params for flag in option.opts}
    assert ("gate", "--junit") in named
    assert named - known - {(name, "") for name in commands} == set()


def test_the_scorer_of_the_architecture_page_grades_once_it_is_registered(project, monkeypatch):
    module = type(sys)("membench_assets.grading.scorers.brevity")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    exec(*blocks("architecture", "python"), vars(module))
    monkeypatch.setitem(SCORERS._entries, "brevity", "brevity:Brevity")
    project.config["benchmarks"]["sample"] |= {"first": 2, "scorers": {"brevity": {"words": 5}}}
    project.config["systems"] = {"none": {}}
    with OpenAIServer(lambda prompt: "word " * (5 if "bakery" in prompt else 6)) as server:
        project.config["readers"] = {"r": {"model": "openai:m", "base_url": server.url}}
        project.cli("run")
    assert [row["metrics"]["brief"] for row in project.rows("sample/all/none/r/metrics/grades.jsonl")] == [1, 0]
