"""A loader of the user's own, and the example of docs/guides/own-benchmark.md."""

import json
import shutil
import sys

import pytest
import yaml

from membench_assets.adhoc.project import open_project
from membench_assets.assets.datasets import Dataset
from membench_assets.assets.project import Project
from membench_assets.benchmarks import create_benchmark
from membench_assets.config import Workspace
from membench_assets.engine.planning import open_planning
from membench_assets.engine.state import States
from membench_assets.errors import MembenchError
from membench_assets.systems.worker.evolved_file import MARK
from membench_assets_tests.benchmarks.loading import load
from membench_assets_tests.hygiene import kit
from membench_assets_tests.hygiene.building import build, next_round
from membench_assets_tests.manual import page
from membench_assets_tests.projects import ROOT
from membench_assets_tests.systems.kit import ModelServer

EXAMPLE = ROOT / "examples" / "own-benchmark"
ROWS = (
    "import json\n\ndef rows(path):\n    for line in path.read_text().splitlines():\n        yield json.loads(line)\n"
)


@pytest.fixture
def model_server():
    with ModelServer() as server:
        yield server


def loaded(folder, source, name="rows", **settings):
    (folder / "mine.py").write_text(source)
    return load(folder, format=f"mine:{name}", **settings)


def why(project):
    return States()[next(iter(project.graph().datasets.values()))].outdated


def test_the_example_runs_and_the_page_shows_it(project, model_server):
    shutil.copytree(EXAMPLE, project.root, dirs_exist_ok=True)
    shown = page("guides/own-benchmark")
    assert (EXAMPLE / "my_scorer.py").read_text() in shown
    assert all((EXAMPLE / name).read_text().count("\n") < 30 for name in ("my_loader.py", "my_scorer.py"))
    project.config = yaml.safe_load((EXAMPLE / "membench.yaml").read_text())
    assert (EXAMPLE / "membench.yaml").read_text().partition("\n\n")[0] in shown
    project.config["readers"] = {"small": {"model": "openai:scripted", "base_url": model_server.url}}
    model_server.reply = lambda prompt: "About 240.2" if "refunded?" in prompt else "None"
    build(project)

    grades = project.rows("tickets/all/bm25/small/metrics/grades.jsonl")
    assert [(one["score"], one["metrics"]["gave_number"]) for one in grades] == [(0, 0)] * 3 + [(1, 1)]
    assert {one["question_type"] for one in grades} == {"billing-and-repairs"} and "f1" in grades[0]["metrics"]
    assert [one["evidence"] for one in project.rows("tickets/dataset/gold.jsonl")] == [[1], [2], [1], [2]]

    # Other code that yields the same cases.
    asked, loader = len(model_server.requests), project.root / "my_loader.py"
    loader.write_text(loader.read_text().replace("block", "ticket"))
    assert why(project) == "changed: code.source.my_loader"
    made = (project.results / "tickets/all/bm25/small/answers.manifest.json").read_bytes()
    build(project)
    assert not why(project) and len(model_server.requests) == asked
    assert (project.results / "tickets/all/bm25/small/answers.manifest.json").read_bytes() == made


def test_it_gives_the_cases_that_a_file_of_its_rows_does(tmp_path):
    history = [{"id": "a", "text": "Zoë moved.", "date": "2024-01-02T00:00:00"}, {"id": "b", "text": "To Oslo."}]
    asked = [{"question": "Where?", "answer": ["Norway", "Oslo"], "evidence": ["b"]}]
    rows = [{"ID": 7, "history": history, "questions": asked}, {"context": "x", "question": "y", "answer": None}]
    timed = [{"text": "x", "user": "a"}, {"text": "y", "user": "b"}, {"forget": 0}]
    rows.append({"history": timed, "question": "z", "answer": "x", "after": 0})
    (tmp_path / "rows.json").write_text(json.dumps(rows))
    source = f"""
import datetime, fractions, math
async def rows(seed, path):
    first, second, third = {rows!r}
    first["history"][0]["date"] = datetime.datetime(2024, 1, 2)
    first["questions"][0]["answer"] = {{"Oslo", "Norway"}}
    yield {{**first, "ID": fractions.Fraction(seed)}}
    yield {{**second, "answer": math.nan}}
    yield third
"""
    assert loaded(tmp_path, source, path=".", seed=7) == load(tmp_path, format="json", path="rows.json")


@pytest.mark.parametrize(
    ("body", "settings", "message"),
    [
        ("yield ROW\n    1 / 0", {}, r"mine:rows failed: ZeroDivisionError: division by zero \(mine.py:5\)"),
        ("sys.exit(0)\n    yield ROW", {}, r"SystemExit: 0 \(mine.py:4\)"),
        ("yield ROW\n    os.abort()", {}, r'(?s)CrashError.*mine.py", line 5'),
        ("time.sleep(60)\n    yield ROW", {"timeout": 0.2}, r'(?s)limit of 0.2 seconds.*mine.py", line 4'),
        ("yield ROW\n    yield ROW", {}, "mine.py:5: row 2: the case id `1` is already used at mine.py:4: row 1"),
        ("yield {'query': 1}", {}, "mine.py:4: row 1: there is no `question` or `questions` among query"),
        ("yield {'question': object()}", {}, r"JSON cannot hold: <object.*mine.py:4"),
        ("return [ROW, 3]", {}, "mine.py:3: row 2: expected a dict"),
        ("return ROW", {}, "mine.py:3: expected it to yield rows"),
        ("return []", {}, "mine:rows gave no rows"),
        ("yield ROW", {"sise": 2}, r"rows\(size=1, first=1\) does not fit .* 'sise'"),
        ("yield ROW", {"first": 2}, "membench reads the key `first` itself"),
        ("yield ROW", {"name": "row"}, "unknown class or function `row`; did you mean `rows`"),
        ("yield ROW\nclass Mine: ...", {"name": "Mine"}, "Mine needs the method `load`"),
        ("yield ROW", {"path": "gone.txt"}, "no file or folder .*gone.txt"),
    ],
)
def test_a_mistake_is_named_with_its_place(tmp_path, body, settings, message):
    source = (
        f"import os, sys, time\nROW = dict(id=1, context='c', question='q')\ndef rows(size=1, first=1):\n    {body}\n"
    )
    with pytest.raises(MembenchError, match=message):
        loaded(tmp_path, source, **settings)


def test_names_of_loaders_and_of_standard_sets(project):
    assert type(create_benchmark("x", {"dataset": "mmlu:anatomy"})).__name__ == "StandardSet"
    assert create_benchmark("x", {"dataset": "code/mine.py:Rows"}).format == "code.mine:Rows"
    project.config["benchmarks"] = {"x": {"dataset": "mmlv:anatomy"}}
    with pytest.raises(MembenchError, match=r"membench.yaml:2: .*did you mean `mmlu`.*no mmlv.py"):
        project.graph()
    (project.root / "mmlv.py").write_text(f"{MARK}\n")
    with pytest.raises(MembenchError, match="came from `membench evolve`"):
        project.graph()
    assert Project(Workspace(project.root), benchmarks_only=True).loaders == {}


def test_what_outdates_the_dataset_and_a_failure_keeps_it(project):
    files = {
        "mine.py": "import importlib, helper\ndef rows(path):\n    importlib.import_module('la' + 'te')\n"
        "    return [dict(context=helper.TEXT, question=one.read_text()) for one in path.iterdir()]\n",
        "helper.py": "TEXT = 'c'\n",
        "late.py": "X = 1\n",
        "notes.txt": "x",
        "folder/one.txt": "q",
    }
    (project.root / "folder").mkdir()
    for name, text in files.items():
        (project.root / name).write_text(text)
    project.config["benchmarks"] = {"x": {"format": "mine:rows", "path": "folder", "watch": "notes.txt"}}
    build(project)
    for name, added, reason in [
        ("mine.py", "# a comment\n", None),
        ("helper.py", "Y = 2\n", "changed: code.source.helper"),
        ("late.py", "Y = 2\n", "changed: code.imported.file late.py"),
        ("notes.txt", "y", "changed: code.watch.notes.txt"),
        ("folder/one.txt", "?", "changed: folder/one.txt"),
    ]:
        (project.root / name).write_text(files[name] + added)
        assert why(project) == reason
        (project.root / name).write_text(files[name])
        assert why(project) is None

    stored = {path: path.read_bytes() for path in (project.results / "x/dataset").iterdir()}
    editing = "def rows():\n    yield dict(context='new', question='q')\n    open(__file__, 'a').write('X = 1')\n"
    (project.root / "mine.py").write_text(editing)
    with pytest.raises(MembenchError, match=r"mine:rows changed during this run \(source.mine\)"):
        build(project)
    assert {path: path.read_bytes() for path in (project.results / "x/dataset").iterdir()} == stored


def test_a_round_closes_only_when_its_data_differs(project, capfd, tmp_path, monkeypatch):
    kit.with_boxes(project, "red").config["benchmarks"]["boxes"]["format"] = "mine:rows"
    (project.root / "mine.py").write_text(ROWS)
    next_round(project)
    first = kit.scores(project)
    (project.root / "mine.py").write_text(ROWS.replace("yield", "print(line); yield"))
    build(project)
    assert "is closed" not in project.cli("plan").output and "What colour" not in "".join(capfd.readouterr())
    assert "What colour" in (project.results / "boxes/dataset/cases.prints.log").read_text()

    (project.root / "mine.py").write_text(ROWS.replace("(line)", "(line.replace('red', 'pink'))"))
    build(project)
    assert "held-out questions, gold or histories have changed" in project.cli("plan").output
    assert first.popitem()[1] == 0.5 and "50.0" in project.cli("leaderboard").stdout


def test_a_one_line_command_counts_a_look_and_runs_no_loader_of_the_project_around_it(project, tmp_path, capfd):
    kit.with_boxes(project, "red").config["benchmarks"]["boxes"]["format"] = "mine:rows"
    ran = tmp_path / "ran"
    (project.root / "mine.py").write_text(f"open({str(ran)!r}, 'w').close()\n{ROWS}")
    project.save()

    def told():
        config = {"benchmarks": {"same": {"format": "jsonl", "path": str(project.root / "boxes.jsonl")}}}
        with open_project(tmp_path / "generated", config, datasets_only=True):
            return capfd.readouterr().err

    assert "may hold out these questions as `boxes`" in told() and not ran.exists()
    build(project)
    ran.unlink()
    assert "counts this run as a look" in told()
    around = Dataset(Project(Workspace(project.root), benchmarks_only=True), "boxes")
    with open_planning(around.workspace, States()) as planning:
        assert len(planning.read(around).cases) == 10 and not ran.exists()


def test_the_python_api_finds_both_in_the_current_folder(tmp_path, monkeypatch):
    from membench_assets.api import evaluate

    class Last:
        def process(self, example):
            return {"response": example["context"].splitlines()[-1]}

    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True)
    (tmp_path / "membench.yaml").unlink()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    dataset = {"format": "my_loader:Tickets", "path": "tickets.txt"}
    result = evaluate([Last()], dataset, ["my_scorer:SameNumber"])
    assert result.rows["same_number"].to_list() == [0, 1, 0, 1]
