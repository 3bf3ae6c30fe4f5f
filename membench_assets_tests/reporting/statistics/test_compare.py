import json
from dataclasses import replace

import pytest

from membench_assets.errors import MembenchError
from membench_assets.reporting.statistics.compare import compare
from membench_assets.reporting.statistics.sides import sides_of
from membench_assets.reporting.tables.comparison import format_comparisons
from membench_assets.types import Status
from membench_assets_tests.reporting.made_up import entry, golds, grading, revealed, split

GOLD = golds(30) + golds(30, "t", question_type="temporal")
BETTER = [1] * 45 + [0] * 15
WORSE = [1] * 25 + [0] * 33 + [1] * 2


def compared(results, a, b, trials=(), **options):
    return compare(list(sides_of(results, trials)), a, b, **options)


def headline(rows, metric="f1"):
    [row] = [row for row in rows if row.group == "overall" and row.metric == metric]
    return row


def shown(rows):
    return format_comparisons(rows, "table", {("bench", one.question_id): "Asked?" for one in GOLD})


def test_a_real_difference_with_its_wins_losses_and_price():
    results = split(GOLD, [entry("new", GOLD, BETTER, tokens=300), entry("old", GOLD, WORSE)])
    rows = compared(results, "new", "old")
    top = headline(rows)
    assert (top.difference, top.won, top.lost, top.lost_ids) == (pytest.approx(0.3), 20, 2, ("t28", "t29"))
    assert 0 < top.ci_low < 0.3 < top.ci_high
    assert top.p < top.p_adjusted < 0.001
    by_type = {row.question_type: (row.won, row.lost) for row in rows if row.metric == "f1" and row.group == "type"}
    assert by_type == {"single-hop": (5, 0), "temporal": (15, 2)}
    assert "30.0 points above B, which is more than chance" in shown(rows)
    assert "Tokens per question: A 300, B 100" in shown(rows)
    assert json.loads(format_comparisons(rows, "json", {}))[0]["a"] == "new"


def test_the_same_difference_in_two_cases_is_shown_for_those_two_only():
    scores = [[int(number % 2 == 0 or number < 10) for number in range(60)], [0] * 60]
    rows = compared(split(GOLD, [entry("a", GOLD, scores[0]), entry("b", GOLD, scores[1])], cases=2), "a", "b")
    assert headline(rows).p > 0.05 > headline(rows).p_questions
    told = " ".join(shown(rows).split())
    assert "On these 2 histories: A is 58.3 points above B, which is more than chance" in told
    assert "On other histories: not shown." in told


def test_readers_and_judges_by_bare_name():
    judges = [grading(GOLD, BETTER, "kind", "accuracy", "lenient"), grading(GOLD, WORSE, "harsh", "accuracy", "strict")]
    system = entry("s", GOLD, WORSE, judges=judges)
    large = replace(entry("s", GOLD, BETTER).readings[0], reader="large")
    results = split(GOLD, [replace(system, readings=[*system.readings, large])])
    readers = headline(compared(results, "large", "small"))
    assert (readers.a, readers.b, readers.warnings) == ("s/large/metrics", "s/small/metrics", ())
    by_judge = compared(results, "kind", "harsh")
    assert headline(by_judge, "accuracy").won == 20
    assert "NOT LIKE FOR LIKE: A was graded by the protocol lenient" in shown(by_judge)


def test_rounds_and_held_out_questions():
    results = split(GOLD, [entry("s", GOLD, WORSE, round=1), entry("s", GOLD, BETTER, round=2)], name="heldout")
    rows = compared(results, "s@round-2", "s@round-1")
    assert (headline(rows).won, headline(rows).won_ids) == (20, None)
    assert "Asked?" not in shown(rows)
    assert "Asked?" in shown(compared(*revealed([results]), "s", "s@previous"))


def test_an_earlier_trial_on_other_questions_is_flagged():
    earlier = split(GOLD[10:], [entry("s", GOLD[10:], WORSE[10:])])
    top = headline(compared(split(GOLD, [entry("s", GOLD, BETTER)]), "s", "s@trial-1", [(1, earlier)]))
    assert (top.n, top.won, top.lost) == (50, 20, 2)
    assert "different questions" in top.warnings[0]


def test_gaps_are_left_out_of_both_sides_and_flagged():
    results = split(GOLD, [entry("a", GOLD, [Status.FAILED] * 5 + BETTER[5:]), entry("b", GOLD, WORSE)])
    top = headline(compared(results, "a", "b"))
    assert (top.n, top.value_b) == (55, pytest.approx(22 / 55))
    assert top.warnings == ("INCOMPLETE: A has no score for 5 questions, left out of both sides.",)


@pytest.mark.parametrize(
    ("a", "b", "metric", "message"),
    [
        ("nwe", "old", None, "did you mean `new`"),
        ("new@round-3", "old", None, "choose from latest"),
        ("new/large", "old", None, "unknown reader `large`"),
        ("new", "new", None, "no two results"),
        ("new", "old", "bleu", "of: evidence_all, evidence_mrr, .*, f1"),
        ("a/b/c/d", "old", None, "Cannot read"),
    ],
)
def test_what_cannot_be_compared_says_why(a, b, metric, message):
    with pytest.raises(MembenchError, match=message):
        compared(split(GOLD, [entry("new", GOLD, BETTER), entry("old", GOLD, WORSE)]), a, b, metric=metric)
