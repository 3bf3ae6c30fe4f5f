"""A project in a temporary folder, driven through the command line as a user would."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import yaml
from click.testing import CliRunner

from membench_assets.cli import main
from membench_assets.workflows.loading import load_graph

ROOT = Path(__file__).parent.parent
SAMPLE = {"format": "locomo", "path": "sample.json"}


class Project:
    """Change `config`, and the next command sees it. The sample benchmark is there as `sample.json`."""

    def __init__(self, root):
        self.root = root
        self.results = root / "data" / "results"
        self.config = {"benchmarks": {"sample": dict(SAMPLE)}}
        root.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / "data" / "sample.json", root)

    def save(self):
        """With `config` set to None, the file is left as the test or a command wrote it."""
        if self.config is not None:
            (self.root / "membench.yaml").write_text(yaml.safe_dump(self.config, sort_keys=False))

    def graph(self):
        self.save()
        return load_graph(self.root)

    def cli(self, *arguments, exit_code=0):
        """Run a command in this process. The result has `stdout` and `stderr`."""
        self.save()
        environment = dict(os.environ)
        try:
            result = CliRunner().invoke(
                main, [str(one) for one in arguments], env={"MEMBENCH_PROJECT": str(self.root)}, catch_exceptions=False
            )
        finally:  # a command loads the project's `.env`
            os.environ.clear()
            os.environ.update(environment)
        assert result.exit_code == exit_code, result.output
        return result

    def start(self, *arguments, module="membench_assets.cli", **options):
        """Start a command as a process of its own, in the project's folder."""
        self.save()
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, **options}
        return subprocess.Popen([sys.executable, "-m", module, *map(str, arguments)], cwd=self.root, **options)

    def due(self):
        """What `plan` lists, as `asset [benchmark]`."""
        steps = json.loads(self.cli("plan", "--format", "json").stdout)
        return {f"{step['asset']} [{step['benchmark']}]" if step["benchmark"] else step["asset"] for step in steps}

    def rows(self, path):
        """The rows of a JSONL file below `data/results`."""
        return [json.loads(line) for line in (self.results / path).read_text().split("\n") if line]
