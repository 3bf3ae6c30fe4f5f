"""No command shows held-out text without a look. A new command, flag or choice is tried with no change here."""

import json
import os
import shutil
from copy import deepcopy

import click
import pytest
from click.testing import CliRunner

from membench_assets.cli import main
from membench_assets.errors import MembenchError
from membench_assets.hygiene.events import Look
from membench_assets.hygiene.ledger import Ledger
from membench_assets.stages.exports import WRITERS
from membench_assets.workflows.refresh import refresh, run_here, silent
from membench_assets_tests.hygiene.building import build
from membench_assets_tests.projects import ROOT, SAMPLE, Project
from membench_assets_tests.servers import OpenAIServer

CANARY = "zq7canary"  # in every held-out turn, question and gold, and so in each answer and exception
HELD = json.loads((ROOT / "data/sample.json").read_text())[1]["sample_id"] + "-0"
QUOTING = """
class Quoting:
    def reset(self): ...
    def ingest(self, items): ...

    def query(self, question, budget):
        if "canary" in question:
            raise KeyError(question)
        return []
"""
# What a command needs to do its work. Each of its flags and choices is then tried with the first line.
LINES = {
    "badge": ["words"],
    "board": ["published"],
    "bench": ["--proxy URL --dataset sample.json -n 30"],
    "calibrate": ["--sample 5 --wrong theirs.jsonl", "--sample 5"],
    "chats": ["sample.json"],
    "check-system": ["words"],
    "clean": ["--dry-run"],
    "compare": ["words none"],
    "draft": ["sample.json --model m --relay URL"],
    "evolve": ["--start words --model m --relay URL --iterations 0 --eval-n 5 --allow-unsandboxed --allow-few-cases"],
    "export": ["out", *(f"out --format {name}" for name in WRITERS)],
    "extract": ["sample"],
    "gate": ["published"],
    "import": ["theirs.jsonl"],
    "init": ["new"],
    "locomo": ["--model openai:m --data-file sample.json --limit 30"],
    "memory": ["--system bm25 --dataset sample.json"],
    "niah": ["--report-only"],
    "optimize": ["--system words --optimizer labeled --train 2 --validation 2 --test 2"],
    "restore": ["published"],
    "show": ["--system words", "HELD --system words", "HELD --system own --heldout", "--system words --against none"],
    "verify": ["published"],
}
SERVERS = ("ui", "worker")  # they never end; what they show is in Dagster's records, which `run` is tested on
# Each of these counts its look before it reads a question, whatever its flags.
ONE_LINERS = ("bench", "locomo", "memory", "niah")
STORED = ("data/cache/", "data/results/sample/heldout/", "data/results/sample/dataset/", "out/results/")


def lines():
    context = click.Context(main)
    for name in sorted(set(main.list_commands(context)).difference(SERVERS)):
        first, *others = (f"{name} {line}" for line in LINES.get(name, [""]))
        yield from (first, *others)
        options = [] if name in ONE_LINERS else main.get_command(context, name).params
        flags = [option.opts[0] for option in options if getattr(option, "is_flag", False)]
        yield from (f"{first} {flag}" for flag in flags if flag not in first and name not in ("clean", "evolve"))
        for option in options:
            yield from (f"{first} {option.opts[0]} {choice}" for choice in getattr(option.type, "choices", ()))


@pytest.fixture(scope="module")
def server():
    def reply(prompt):
        return json.dumps({"label": "CORRECT", "reasoning": CANARY * (CANARY in prompt)})

    with OpenAIServer(reply) as server:
        yield server


@pytest.fixture(scope="module")
def marked(tmp_path_factory, server):
    project = Project(tmp_path_factory.mktemp("marked"))
    tuning, held = json.loads((project.root / "sample.json").read_text())[:2]
    turns = [turn for turns in held["conversation"].values() if isinstance(turns, list) for turn in turns]
    held["qa"] = held["qa"][:3]
    for row, field in [
        *((one, key) for one in held["qa"] for key in ("question", "answer")),
        *((t, "text") for t in turns),
    ]:
        row[field] = f"{row[field]} {CANARY}"
    (project.root / "sample.json").write_text(json.dumps([tuning, held]))
    (project.root / "ids.txt").write_text(tuning["sample_id"])
    (project.root / "quoting.py").write_text(QUOTING)
    (project.root / "theirs.jsonl").write_text(json.dumps({"question_id": f"{held['sample_id']}-0", "hypothesis": "x"}))
    model = {"model": "openai:m", "base_url": server.url}
    project.config = {
        "benchmarks": {"sample": SAMPLE | {"tuning": "ids.txt"}},
        "systems": {"words": {"kind": "bm25", "recall": {"k": 2}}, "none": {}, "own": {"kind": "quoting:Quoting"}},
        "readers": {"reader": model},
        "judges": {"judge": model},
    }
    build(project)
    project.cli("lock")
    build(project)
    project.cli("export", project.root / "published")
    return project


@pytest.fixture
def project(marked, tmp_path, monkeypatch, server):
    project = Project(tmp_path / "copy")
    shutil.copytree(marked.root, project.root, dirs_exist_ok=True)
    project.config = deepcopy(marked.config)
    monkeypatch.chdir(project.root)
    monkeypatch.setattr(os, "environ", os.environ | {"OPENAI_BASE_URL": server.url})
    return project


def looks(project):
    return [look for look in Ledger(project.graph().workspace).events(Look) if look.how != "run" or look.split == "all"]


def shows_text(project, line):
    """Whether the command prints held-out text, or writes it anywhere but among the stored results."""
    before = set(project.root.rglob("*"))
    result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
    assert result.exit_code != 2 or "--split" in line, f"give `{line}` its arguments in LINES: {result.output}"
    new = [path for path in set(project.root.rglob("*")) - before if path.is_file()]
    written = [path.read_bytes() for path in new if not path.relative_to(project.root).as_posix().startswith(STORED)]
    return any(CANARY.encode() in content for content in (result.output.encode(), *written))


@pytest.mark.parametrize("line", list(lines()))
def test_a_command_that_shows_held_out_text_counts_a_look(project, server, line):
    assert not shows_text(project, line.replace("URL", server.url).replace("HELD", HELD)) or looks(project)


@pytest.mark.parametrize(
    "line",
    ["run --heldout", "report --heldout", "export out --format easylocomo", f"show {HELD} --system own --heldout"],
)
def test_the_canary_is_seen_where_it_is_meant_to_be(project, line):
    assert (shows_text(project, line), len(looks(project))) == (True, 1)


@pytest.mark.parametrize(
    ("fault", "kind"),
    [
        ("raise KeyError(question)", "KeyError"),
        ("return [{'item': question}]", "InvalidRecall"),
    ],
)
def test_an_exception_is_named_by_its_kind_until_its_text_is_asked_for(project, fault, kind):
    (project.root / "quoting.py").write_text(QUOTING.replace("raise KeyError(question)", fault))
    project.cli("lock", "own", "--force")
    told = project.cli("run", exit_code=1).output
    assert (f"{kind}. Its text may quote held-out data" in told, CANARY in told, looks(project)) == (True, False, [])
    assert not any(CANARY.encode() in path.read_bytes() for path in (project.root / "data/dagster").rglob("*.db*"))


def test_what_a_class_prints_stays_out_of_the_log_even_in_process(project):
    (project.root / "quoting.py").write_text(QUOTING.replace("raise KeyError(question)", "print(question)"))
    project.config["systems"]["own"]["in_process"] = True
    project.cli("lock", "own", "--force")
    assert CANARY not in project.start("run").communicate()[0]
    assert CANARY in "".join(path.read_text() for path in project.results.glob("*/heldout/own/**/recalls.prints.log"))
    assert not any(CANARY.encode() in path.read_bytes() for path in (project.root / "data/dagster").rglob("*.db*"))


@pytest.mark.parametrize(
    "fault",
    [
        "raise SystemExit(question)",
        "raise __import__('membench_assets').MembenchError(question)",
        "raise __import__('asyncio').CancelledError(question)",
        "self.close = lambda: open('missing/' + question)",
    ],
)
def test_no_other_way_to_fail_quotes_a_question(project, fault):
    (project.root / "quoting.py").write_text(QUOTING.replace("raise KeyError(question)", fault))
    project.cli("lock", "own", "--force")
    graph = project.graph()
    try:
        (told,) = refresh(
            graph, run_here, targets=[next(one.recalls for one in graph.systems if one.round == 2)], log=silent
        )
    except MembenchError as error:
        told = str(error)
    assert ("Its text may quote held-out data" in told, CANARY in told) == (True, False)


def test_calibrating_on_answers_to_held_out_questions_is_a_look(project):
    project.cli("calibrate", "--sample", 2)
    assert looks(project) == []
    project.cli("calibrate", "--sample", 2, "--right", "theirs.jsonl")
    assert [(look.how, look.split) for look in looks(project)] == [("import", "heldout")]


@pytest.mark.parametrize("file", ["sample.json", "copy.json"])
def test_a_second_benchmark_that_tunes_on_held_out_cases_is_a_look_for_good(project, file):
    cases = json.loads((project.root / "sample.json").read_text())
    (project.root / "copy.json").write_text(json.dumps([case | {"sample_id": "renamed"} for case in cases[1:]]))
    project.config["benchmarks"]["again"] = SAMPLE | {"path": file, "tuning": 1}
    project.config["systems"] = {"new": {"kind": "bm25", "recall": {"k": 1}}}
    build(project)
    del project.config["benchmarks"]["again"]
    shown = " ".join(project.cli("leaderboard", "--split", "heldout").stdout.split())
    assert all(part in shown for part in ("seen by 4", "contaminated: 1 configuration", "shown to a person"))


def test_a_one_line_command_on_a_copy_of_the_data_is_a_look(project):
    shutil.copy("sample.json", "copy.json")
    project.cli("memory", "--system", "bm25", "--dataset", "copy.json")
    assert [look.how for look in looks(project)] == ["read"]
