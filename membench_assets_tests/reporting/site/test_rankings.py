"""Which scores a board ranks together, and how."""

from dataclasses import replace

import pytest

from membench_assets.errors import MembenchError
from membench_assets.reporting.site import rankings
from membench_assets.reporting.site.addresses import line_names
from membench_assets.reporting.site.listings import Submission, listings
from membench_assets.reporting.statistics.compare import compare
from membench_assets.reporting.statistics.sides import sides_of
from membench_assets.reporting.tables.leaderboard import leaderboards
from membench_assets.types import Status, Usage
from membench_assets_tests.reporting.made_up import entry, golds, grading, split

GOLD = golds(60)
RECIPE = {"settings": {"model": "local:small", "base_url": "http://127.0.0.1:1"}, "prompt": "{question}"}


def scored(right, gaps=0, gap=Status.REFUSED):
    return [1] * right + [0] * (60 - right - gaps) + [gap] * gaps


def bundle(name, scores, *, reading=(), judge=(), system=(), **fields):
    """One system, whose only score is a judge's."""
    made = entry(name, GOLD, scores, evidence=(), **dict(system))
    graded = replace(grading(GOLD, scores, "j", "accuracy"), **dict(judge))
    made = replace(
        made, readings=[replace(made.readings[0], **{"settings": RECIPE, "gradings": [graded]} | dict(reading))]
    )
    results = replace(split(GOLD, [made], name="heldout", version="v1", judges={graded.judge: {}}), **fields)
    return Submission(f"of-{name}", {}, (), {results.benchmark: "questions"}, (), [results], leaderboards([results]))


def contest(*bundles):
    found = [one for submission in bundles for one in listings(submission)]
    [only] = rankings.contests(found, line_names(found))
    return only


def ranks(ranking):
    return {one.row.system: ranking.rank(place) for place, one in enumerate(ranking.listings)}


def test_ties_share_a_rank_by_the_test_that_compare_makes():
    bundles = [bundle(name, scored(right)) for name, right in {"c": 39, "a": 58, "d": 10, "b": 40}.items()]
    [ranking] = contest(*bundles).rankings
    assert ranks(ranking) == {"a": "1", "b": "2=", "c": "2=", "d": "4"}
    together = split(GOLD, [one.splits[0].entries[0] for one in bundles])
    row = compare(list(sides_of(together)), "d", "b")[0]
    assert ranking.finding(3, 1).lead.scored.lead[:4] == pytest.approx((row.difference, row.ci_low, row.ci_high, row.p))


def test_gaps_buy_no_tie():
    [ranking] = contest(bundle("a", scored(50)), bundle("shy", scored(5, gaps=55))).rankings
    assert ranks(ranking) == {"a": "1", "shy": "2"}


@pytest.mark.parametrize(
    "other_names",
    [
        {"benchmark": "renamed"},
        {"reading": {"reader": "renamed"}},
        {"judge": {"judge": "renamed"}},
        {"reading": {"settings": RECIPE | {"settings": {"model": "local:small", "base_url": "http://127.0.0.1:2"}}}},
    ],
)
def test_names_and_addresses_do_not_set_a_score_apart(other_names):
    found = contest(bundle("a", scored(50)), bundle("b", scored(20), **other_names))
    assert ([ranks(one) for one in found.rankings], found.apart) == ([{"a": "1", "b": "2"}], {})


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ({"version": "v2"}, "it differs from ranking 1 in the data"),
        ({"gold": golds(60, evidence=(2,))}, "it differs from ranking 1 in the data"),
        ({"split": "tuning", "version": "v2"}, "it differs from ranking 1 in the split"),
        ({"reading": {"model": "local:large"}}, "it differs from ranking 1 in the reader"),
        ({"reading": {"settings": RECIPE | {"prompt": "Think! {question}"}}}, "in the reader's settings or prompt"),
        ({"reading": {"usage": [Usage("q0", model="small-0613")]}}, "in the reader's settings or prompt"),
        ({"judge": {"model": "openai:kind"}}, "it differs from ranking 1 in the judge"),
        ({"judge": {"protocol_hash": "lenient"}}, "in the judge's protocol"),
        ({"judges": {"j": {"votes": 3}}}, "in the judge's settings"),
        ({"judges": {}}, "does not record its judge's settings"),
        ({"reading": {"settings": {"settings": {}}}}, "does not record its reader's prompt"),
        ({"version": ""}, "does not record the version of its data"),
        ({"judge": {"protocol": "published by x"}}, "whose rules are not in the bundle"),
        ({"reading": {"reader": "self", "model": None}}, "the bundle names no reader"),
        ({"notes": ["contaminated: once tuned on"]}, "contaminated: once tuned on"),
        ({"system": {"ceiling": True}}, "built from the gold"),
        ({"system": {"round": 1, "attempt": 2}}, "a later try of its round"),
        ({"scores": scored(59, 1, Status.NOT_ASKED)}, "the run is unfinished (odd has 1 not_asked)"),
    ],
)
def test_what_is_not_like_for_like_stands_apart_with_the_reason(change, why):
    found = contest(bundle("a", scored(50)), bundle("b", scored(20)), bundle("odd", **{"scores": scored(60)} | change))
    assert [ranks(one) for one in found.rankings] == [{"a": "1", "b": "2"}]
    [(apart, reason)] = found.apart.items()
    assert apart.row.system == "odd" and reason.endswith(why)


def test_too_many_scores_are_refused(monkeypatch):
    monkeypatch.setattr(rankings, "MAX_RANKED", 2)
    with pytest.raises(MembenchError, match="has 3 scores on the same terms; the limit is 2"):
        contest(*(bundle(name, scored(9)) for name in "abc"))
