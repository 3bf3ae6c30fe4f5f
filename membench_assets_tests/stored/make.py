"""Archives a small project as this release stores it: `python -m membench_assets_tests.stored.make NAME`.

`format-N` is a project with a lock and a ledger. `features-N` has every kind of asset, a bundle, a cache of the Python
API, and the source of each system that `evolve` can start from. `rounds-N` has prices, a class with libraries, a closed
round, an open one that was overwritten, and one that has not run.

Add an archive whenever a stored format changes. Never replace one: every later release must open them all.
"""

import json
import shutil
import sys
import tarfile
import tempfile
from contextlib import chdir
from pathlib import Path

from membench_assets_tests.faults import reply
from membench_assets_tests.projects import SAMPLE, Project
from membench_assets_tests.servers import OpenAIServer
from membench_assets_tests.servers.embedders import OpenAIEmbedder
from membench_assets_tests.stored.kit import STARTS, api_rows, recalls_of_starts, start_settings
from membench_assets_tests.tuning.evolve.kit import boxes, iteration_of, pipeline
from membench_assets_tests.tuning.optimize import lockers

# The report embeds a chart library, and like the database it is only a view of the rest. So are the PNG charts.
LEFT_OUT = {".env", ".guards", "__pycache__", "dagster", "report.html", "membench.duckdb"}

SYSTEM_CODE = """\
class Newest:
    def reset(self):
        self.items = []

    def ingest(self, items):
        self.items = items

    def query(self, question, budget):
        return self.items[::-1]
"""

ADAPTER_CODE = """\
import pathlib, sys
HERE = pathlib.Path(__file__).parent
sys.path.append(str(HERE / "added"))
import ranker, skipper

class Adapter:
    def __init__(self, model): ...
    def reset(self): ...
    def save(self, folder): ...

    def ingest(self, items):
        (HERE / "paid").touch()
        self.items = items

    def load(self, folder, items):
        self.items = items

    def query(self, question, budget):
        (HERE / "paid").touch()
        return self.items[:: ORDER * ranker.STEP * skipper.STEP]
"""

JUDGES = ("strict", "lenient")
NEEDLES = {
    "haystack": {"path": "haystack"},
    "lengths": [200, 400],
    "depths": [0, 1],
    "pairs": [{"id": "key", "question": "Where is the key?", "needle": "The key is in the urn.", "answer": "urn"}],
}


def portable(member):
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    path = Path(member.name)
    return None if LEFT_OUT.intersection(path.parts) or path.suffix == ".png" else member


def plain(root):
    with OpenAIServer(reply) as server, OpenAIEmbedder() as embedder:
        project = Project(root)
        (project.root / "newest.py").write_text(SYSTEM_CODE)
        model = {"model": "openai:scripted", "base_url": server.url}
        ingest = {"embedder": {"model": "openai:scripted", "base_url": embedder.url}}
        project.config = {
            "benchmarks": {"sample": {**SAMPLE, "tuning": 0.4, "first": 5}},
            "systems": {
                "hybrid": {"ingest": ingest, "recall": {"budget_tokens": 100}},
                "own": {"kind": "newest:Newest", "recall": {"k": 2}},
            },
            "readers": {"reader": model},
            "judges": {"judge": model},
        }
        for command in ("run", "lock", "run"):
            project.cli(command)


def any_model(prompt):
    """The proposer, the readers and the judges of `features`."""
    if iteration := iteration_of(prompt):
        return pipeline("found" if iteration == 1 else "[]", "from membench_assets.types import Item")
    if lockers.is_proposal(prompt) or "What opens locker" in prompt or "Write one word: yes or no" in prompt:
        return lockers.model(prompt)
    return reply(prompt)


def features(root):
    project = boxes(root)
    benchmarks = project.config["benchmarks"] | {"needles": NEEDLES}
    benchmarks["boxes"]["tuning"] = (root / "tuning.txt").rename(root / "cities.txt").name
    (root / "haystack").mkdir()
    for name in ("mill", "pier"):
        lines = (f"On day {day} the {name} took in {day * 7 % 31} sacks of grain." for day in range(40))
        (root / "haystack" / f"{name}.txt").write_text(" ".join(lines))
    answers = (f"q{number},code{number - number % 2}x,{number % 2 == 0}\n" for number in range(20))
    (root / "theirs.csv").write_text("id,reply,verdict\n" + "".join(answers))

    with OpenAIServer(any_model) as server, chdir(root):
        lockers.set_up(project, server)
        config, model = project.config, {"model": "openai:scripted", "base_url": server.url}
        config["benchmarks"] |= benchmarks
        config["systems"] = {
            "full": {"benchmarks": ["lockers", "needles"]},
            "bm25": {"benchmarks": ["boxes"], "recall": {"k": 1}},
        }
        config["readers"]["small"]["systems"] = ["full"]
        config["judges"] = {name: {**model, "model": f"openai:{name}", "benchmarks": ["lockers"]} for name in JUDGES}
        columns = {"id": "id", "answer": "reply", "grade": "verdict"}
        config["imports"] = {"theirs": {"benchmark": "lockers", "path": "theirs.csv", "columns": columns}}
        config["regrade"] = {"sample": 2}
        config["tune"] = {"bm25": {"k": [1, 2]}}

        # The cap stops each search before its last iteration.
        search = ("evolve", "--dataset", "boxes", "--objective", "evidence", "--model", "proposer")
        search += ("--relay", server.origin, "--iterations", 2, "--max-calls", 1)
        project.cli(*search, "--pipeline-path", "weak.py", exit_code=1)
        project.cli(*search, "--start", "bm25", "--output-dir", "evolve/built-in", exit_code=1)
        shutil.copy(root / "evolve/boxes/best_pipeline.py", root / "best.py")
        config["systems"]["best"] = {"kind": "evolved", "path": "best.py", "benchmarks": ["boxes"]}

        project.cli("optimize", "small", "--benchmark", "lockers", "--optimizer", "labeled")
        (prompt,) = (root / "prompts").iterdir()
        tuned = {"prompt": f"prompts/{prompt.name}", "benchmarks": ["lockers"]}
        config["readers"]["tuned"] = config["readers"]["small"] | tuned
        for command in ("run", "lock", "run", "regrade", "run", "export"):
            project.cli(command)

        expected = {
            "leaderboard": json.loads(project.cli("leaderboard", "--format", "json").stdout),
            "api": {"model": model, "rows": api_rows(model, "api-cache")},
            "starts": save_starts(root),
        }
    (root / "expected.json").write_text(json.dumps(expected))


def save_starts(root):
    """Keep the text that a search from each built-in kind begins with, and return what those texts recall."""
    (root / "starts").mkdir()
    with tempfile.TemporaryDirectory() as scratch, start_settings() as settings:
        project = boxes(Path(scratch, "searches"))
        project.config["systems"] = settings
        project.config["evolve"] = {"model": settings["entity"]["ingest"]["model"], "iterations": 0, "eval_n": 5}
        for kind in STARTS:
            project.cli("evolve", "--start", kind, "--output-dir", project.root / kind)
            shutil.copy(project.root / kind / "best_pipeline.py", root / "starts" / f"{kind}.py")
        return recalls_of_starts(Project(Path(scratch, "runs")), root)


def rounds(root):
    project = Project(root)
    for name in ("on_path/ranker.py", "added/skipper.py"):
        (root / name).parent.mkdir()
        (root / name).write_text("STEP = 1\n")
    sys.path.append(str(root / "on_path"))
    with OpenAIServer(reply) as server, chdir(root):
        model = {"model": "openai:scripted", "base_url": server.url, "price": {"input": 1, "output": 2}}
        project.config = {
            "benchmarks": {"sample": {**SAMPLE, "tuning": 0.4, "first": 5}},
            "systems": {"own": {"kind": "adapter:Adapter", "ingest": {"model": model}, "recall": {"k": 3}}},
            "readers": {"reader": model},
            "judges": {"judge": model},
        }
        for order in ("1", "-1"):
            (root / "adapter.py").write_text(ADAPTER_CODE.replace("ORDER", order))
            for command in ("run", "lock", "run"):
                project.cli(command)
        project.cli("run", "--overwrite")
        project.config["systems"]["waiting"] = {"kind": "none"}
        for command in ("run", "regrade", "export", "lock"):
            project.cli(command)
        (root / "expected.json").write_text(project.cli("leaderboard", "--format", "json").stdout)


def make(archive):
    with tempfile.TemporaryDirectory() as folder:
        {"format": plain, "features": features, "rounds": rounds}[archive.name.partition("-")[0]](Path(folder))
        with tarfile.open(archive, "x:xz") as tar:
            tar.add(folder, ".", filter=portable)


if __name__ == "__main__":
    make(Path(__file__).with_name(f"{sys.argv[1]}.tar.xz"))
