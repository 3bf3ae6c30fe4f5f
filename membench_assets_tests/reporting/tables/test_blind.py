"""Blind baselines, on questions whose figures can be worked out by hand."""

from dataclasses import replace

import pytest

from membench_assets.reporting.page.report import Report
from membench_assets.reporting.results import Results
from membench_assets.reporting.rows import BLIND, COMBINED
from membench_assets.reporting.statistics.blind import blind_tallies
from membench_assets.reporting.tables.board import boards
from membench_assets.reporting.tables.leaderboard import format_rows, leaderboard, leaderboards
from membench_assets.types import Gold
from membench_assets_tests.reporting.made_up import entry, golds, split


def choices(letters, prefix="q", kind="facts", options=("no", "maybe", "certainly", "yes")):
    return [
        Gold(f"{prefix}{number}", kind, details={"options": list(options), "letter": letter})
        for number, letter in enumerate(letters)
    ]


def scored(gold, **fields):
    return split(gold, [entry("bm25", gold, [0] * len(gold))], **fields)


def guesses(rows, part="overall"):
    return {row.metric: (row.value, row.n) for row in rows if row.system == BLIND and row.question_type == part}


MIXED = [*choices("AAAC"), *choices("B", "two", "pairs", ("no", "yes")), *golds(3, "open")]


def test_each_slice_counts_only_its_questions_with_options():
    rows = leaderboard(scored(MIXED))
    assert guesses(rows) == {"chance": (0.3, 5), "commonest_label": (0.6, 5), "longest_option": (0.4, 5)}
    assert guesses(rows, "pairs") == {"chance": (0.5, 1), "commonest_label": (1, 1), "longest_option": (1, 1)}
    assert guesses(rows, "single-hop") == {}


def test_the_first_of_the_longest_options_is_the_guess():
    assert guesses(leaderboard(scored(choices("BBC", options=("a", "bb", "cc")))))["longest_option"][0] == 0.6666666667


def test_locomos_two_way_choice_has_them_apart():
    pairs = (["Not mentioned", "Oslo"], ["Oslo", "Not mentioned"], ["Not mentioned", "Oslo"])
    details = ({"choices": pair, "trap": "Oslo"} for pair in pairs)
    gold = [*golds(2), *(Gold(f"a{n}", "adversarial", headline=False, details=one) for n, one in enumerate(details))]
    rows = leaderboard(scored(gold))
    assert guesses(rows) == {}
    assert [value for value, _ in guesses(rows, "adversarial").values()] == pytest.approx([0.5, 2 / 3, 1])
    assert "adversarial" in boards(rows)[0].headlines()[1].header[1]


@pytest.mark.parametrize("form", ["table", "md", "csv", "json", "html"])
def test_every_format_shows_them_only_for_multiple_choice(form):
    def shown(gold):
        rows = leaderboard(results := scored(gold))
        text = Report("", Results([results]), rows).html() if form == "html" else format_rows(rows, form, detail=True)
        return text.replace("longest_option", "longest option")

    assert "longest option" in shown(MIXED)
    assert "longest option" not in shown(golds(3))


def test_they_are_no_line_of_the_ranking():
    [board] = boards(leaderboard(scored(MIXED)))
    ranked, blind = board.headlines()
    assert [row[0] for row in ranked.rows] == ["bm25"]
    assert blind.title.endswith("not ranked")
    assert blind.rows == [["chance", "30.0"], ["commonest label", "60.0"], ["longest option", "40.0"]]


def test_two_splits_together_have_one_commonest_label():
    tuning, heldout = scored(choices("AAB")), scored(choices("CCB", "h"), name="heldout")
    rows = [row for row in leaderboards([tuning, heldout]) if row.split == COMBINED]
    assert [value for value, _ in guesses(rows).values()] == pytest.approx([0.25, 2 / 6, 2 / 6])
    unrecorded = [row for row in leaderboards([tuning, replace(heldout, blind={})]) if row.split == COMBINED]
    assert unrecorded
    assert not guesses(unrecorded)


def test_a_tally_names_no_questions_label():
    tallies = blind_tallies(scored(MIXED))
    assert {name: one.labels for name, one in tallies.items() if one.labels} == {"overall": {"A": 3, "B": 1, "C": 1}}
    assert not blind_tallies(scored(choices("AA")))["overall"].labels
