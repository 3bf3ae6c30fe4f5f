"""The manual's configs and rows, and examples/holt, as they are written."""

import shutil

import yaml

from membench_assets.hygiene.audit_records import check_ledger, check_locks
from membench_assets.hygiene.ledger import Ledger
from membench_assets.workflows.loading import load_graph
from membench_assets_tests.benchmarks.loading import load
from membench_assets_tests.manual import blocks
from membench_assets_tests.projects import ROOT

HOLT = ROOT / "examples" / "holt"


def test_the_config_and_both_kinds_of_row(project):
    project.config["benchmarks"] = {}
    for name in ("reference/config", "reference/standard-sets", "guides/own-benchmark"):
        project.config["benchmarks"] |= yaml.safe_load(blocks(name, "yaml")[0])["benchmarks"]
    assert len(project.graph().datasets) == 7
    rows = [block for language in ("jsonl", "json") for block in blocks("guides/own-benchmark", language)]
    (project.root / "rows.jsonl").write_text("".join(rows), encoding="utf-8")
    row, team = load(project.root, format="jsonl", path="rows.jsonl")
    assert (row.gold[0].answers, team.history[team.gold[0].evidence[0]].text) == (("Oslo", "to Oslo"), "v2 released")


def test_holts_protocol_holds_out_three_benchmarks_for_its_two_graders(project):
    project.config = yaml.safe_load((HOLT / "membench.yaml").read_text())
    graph = project.graph()
    assert {system.questions.benchmark for system in graph.systems} == {"longmemeval-s"}
    assert len(graph.searches["holt"][0].grid.settings()) == 96
    judges = graph.graders.judges
    assert {name: {judge: one.protocol_name for judge, one in judges[name].items()} for name in judges} == {
        "longmemeval-s": {"opus": "longmemeval-official", "gpt-4o": "longmemeval-official"},
        "locomo": {"opus": "locomo-official"},
        "beam-1m": {"opus": "beam"},
    }


def test_the_two_committed_rounds_are_intact_and_open(tmp_path):
    shutil.copytree(HOLT / "local/splits", tmp_path / "splits")
    shutil.copy(HOLT / "local/membench.yaml", tmp_path)
    graph = load_graph(tmp_path)
    ledger = Ledger(graph.workspace)
    assert {(system.round, system.closed) for system in graph.systems if system.round} == {(1, False), (2, False)}
    assert not check_ledger(graph.locks, ledger, {}).findings
    assert not check_locks(graph.workspace, graph.locks, ledger, graph.workspace.results, {}).findings
