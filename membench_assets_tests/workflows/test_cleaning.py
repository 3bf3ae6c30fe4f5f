import json
import os

from membench_assets_tests.projects import SAMPLE
from membench_assets_tests.servers import OpenAIServer


def files(project):
    found = (path for path in project.root.rglob("*") if path.is_file() and ".guards" not in path.parts)
    return {path.relative_to(project.root).as_posix() for path in found}


def test_clean_drops_only_what_nothing_needs_and_says_so_first(project):
    with OpenAIServer("Tuesday") as server:
        reader = {"model": "openai:m", "base_url": server.url}
        project.config = {
            "benchmarks": {"sample": {**SAMPLE, "tuning": 0.4, "first": 4}},
            "systems": {"bm25": {}, "old": {"kind": "holt", "ingest": {"embedder": None}}},
            "readers": {"r": reader},
        }
        project.cli("run")
        project.cli("lock", "bm25")
        project.cli("run")
        old = project.config["systems"].pop("old")
        stale, young = project.results / ".a.partial", project.results / ".b.partial"
        stale.write_text("half")
        young.write_text("half")
        os.utime(stale, (0, 0))
        # A manifest is a file like any other, so what it names is not trusted.
        path = project.results / "sample/tuning/old/recalls.manifest.json"
        manifest = json.loads(path.read_text())
        manifest["files"]["sample.json"] = next(iter(manifest["files"].values()))
        path.write_text(json.dumps(manifest))
        before = files(project)

        assert "data/results/sample/tuning/old/r" in project.cli("clean", "--dry-run").stdout
        project.cli("clean", exit_code=1)  # nobody answered the question
        assert files(project) == before

        project.cli("clean", "--yes")
        gone = before - files(project) - {"data/results/.a.partial"}
        assert not stale.exists()
        assert {name for name in before if "/tuning/old/" in name} <= gone
        assert all("/tuning/old/" in name or name.startswith("data/cache/memories/") for name in gone)
        assert project.due() == {"leaderboards [sample]", "report"}

        server.requests.clear()
        project.config["systems"]["old"] = old
        project.cli("run")
        assert server.requests == []

    assert "PAID" in project.cli("clean", "--replies", "--yes").stdout
    assert not (project.root / "data/cache/calls.sqlite").exists()
    assert project.due() == set()
