"""The examples of the Python API and the one-line commands, run as they are written."""

import re
import shlex

import click
import pytest

from membench_assets.cli import main
from membench_assets_tests.elsewhere import cells, empty_folder, from_context, membench
from membench_assets_tests.manual import fenced, page
from membench_assets_tests.servers import OpenAIServer, Scripted


@pytest.fixture(scope="module")
def blocks(tmp_path_factory, mirror):
    """A page's code, with these servers in place of the addresses written there. The pages share one cache."""
    with (
        empty_folder(tmp_path_factory.mktemp("docs")) as folder,
        OpenAIServer(from_context) as server,
        OpenAIServer(Scripted("unknown", input_tokens=100)) as proxy,
    ):
        (folder / ".env").write_text(f"OPENAI_API_BASE={server.url}\n")

        def read(name, language):
            text = page(f"guides/{name}").replace("http://127.0.0.1:7878", proxy.origin)
            text = text.replace("http://127.0.0.1:8080", server.origin).replace("\\\n", "")
            return fenced(text, language)

        yield read


def run_python(codes):
    names = {"__name__": "__main__"}
    for code in codes:
        exec(code, names)
    return names


def run_shell(codes):
    lines = (line.partition("membench ") for code in codes for line in code.splitlines())
    return [membench(line, **dict(pair.split("=") for pair in before.split())).stdout for before, _, line in lines]


def test_python(blocks):
    names = run_python(blocks("python", "python"))
    savings = {row[:2]: row[2] for row in names["savings"].select("system", "metric", "value").rows()}
    assert savings["plain", "compression_ratio"] == 0 and savings["mine", "compression_ratio"] > 0.8
    assert names["own"].summary.filter(metric="lowest_f1")["value"].to_list() == [1, 1]
    assert names["own"].rows["brief"].to_list() == [1] * 2
    assert names["recalled"].rows["context_tokens"].max() <= 1000
    assert 0 < names["missed"].height < names["recalled"].rows.height / 2 == 37
    for column in (*names["own"].rows.columns[:14], *names["own"].leaderboard.columns):
        assert f"`{column}`" in page("guides/python")


def test_one_line_commands(blocks):
    bench, memory, locomo, compared = run_shell(blocks("migrating", "sh"))
    assert cells(bench, "plain")[1][1] == "0.0" and float(cells(bench, "mine")[1][1].split()[0]) > 80
    assert "n=13" in memory and cells(memory, "naive") and cells(memory, "bm25")
    assert cells(locomo, "overall")[0][1::2] == ["13", "13"]
    assert "mine" in compared and "plain" in compared


@pytest.mark.parametrize("line", sorted(set(re.findall(r"`membench ([^`]+)`", page("guides/migrating")))))
def test_each_command_in_the_tables_parses(here, line):
    (here / "FILE").touch()
    name, *arguments = shlex.split(line)
    with click.Context(main) as parent:
        command = main.get_command(parent, name)
        assert command, f"there is no `membench {name}`"
        command.make_context(name, arguments, parent)
