"""Archives a small project as this release stores it: `python -m membench_assets_tests.stored.make NAME`.

Add an archive whenever a stored format changes. Never replace one: every later release must open them all.
"""

import sys
import tarfile
import tempfile
from pathlib import Path

from membench_assets_tests.faults import reply
from membench_assets_tests.projects import SAMPLE, Project
from membench_assets_tests.servers import OpenAIServer
from membench_assets_tests.servers.embedders import OpenAIEmbedder

# The report embeds a chart library, and like the database it is only a view of the rest.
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


def portable(member):
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return None if LEFT_OUT.intersection(Path(member.name).parts) else member


def make(archive):
    with tempfile.TemporaryDirectory() as folder, OpenAIServer(reply) as server, OpenAIEmbedder() as embedder:
        project = Project(Path(folder))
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
        with tarfile.open(archive, "x:xz") as tar:
            tar.add(project.root, ".", filter=portable)


if __name__ == "__main__":
    make(Path(__file__).with_name(f"{sys.argv[1]}.tar.xz"))
