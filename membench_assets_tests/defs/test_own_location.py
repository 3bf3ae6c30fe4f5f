"""Two projects, and a user's own assets, in one code location."""

import json

import dagster as dg
import pytest

from membench_assets import MembenchError, build_definitions
from membench_assets_tests.manual import blocks
from membench_assets_tests.projects import SAMPLE, Project

SOURCE = """
import pathlib

class Indexed:
    def reset(self):
        self.items = []

    def ingest(self, items):
        self.items = items[: int(pathlib.Path(__file__).with_name("index").read_text())]

    def query(self, question, budget):
        return self.items
"""


class Location:
    def __init__(self, folder, instance):
        self.instance = instance
        self.depth, self.version, self.answer = 1000, None, "green"
        self.first, self.second = Project(folder / "first"), Project(folder / "second")
        (self.first.root / "mine.py").write_text(SOURCE)
        self.first.config = {
            "benchmarks": {"sample": SAMPLE | {"tuning": 0.4}},
            "systems": {"mine": {"kind": "mine:Indexed", "upstream": "search/index"}, "bm25": {}},
        }
        self.second.config = {
            "benchmarks": {"rows": {"format": "json", "path": "rows.json", "upstream": ["rows"]}},
            "systems": ["bm25"],
        }

    def definitions(self):
        @dg.asset(key=["search", "index"], code_version="1")
        def index():
            (self.first.root / "index").write_text(str(self.depth))
            return dg.MaterializeResult(data_version=self.version and dg.DataVersion(self.version))

        @dg.asset(partitions_def=dg.StaticPartitionsDefinition(["monday", "tuesday"]))
        def rows():
            row = {"context": "The boat is green.", "question": "Which colour?", "answer": self.answer}
            (self.second.root / "rows.json").write_text(json.dumps([row]))

        self.first.save(), self.second.save()
        own = dg.Definitions(assets=[index, rows], resources={"launch": "theirs"}, executor=dg.in_process_executor)
        ours = build_definitions(self.first.root, "bench/first"), build_definitions(self.second.root, "second")
        return dg.Definitions.merge(own, *ours)

    def materialize(self, selection, partition=None):
        definitions, job = self.definitions(), dg.define_asset_job("chosen", selection)
        resolved = dg.Definitions.merge(definitions, dg.Definitions(jobs=[job])).resolve_job_def("chosen")
        return resolved.execute_in_process(instance=self.instance, partition_key=partition)

    def run(self, job):
        """The keys of the assets that it built."""
        result = self.definitions().resolve_job_def(job).execute_in_process(instance=self.instance)
        events = result.get_asset_materialization_events()
        return {event.asset_key.to_user_string() for event in events}

    def score(self):
        rows = json.loads(self.first.cli("leaderboard", "--format", "json", "--split", "tuning").stdout)
        return next(r["value"] for r in rows if (r["system"], r["metric"]) == ("mine", "evidence_all"))


@pytest.fixture
def location(tmp_path):
    (tmp_path / "home").mkdir()
    with dg.DagsterInstance.local_temp(str(tmp_path / "home"), {"telemetry": {"enabled": False}}) as instance:
        yield Location(tmp_path, instance)


def test_nothing_clashes_and_each_job_keeps_to_its_project(location):
    definitions = location.definitions()
    dg.Definitions.validate_loadable(definitions)
    graph = definitions.resolve_asset_graph()
    assert {key.path[0] for key in graph.get_all_asset_keys()} == {"search", "rows", "bench", "second"}
    assert {key.asset_key.path[0] for key in graph.asset_check_keys} == {"bench", "second"}
    memories = graph.get(dg.AssetKey(["bench", "first", "tuning", "mine", "memories"]))
    assert dg.AssetKey(["search", "index"]) in memories.parent_keys and memories.group_name == "bench_first_tuning_mine"
    assert dg.AssetKey("rows") in graph.get(dg.AssetKey(["second", "datasets"])).parent_keys

    location.materialize("rows", "monday")
    assert {key.partition("/")[0] for key in location.run("second_refresh")} == {"second"}
    assert not location.first.results.joinpath("sample").exists()
    assert location.run("second_refresh") == set()
    location.answer = "blue"
    location.materialize("rows", "tuesday")
    assert "second/all/bm25/evidence" in location.run("second_refresh")


def test_a_new_build_of_their_index_outdates_its_scores_and_closes_its_round(location):
    location.materialize(dg.AssetSelection.assets(["search", "index"]))
    location.run("bench_first_refresh")
    assert location.score() == 1
    location.run("bench_first_lock")
    assert "bench/first/heldout/mine/round-1/evidence" in location.run("bench_first_refresh")
    assert location.instance.get_latest_materialization_event(
        dg.AssetKey.from_user_string("bench/first/locks/mine/round-1")
    )

    location.depth = 0
    location.materialize(dg.AssetSelection.assets(["search", "index"]))
    built = location.run("bench_first_refresh")
    assert "bench/first/tuning/mine/evidence" in built and not any("bm25" in key or "heldout" in key for key in built)
    assert location.score() == 0
    assert "Round 1 of mine is closed" in location.first.cli("plan").stderr


def test_one_run_builds_their_index_and_scores_it_and_an_equal_data_version_outdates_nothing(location):
    def built():
        selection = dg.AssetSelection.assets(["search", "index"]) | dg.AssetSelection.key_prefixes(["bench", "first"])
        events = location.materialize(selection, "sample").get_asset_materialization_events()
        work = {one.asset_key.path[-2:][0]: one.materialization.metadata.get("work") for one in events}
        return work["mine"].value.startswith("built")

    location.version = "a"
    assert built() and location.score() == 1
    assert not built()
    location.depth, location.version = 0, "b"
    assert built() and location.score() == 0


def test_the_page_as_written(project, monkeypatch, tmp_path):
    [block] = blocks("guides/dagster", "python")
    Project(tmp_path / "evals").save()
    monkeypatch.chdir(tmp_path)
    exec(block, names := {"__file__": str(tmp_path / "definitions.py")})
    dg.Definitions.validate_loadable(names["defs"])
    with pytest.raises(MembenchError, match="key_prefix"):
        build_definitions(tmp_path / "evals", "my evals")
