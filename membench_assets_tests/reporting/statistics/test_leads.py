"""The leader of the table, and the verdict on its lead, wherever it is shown."""

from dataclasses import replace

import pytest
from msgspec.structs import replace as changed

from membench_assets.reporting.marks import partial_note
from membench_assets.reporting.statistics.compare import compare
from membench_assets.reporting.statistics.leads import Verdict
from membench_assets.reporting.statistics.regression import Thresholds, check_scores
from membench_assets.reporting.statistics.sides import sides_of
from membench_assets.reporting.tables.board import boards
from membench_assets.reporting.tables.comparison import format_comparisons
from membench_assets.reporting.tables.leaderboard import leaderboards
from membench_assets.reporting.tables.leads import Leader
from membench_assets.types import Status
from membench_assets_tests.reporting.made_up import entry, golds, grading, split

GOLD = golds(60)
GOOD, POOR = [1] * 50 + [0] * 10, [1] * 20 + [0] * 40


def leader(results, column=0):
    [board] = boards(leaderboards([results]))
    return board, Leader.of(board, results, [*board.scores, *board.evidence][column])


def compared(results, a, b):
    rows = compare(list(sides_of(results)), a, b, metric="f1")
    return rows[0], " ".join(
        format_comparisons(rows, "table", dict.fromkeys((("bench", g.question_id) for g in GOLD), "")).split()
    )


@pytest.mark.parametrize(
    ("cases", "verdict"), [(20, "more than chance"), (2, "shown for 2 cases only"), (1, "shown for 1 case only")]
)
def test_a_lead_says_how_far_it_reaches(cases, verdict):
    better = entry("better", GOLD, [int(number % 2 == 0 or number < 20) for number in range(60)])
    lines = [entry("oracle", GOLD, [1] * 60, ceiling=True), entry("worse", GOLD, [0] * 60), better]
    table = leader(split(GOLD, lines, cases=cases))[1].table()
    assert table.title == "F1: the lead of better"
    assert [(row[0], row[5], row[6], row[-1]) for row in table.rows] == [("worse", "40", "0", verdict)]


@pytest.mark.parametrize(
    ("scores", "verdict", "reason"),
    [
        ([1] * 20 + [0] * 38 + [Status.REFUSED] * 2, Verdict.REAL, ""),
        ([1] * 49 + [0] * 10 + [Status.REFUSED], Verdict.CHANCE, ""),
        ([0] * 10 + [Status.REFUSED] * 50, Verdict.NONE, "50 questions with no score could decide it"),
        ([1] * 20 + [0] * 38 + [Status.FAILED] * 2, Verdict.NONE, "has 2 failed"),
    ],
)
def test_a_verdict_has_to_hold_whichever_way_the_gaps_go(scores, verdict, reason):
    results = split(GOLD, [entry("gappy", GOLD, scores), entry("whole", GOLD, GOOD)])
    found, (row, told) = leader(results)[1].rivals["gappy"], compared(results, "whole", "gappy")
    assert found.verdict is row.verdict is verdict
    assert reason in found.reason and reason in row.reason
    assert ("No verdict" in told) == (verdict is Verdict.NONE)
    assert ("more than chance" in told) == (verdict is Verdict.REAL)


def test_failures_that_no_run_can_fill_are_lasting_gaps():
    closed = entry("old", GOLD, [*POOR[:58], Status.FAILED, Status.FAILED], round=1, closed=True)
    assert leader(split(GOLD, [closed, entry("new", GOLD, GOOD)]))[1].verdict.startswith("It leads old")


@pytest.mark.parametrize(
    ("third", "fields", "reason"),
    [
        ({}, {"pending": ["tuning/late/recalls"]}, "tuning/late/recalls is missing or outdated"),
        ({}, {"notes": [partial_note(60)]}, "a smoke test"),
        ({"scores": [Status.NOT_ASKED] * 60}, {}, "third has 60 not_asked"),
        ({"repeats": 2, "further": [entry("third", GOLD, [Status.NOT_ASKED] * 60)]}, {}, "third has 60 not_asked"),
        ({"repeats": 3}, {}, "third has 1 of 3 repeats"),
    ],
)
def test_an_unfinished_run_gets_no_verdict_even_between_finished_lines(third, fields, reason):
    lines = [entry("a", GOLD, GOOD), entry("b", GOLD, POOR), entry("third", GOLD, **{"scores": POOR} | third)]
    found = leader(split(GOLD, lines, **fields))[1]
    assert {(row[3], row[-1]) for row in found.table().rows} == {("-", "no verdict")}
    assert reason in found.verdict and reason in found.table().notes[0]


def test_where_less_is_better_the_least_leads():
    def system(name, scores):
        made = entry(name, GOLD, scores)
        return replace(
            made, readings=[replace(made.readings[0], gradings=[grading(GOLD, scores, "j", "false_memory")])]
        )

    board, found = leader(split(GOLD, [system("inventive", GOOD), system("sober", POOR)]))
    assert board.lines[0][0] == found.name == "sober"
    assert found.table().rows[0][2].startswith("+50.0")


def test_what_is_not_ranked_is_not_on_top_of_the_table():
    def recalling(name, found, whole=0.0, **fields):
        made = entry(name, GOLD, POOR, found=found, readings=(), **fields)
        return replace(
            made, evidence=[changed(one, metrics=one.metrics | {"whole_history": whole}) for one in made.evidence]
        )

    earlier = split(GOLD, [recalling("once", [1] * 60, round=1)], name="heldout")
    lines = [recalling("full", [1] * 60, 1.0), recalling("a", GOOD), recalling("b", POOR)]
    board, found = leader(split(GOLD, lines, name="heldout", earlier=[earlier]))
    assert [label for label, _ in board.lines] == ["a", "b", "full", "once (round 1)"]
    assert (found.name, list(found.rivals)) == ("a", ["b"])
    assert "full is not ranked: the whole history came back." in found.notes


def test_the_report_compare_and_gate_make_the_same_test():
    middling = [1] * 42 + [0] * 16 + [1] * 2
    results = split(GOLD, [entry("a", GOLD, GOOD), entry("b", GOLD, middling), entry("c", GOLD, middling)], cases=12)
    test, (row, _) = leader(results)[1].rivals["b"].lead.scored.lead, compared(results, "a", "b")
    a, b, _ = (side for side in sides_of(results) if side.grading)
    [check] = check_scores([(a, b)], Thresholds())
    assert (row.difference, row.ci_low, row.ci_high, row.p, row.p_questions) == test[:5]
    assert (check.p, check.lost, check.won) == (test.p_questions / 2, row.won, row.lost) and row.won == 8
