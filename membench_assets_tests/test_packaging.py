"""An installed membench works with no checkout beside it."""

import ast
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
import yaml

from membench_assets_tests.projects import ROOT
from membench_assets_tests.servers import OpenAIServer

PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-index", "--no-deps", "--no-build-isolation"]


def run(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run([str(part) for part in command], cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as it is now, committed in a repository of its own."""
    folder = tmp_path_factory.mktemp("repository")
    for name in run("git", "ls-files", "-co", "--exclude-standard", "-z", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    run("git", "init", "-q", cwd=folder)
    run("git", "add", ".", cwd=folder)
    run("git", "-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "-qm", "test", cwd=folder)
    return folder


def new_venv(folder):
    """The dependencies are linked in from this environment, to save installing them twice. membench is not."""
    venv.create(folder, symlinks=True)
    [packages] = folder.glob("lib/python*/site-packages")
    for entry in Path(sysconfig.get_path("purelib")).iterdir():
        if "membench" not in entry.name and entry.name != "__pycache__":
            (packages / entry.name).symlink_to(entry)
    return folder / "bin"


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_starts_a_project_and_runs_it(repository, tmp_path, source):
    scripts = new_venv(tmp_path / "venv")
    requirement = f"git+{repository.as_uri()}"
    if source == "wheel":
        run(*PIP, "wheel", *OFFLINE, "--wheel-dir", tmp_path, repository, cwd=tmp_path)
        [requirement] = tmp_path.glob("*.whl")
    run(scripts / "python", *PIP[1:], "install", "--no-compile", *OFFLINE, requirement, cwd=tmp_path)
    assert run(scripts / "python", "-c", "import membench_assets as m; print(m.__file__)", cwd=tmp_path).startswith(
        str(tmp_path)
    )

    run(scripts / "membench", "init", "mine", cwd=tmp_path)
    path = tmp_path / "mine" / "membench.yaml"
    config = yaml.safe_load(path.read_text())
    # The local models have tests of their own. A served reader and judge reach every file that the package ships.
    with OpenAIServer('{"label": "CORRECT"}') as server:
        model = {"model": "openai:m", "base_url": server.url}
        config |= {"systems": {"bm25": config["systems"]["bm25"]}, "readers": {"r": model}, "judges": {"j": model}}
        path.write_text(yaml.safe_dump(config))
        assert "bm25" in run(scripts / "membench", "run", cwd=path.parent)
    assert (path.parent / "data/results/sample/tuning/bm25/r/j/grades.jsonl").exists()
    assert (path.parent / "data/results/report.html").exists()


def test_every_package_that_the_source_imports_is_declared():
    def plain(name):
        return re.sub(r"[-_.]+", "-", re.match(r"[\w.-]+", name)[0]).lower()

    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [one for name, listed in project["optional-dependencies"].items() if name != "dev" for one in listed]
    declared = {plain(requirement) for requirement in (*project["dependencies"], *extras)}
    imported = set()
    for path in (ROOT / "membench_assets").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                imported |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module.partition(".")[0])
    providers = packages_distributions()
    outside = imported - sys.stdlib_module_names - {"membench_assets"}
    undeclared = {name for name in outside if not declared & set(map(plain, providers.get(name, [name])))}
    assert undeclared == set()
