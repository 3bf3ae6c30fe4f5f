import csv
import io
import json
from dataclasses import replace

import msgspec
import pytest

from membench_assets.benchmarks.base import BenchmarkSpec
from membench_assets.reporting.results import Entry
from membench_assets.reporting.tables.leaderboard import format_rows, leaderboard, leaderboards
from membench_assets.types import Status, Usage
from membench_assets_tests.reporting.made_up import entry, golds, grades, grading, split

TEN = golds(10)


def one(rows, metric, question_type="overall", **terms):
    terms |= {"metric": metric, "question_type": question_type}
    [row] = [row for row in rows if all(getattr(row, name) == value for name, value in terms.items())]
    return row


def test_a_type_that_stands_apart_stays_out_of_the_headline():
    gold = TEN + golds(4, "a", question_type="adversarial", headline=False)
    rows = leaderboard(split(gold, [entry("s", gold, [1] * 6 + [0] * 4 + [1] * 4)]))
    assert (one(rows, "f1").value, one(rows, "f1").n) == (0.6, 10)
    assert (one(rows, "f1", "adversarial").value, one(rows, "f1", "adversarial").n) == (1, 4)
    assert "adversarial" in format_rows(rows)


def test_failures_show_as_bounds_and_never_as_a_bare_mean():
    rows = leaderboard(split(TEN, [entry("s", TEN, [1] * 6 + [0] * 2 + [Status.FAILED, Status.REFUSED])]))
    row = one(rows, "f1")
    assert (row.n, row.n_scored, row.bound_low, row.bound_high) == (10, 8, 0.6, 0.8)
    assert row.ci_low < 0.6 < 0.8 < row.ci_high
    for form in ("table", "md"):
        shown = format_rows(rows, form, detail=True)
        assert "60.0-80.0 (8 of 10)" in shown
        assert "1 failed, 1 refused" in shown
        assert "75.0" not in shown


def test_a_question_that_cannot_be_scored_is_no_gap_and_nothing_scored_is_no_zero():
    systems = [entry("some", TEN, [1] * 8 + [Status.UNSCORABLE] * 2), entry("none", TEN, [Status.FAILED] * 10)]
    rows = leaderboard(split(TEN, systems))
    assert (one(rows, "f1", system="some").n, one(rows, "f1", system="some").gaps) == (8, None)
    assert one(rows, "f1", system="none").value is None
    assert "0 of 10 scored" in format_rows(rows)


def test_costs_tokens_and_times():
    ingest = [Usage("a", calls=2, cost=0.5, seconds=3), Usage("b", reused=4, cost=1.5, seconds=5)]
    recall = [Usage(gold.question_id, cost=0.01, seconds=0.002) for gold in TEN]
    scores = [1] * 4 + [0.7, 0.5] + [0] * 4
    rows = leaderboard(split(TEN, [entry("s", TEN, scores, tokens=250, ingest_usage=ingest, recall_usage=recall)]))
    expected = {
        "f1": 0.52,
        "pass_rate": 0.5,
        "compression_ratio": 0.75,
        "cost": 0.02,
        "cost_per_pass": 0.04,
        "tokens_per_pass": 500,
        "token_efficiency": 0.52 / 0.25,
        "latency_median": 0.06,
        "latency_p99": 0.1,
        "recall_latency_median": 0.002,
        "ingest_seconds": 4,
        "ingest_calls": 3,
        "ingest_cost": 1,
    }
    assert {metric: one(rows, metric).value for metric in expected} == pytest.approx(expected)
    assert all(one(rows, metric).ci_low is not None for metric in expected)
    assert "4.0 s, 3 calls, $1" in format_rows(rows)


def test_an_unknown_price_is_unknown_and_no_pass_has_no_cost_per_pass():
    rows = leaderboard(split(TEN, [entry("s", TEN, [0] * 10, cost=None)]))
    assert not {"cost", "cost_per_pass", "tokens_per_pass"} & {row.metric for row in rows}
    assert "unknown" in format_rows(rows)


def test_a_threshold_overrides_the_protocols_own_pass():
    judged = grading(TEN, [0.5] * 10, "judge", "nugget_score")
    passing = [msgspec.structs.replace(g, label=True, metrics={"pass_rate": 1.0}) for g in judged.grades]
    results = split(TEN, [entry("s", TEN, [0] * 10, judges=[replace(judged, grades=passing)])])
    assert one(leaderboard(results), "pass_rate", judge="judge").value == 1
    strict = one(leaderboard(results, 0.9), "pass_rate", judge="judge")
    assert (strict.value, strict.threshold) == (0, 0.9)


def test_pareto_rank_leaves_out_ceilings_and_gaps():
    def system(name, right, tokens, **fields):
        return entry(name, TEN, [1] * right + [0] * (10 - right), tokens=tokens, **fields)

    gappy = entry("gappy", TEN, [1] * 9 + [Status.FAILED], tokens=1)
    systems = [system("cheap", 5, 10), system("good", 8, 900), system("worse", 4, 950), gappy]
    rows = leaderboard(split(TEN, [system("oracle", 10, 5, ceiling=True), *systems]))
    ranks = [row for row in rows if (row.metric, row.group) == ("pareto_rank", "overall")]
    assert {row.system: row.value for row in ranks if row.judge} == {"cheap": 1, "good": 1, "worse": 3}
    assert {row.system: row.value for row in ranks if not row.judge} == {"gappy": 1, "cheap": 2, "good": 3, "worse": 4}
    listed = [line.split()[0] for line in format_rows(rows).splitlines()[4:9]]
    assert listed == ["gappy", "good", "cheap", "worse", "oracle"]


def test_subsets_and_distance():
    gold = [
        *golds(6, "old", evidence=(0, 7)),
        *golds(2, "new", question_type="temporal", evidence=(7,), erratum="off by a week"),
        *golds(2, "abs", question_type="temporal", evidence=(), abstention=True),
    ]
    spec = BenchmarkSpec("qa", "qa", None, mean_of_types=True)
    rows = leaderboard(split(gold, [entry("s", gold, [1] * 6 + [0, 0, 1, 0])], spec=spec))
    assert {row.question_type: (row.value, row.n) for row in rows if row.metric == "f1"} == {
        "overall": (0.7, 10),
        "single-hop": (1, 6),
        "temporal": (0.25, 4),
        "mean of types": (0.625, 10),
        "should abstain": (0.5, 2),
        "without errata": (0.875, 8),
        "0-25% back": (0, 2),
        "75-100% back": (1, 6),
    }


def test_protocols_never_share_a_column():
    lenient = grading(TEN, [1] * 10, "judge", "accuracy", "lenient")
    strict = grading(TEN, [1] * 3 + [0] * 7, "judge", "accuracy", "strict")
    systems = [entry("a", TEN, [0.1] * 10, judges=[lenient]), entry("b", TEN, [0.2] * 10, judges=[strict])]
    lines = format_rows(leaderboard(split(TEN, systems)), "md").splitlines()
    header, _, first, second = ([cell.split()[0].rstrip(",") for cell in line.split("|")[1:6]] for line in lines[2:6])
    assert header == ["system", "reader", "f1", "accuracy", "accuracy"]
    assert (first, second) == (["b", "small", "20.0", "-", "30.0"], ["a", "small", "10.0", "100.0", "-"])
    assert "lenient" in lines[2] and "strict" in lines[2]


def test_the_grades_that_came_with_imports_stand_apart_and_rank_nothing():
    def imported(name, f1, accuracy):
        own = grading(TEN, [accuracy] * 10, "published", "accuracy", f"published by {name}")
        return entry(name, TEN, [f1] * 10, judges=[own], imported=True)

    ranked, apart = format_rows(leaderboard(split(TEN, [imported("a", 0.1, 1), imported("b", 0.2, 0)]))).split("\n\n")
    assert ranked.index("b (imported)") < ranked.index("a (imported)")
    assert "accuracy" not in ranked
    assert "not like for like" in apart
    assert "100.0 [" in apart


def test_false_memory_neither_ranks_nor_passes():
    judged = [grading(TEN, [rate] * 10, "j", "false_memory") for rate in (1, 0)]
    systems = [
        entry("inventive", TEN, [0.2] * 10, judges=judged[:1]),
        entry("sound", TEN, [0.9] * 10, judges=judged[1:]),
    ]
    rows = leaderboard(split(TEN, systems))
    assert {row.metric for row in rows if row.judge == "j"} == {"false_memory"}
    table = format_rows(rows)
    assert table.index("sound") < table.index("inventive")
    assert "lower is better" in table


def test_a_combined_row_says_so_and_needs_the_same_settings_on_both_sides():
    held = golds(10, "h")
    other_reader = entry("reread", TEN, [1] * 10)
    other_reader = replace(other_reader, readings=[replace(other_reader.readings[0], settings={"temperature": 1})])
    tuning = split(TEN, [entry("kept", TEN, [1] * 10), entry("edited", TEN, [1] * 10, settings={"k": 9}), other_reader])
    locked = [entry(name, held, [0] * 10, round=2) for name in ("kept", "edited", "reread")]
    rows = leaderboards([tuning, split(held, locked, name="heldout", looks=3, notes=["Hints reveal gold."])])
    both = one(rows, "f1", split="tuning+heldout")
    assert (both.system, both.value, both.n) == ("kept", 0.5, 20)
    table = format_rows(rows)
    for term in ("kept (round 2)", "seen by 3 configurations", "Includes the tuning questions", "Hints reveal gold."):
        assert term in table


def test_json_and_csv_hold_every_row():
    rows = leaderboard(split(TEN, [entry("s", TEN, [1] * 10)]))
    loaded = json.loads(format_rows(rows, "json"))
    terms = "benchmark split round system reader judge protocol metric question_type value ci_low ci_high n n_scored"
    assert all(set(terms.split()) <= row.keys() for row in loaded)
    assert {(row["reader"], row["judge"]) for row in loaded if row["metric"] == "evidence_all"} == {(None, None)}
    assert [row["metric"] for row in csv.DictReader(io.StringIO(format_rows(rows, "csv")))] == [r.metric for r in rows]


def test_a_note_says_how_often_the_whole_history_came_back():
    shares = {"full": [1] * 10, "wide": [1] * 3 + [0] * 7, "narrow": [0] * 10}
    systems = [entry(name, TEN, [1] * 10, evidence=grades(TEN, one, "whole_history")) for name, one in shares.items()]
    assert "came back: full, wide for 3 of 10." in format_rows(leaderboard(split(TEN, systems)))


def test_nothing_to_show():
    assert leaderboard(split([], [Entry("s")])) == []
    assert format_rows([]) == "There are no results yet."
    assert format_rows([], "json") == "[]"
