"""A project with a class of the user's, its held-out scores, git, and commands that are killed."""

import json
import multiprocessing
import os
import subprocess
from copy import deepcopy
from pathlib import Path

from membench_assets.assets.audit import audit
from membench_assets.assets.gather import gather
from membench_assets.engine.state import States
from membench_assets.reporting.tables.leaderboard import leaderboards
from membench_assets.store.files import file_hash
from membench_assets_tests.hygiene.building import build
from membench_assets_tests.projects import Project

BOXES = [
    {"id": f"box-{n}", "context": f"Box {n} is {colour}.", "question": f"What colour is box {n}?", "answer": colour}
    for n, colour in enumerate(["red", "green", "blue", "red", "green", "red", "red", "blue", "red", "green"])
]
GUESSING = """
import os
from {library} import COLOUR

class Guessing:
    def process(self, example):
        return {{"response": os.environ.get("COLOUR") or COLOUR}}
"""


def with_boxes(project, *names):
    """Each named system answers with one colour: its library's, or else `COLOUR` in the environment."""
    write_boxes(project, BOXES)
    project.config = {"benchmarks": {"boxes": {"format": "jsonl", "path": "boxes.jsonl", "tuning": 0.2}}, "systems": {}}
    for name in names:
        (project.root / f"{name}.py").write_text(GUESSING.format(library=f"{name}_library"))
        set_colour(project, name, "red")
        project.config["systems"][name] = {"kind": f"{name}:Guessing", "returns": "answer"}
    return project


def write_boxes(project, rows):
    (project.root / "boxes.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


def set_colour(project, name, colour):
    (project.root / f"{name}_library.py").write_text(f"COLOUR = {colour!r}\n")


def held_out(project):
    """The main figure of each line of the held-out table."""
    splits = [one for one in gather(project.graph(), States()).splits if one.split == "heldout"]
    return [row for row in leaderboards(splits) if row.main and row.group == "overall"]


def scores(project):
    return {row.label: row.value for row in held_out(project)}


def looks(project):
    (count,) = {row.looks for row in held_out(project)}
    return count


def violations(project):
    return [one.text for check in audit(project.graph()).checks for one in check.findings if one.violation]


def git(project, *arguments):
    command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org", *map(str, arguments)]
    done = subprocess.run(command, cwd=project.root, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def commit(project):
    project.save()
    if not (project.root / ".git").exists():
        (project.root / ".gitignore").write_text(".env\ndata/\n__pycache__/\n")
        git(project, "init", "-qb", "main")
    git(project, "add", "-A")
    git(project, "commit", "-qm", "work", "--allow-empty")
    return project


def clone(project, folder):
    git(commit(project), "clone", "-q", ".", folder)
    copy = Project(folder)
    copy.config = deepcopy(project.config)
    return copy


def pull(project, other):
    commit(other)
    git(commit(project), "pull", "-q", "--no-rebase", "--no-edit", other.root, "main")


def killed(project, command, renames):
    """Run `lock`, `run` or `overwrite` in a process that dies in place of a rename. Returns whether it got that far."""
    project.save()
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__, "membench_assets.workflows.locking", "openai"])
    process = context.Process(target=_die, args=(project.root, command, renames, os.environ.get("COLOUR", "")))
    process.start()
    process.join()
    assert process.exitcode in (0, 9)
    return process.exitcode == 9


def _die(root, command, renames, colour):
    rename, left = Path.replace, iter(range(renames))
    project = Project(root)
    project.config, os.environ["COLOUR"] = None, colour
    Path.replace = lambda *paths: os._exit(9) if next(left, None) is None else rename(*paths)
    if command == "lock":
        project.cli("lock", "--force")
    else:
        build(project, overwrite=command == "overwrite")


def rewrite(bundle, name, change):
    """Change a file as someone would who also mends its hash."""
    (bundle / name).write_text(change((bundle / name).read_text()))
    index = json.loads((bundle / "bundle.json").read_text())
    index["files"][name] = file_hash(bundle / name)
    (bundle / "bundle.json").write_text(json.dumps(index))


def raise_scores(text):
    return text.replace('"score":0.0', '"score":1.0').replace('"f1":0.0', '"f1":1.0')
