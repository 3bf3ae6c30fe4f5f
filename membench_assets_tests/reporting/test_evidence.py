"""The evidence metrics that tables work out: those of ranks, and what a reader's window left."""

import json
from dataclasses import replace

import duckdb
import pytest

from membench_assets.hygiene.bundle import BundledSplit
from membench_assets.reporting.evidence import dropped_evidence, rank_grades
from membench_assets.reporting.page.browser import browse
from membench_assets.reporting.page.chapters import chapters
from membench_assets.reporting.results import Entry, Reading, Results
from membench_assets.reporting.tables.database import write_database
from membench_assets.reporting.tables.leaderboard import format_rows, leaderboard
from membench_assets.reporting.tables.outcomes import Outcomes
from membench_assets.stages.evidence import grade_recall
from membench_assets.types import Answer, Passage, Recall, Status
from membench_assets_tests.hygiene.building import build
from membench_assets_tests.reporting.made_up import HISTORY, golds, split
from membench_assets_tests.servers import OpenAIServer

(GOLD,) = golds(1, evidence=(1, 4))


def recall_of(passages):
    return Recall("q0", Status.OK, 9, tuple(Passage(one) if isinstance(one, int) else one for one in passages))


def entry_of(passages, *answers):
    recall = recall_of(passages)
    readings = [Reading(f"r{number}", "m", [answer]) for number, answer in enumerate(answers)]
    return Entry("s", recalls=[recall], evidence=[grade_recall(GOLD, recall, HISTORY)], readings=readings)


def answer(dropped=0, status=Status.OK):
    return Answer("q0", "x", 1, status, 1, dropped)


def overall(results):
    return {(row.reader, row.metric): row for row in leaderboard(results) if row.group == "overall"}


@pytest.mark.parametrize(
    ("passages", "unit", "figures"),
    [
        ([1, 0], "evidence", (1, 1 / 2, 1, 1 / 5, 1 / 10)),
        ([0, 2, 4, 3, 5, 6, 1], "evidence", (1 / 3, 2 / 7, 0, 1 / 5, 2 / 10)),
        ([0, Passage(1, (0, 3)), Passage(1, (3, 6))], "evidence", (1 / 2, 1 / 3, 0, 1 / 5, 1 / 10)),
        ([0], "evidence", (0, 0, 0, 0, 0)),
        ([], "evidence", (0, 0, 0, 0, 0)),
        ([Passage(text="a", sources=(0,)), Passage(text="b", sources=(1, 4))], "source", (0.5, 0.5, 0, 0.2, 0.1)),
    ],
)
def test_reciprocal_rank_and_precision(passages, unit, figures):
    (grade,) = rank_grades([GOLD], entry_of(passages))
    names = ("mrr", "precision", "precision_at_1", "precision_at_5", "precision_at_10")
    assert grade.metrics == {f"{unit}_{name}": figure for name, figure in zip(names, figures, strict=True)}


@pytest.mark.parametrize(
    ("passages", "dropped", "lost"),
    [
        ([1, 4, 0], 0, False),
        ([1, 4, 0], 1, False),
        ([1, 4, 0], 2, True),
        ([Passage(1, (0, 3)), Passage(1, (3, 19))], 1, True),
        ([1, Passage(1, (0, 3))], 1, False),
        ([Passage(text="a", sources=(1,)), Passage(text="b", sources=(1, 2))], 1, False),
        ([Passage(text="a", sources=(1,)), Passage(text="b", sources=(4,))], 1, True),
    ],
)
def test_what_counts_as_dropped_evidence(passages, dropped, lost):
    assert dropped_evidence(GOLD, recall_of(passages), answer(dropped)) == lost


def test_each_reader_has_its_own_figure_wherever_evidence_is_shown(tmp_path):
    results = split([GOLD], [entry_of([1, 0, 4], answer(), answer(1), answer(status=Status.OVER_WINDOW))])
    found = overall(results)
    assert [found[reader, "evidence_read"].value for reader in ("r0", "r1", "r2")] == [1, 0, None]
    assert (found[None, "evidence_all"].value, found["r2", "evidence_read"].gaps) == (1, "1 over_window")
    rows = leaderboard(results)
    assert "did not fit the reader's window: s / r1, s / r2." in format_rows(rows, "md")
    _, chapter = chapters(Results([results]), rows)
    assert "ranking-evidence_read" in chapter.sections[0].charts
    (shown,) = browse([results])
    [recall] = shown.questions[0].recalls
    rank = max(rank for _, rank in recall.fates)
    assert [rank > recall.count - reply.dropped for reply in shown.questions[0].replies[0]] == [False, True, False]
    write_database(tmp_path / "db", rows, Outcomes([results]))
    with duckdb.connect(tmp_path / "db") as database:
        assert database.sql("select evidence_read from answers order by reader").fetchall() == [(1,), (0,), (None,)]


def test_the_headline_has_no_such_column_while_all_the_evidence_fits():
    rows = leaderboard(split([GOLD], [entry_of([1, 4, 0], answer(1))]))
    assert "read " not in format_rows(rows) and "evidence_read" in format_rows(rows, detail=True)


def test_a_bundle_keeps_the_ranks_and_an_older_one_gets_no_made_up_figure():
    results = split([GOLD], [entry_of([0, 1, 4, 2], answer(2))])
    bundled = BundledSplit.of(results, lambda _: {}).results(None)
    assert leaderboard(bundled) == leaderboard(results)
    older = replace(results, entries=[replace(results.entries[0], recalls=[recall_of([])])])
    assert not {metric for _, metric in overall(older)} & {"evidence_mrr", "evidence_read"}


def test_a_small_window_shows_in_the_table_and_in_a_comparison(project):
    with OpenAIServer("x") as server:
        wide = {"model": "openai:m", "base_url": server.url}
        project.config["benchmarks"]["sample"] |= {"first": 9}
        project.config["systems"] = {"full": {}, "oracle": {}}
        project.config["readers"] = {"wide": wide, "narrow": wide | {"max_context": 400, "max_tokens": 20}}
        build(project)
    questions = project.graph().questions("sample", "all").read()
    read = 0
    for case, question, gold in questions.with_gold():
        *_, sent, _ = sorted((prompt for prompt in server.prompts if question.text in prompt), key=len)  # full/narrow
        read += all(questions.history(case)[item].text in sent for item in gold.evidence)
    assert 0 < read < 9
    lines = map(str.split, project.cli("leaderboard").stdout.splitlines())
    assert next(cells for cells in lines if cells[:2] == ["full", "narrow"])[5:7] == ["100.0", f"{100 * read / 9:.1f}"]
    rows = json.loads(project.cli("compare", "full", "oracle", "--format", "json").stdout)
    by_name = {(row["a"], row["metric"]): row for row in rows if row["group"] == "overall"}
    assert by_name["full/narrow", "evidence_read"]["lost"] == 9 - read and ("full/wide", "evidence_read") not in by_name
    warning = f"The window of narrow dropped evidence that A recalled, for {9 - read} questions."
    assert warning in by_name["full", "evidence_all"]["warnings"]
