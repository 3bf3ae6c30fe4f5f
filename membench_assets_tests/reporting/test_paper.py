"""What goes into a paper or a README: LaTeX, the badge and the methods."""

from xml.etree import ElementTree

import pytest

from membench_assets.errors import MembenchError
from membench_assets.reporting.badge import badge, chosen_score
from membench_assets.reporting.charts import COLOURS
from membench_assets.reporting.methods import methods
from membench_assets.types import Status
from membench_assets_tests.reporting.made_up import MARKUP, entry, golds, report, split

GOLD = golds(10)
HALF = [1, 0] * 5


def test_latex_has_intervals_n_and_the_terms():
    text = report(split(GOLD, [entry("a_b", GOLD, HALF)], version="0123456789", notes=["100% & more"])).latex()
    assert r"a\_b & small & 50.0 [19.9, 80.1] & 100.0 [72.2, 100.0]" in text
    assert all(
        part in text for part in ("n=10", "data version 01234567", "Reader small: local:small", r"100\% \& more")
    )


@pytest.mark.parametrize(
    ("scores", "fields", "figure", "in_colour"),
    [
        (HALF, {"name": "heldout"}, "f1 50.0 [19.9, 80.1], n=10", True),
        (HALF, {}, "f1 50.0 [19.9, 80.1], n=10", False),
        (HALF, {"name": "heldout", "notes": ["contaminated: tuned on"]}, "f1 50.0 [19.9, 80.1], n=10", False),
        ([1] * 9 + [Status.FAILED], {"name": "heldout"}, "f1 90.0-100.0 (9 of 10)", False),
    ],
)
def test_a_badge_is_in_colour_only_for_a_whole_held_out_score(scores, fields, figure, in_colour):
    picture = ElementTree.fromstring(
        badge(*chosen_score([split(GOLD, [entry(MARKUP, GOLD, scores)], **fields)], None, None, None))
    )
    _, _, label, ground, value = picture
    assert label.text.startswith(f"{MARKUP} on bench") and ("contaminated" in label.text) == ("notes" in fields)
    assert (value.text, ground.get("fill") == COLOURS[0]) == (figure, in_colour)


def test_a_badge_takes_the_first_try_of_the_latest_round():
    tries = [
        entry("s", GOLD, [1] * n + [0] * (10 - n), round=r, attempt=a) for n, r, a in ((9, 1, 1), (4, 2, 1), (10, 2, 2))
    ]
    splits = [split(GOLD, [entry("s", GOLD, HALF), entry("t", GOLD, HALF)]), split(GOLD, tries, name="heldout")]
    assert chosen_score(splits, "s", None, None)[0].value == 0.4
    assert chosen_score(splits, "t", None, "evidence")[0].metric == "evidence_all"
    with pytest.raises(MembenchError, match="Name one system as SYSTEM: s, t"):
        chosen_score(splits[:1], None, None, None)


def test_the_methods_claim_no_more_than_was_done():
    lines = [
        entry("s", GOLD, HALF, settings={"settings": {"recall": {"budget_tokens": 1000}}}),
        entry("i", GOLD, HALF, imported=True),
    ]
    tuning, held = split(GOLD, lines, pending=["late"]), split(GOLD, lines, name="heldout", looks=3)
    [opened, *_], [locked, *works] = methods([tuning]), methods([tuning, held])
    assert "were not held out" in opened and "unfinished" in opened and "locked" not in opened
    assert all(
        part in locked for part in ("of i were made elsewhere, with no lock", "3 configurations", "1,000 tokens for s")
    )
    assert [work.split(".")[0] for work in works] == ["[1] Wilson", "[2] Holm"]
