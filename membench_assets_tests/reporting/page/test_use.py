"""The report in Chromium, as someone uses it for a paper or a post."""

from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest
from playwright.sync_api import expect

from membench_assets.reporting.charts import COLOURS
from membench_assets_tests.reporting.browsing import LAPTOP, PAPER, PHONE, cells, cut_off, listed
from membench_assets_tests.reporting.made_up import entry, golds, report, split

pytestmark = pytest.mark.publishing

GOLD = golds(30) + golds(30, "t", question_type="temporal")
HELD = golds(10, "h") + golds(10, "i", question_type="temporal")


def two_splits():
    """The order of the two systems differs between them."""
    tuning = [
        entry("new", GOLD, [1] * 50 + [0] * 10, tokens=900),
        entry("old", GOLD, [0] * 2 + [1] * 45 + [0] * 12 + [1]),
    ]
    held = [entry("new", HELD, [1] * 5 + [0] * 15, round=1, tokens=900), entry("old", HELD, [1] * 20, round=1)]
    return report(split(GOLD, tuning), split(HELD, held, name="heldout"))


def test_the_summary_and_held_out_results_come_first(show):
    page = show(two_splits())
    assert page.locator("h2").all_inner_texts()[:3] == ["Summary", "bench, held-out split", "bench, tuning split"]
    assert cells(page.locator("#summary .grid").first)[0] == [
        *("bench, held-out split", "f1", "old (round 1)", "100.0 [83.9, 100.0]", "20"),
        "It leads new (round 1) by more than chance.",
    ]


def test_two_systems_side_by_side(show):
    page = show(two_splits())
    expect(page.locator("[name=against]")).to_be_disabled()
    page.select_option("[name=system]", "new / small")
    page.select_option("[name=against]", "old / small")
    assert listed(page) == ["q0", "q1", "t17", "t18", "t19", "t29"]
    page.select_option("[name=outcome]", "only the second is right")
    assert listed(page) == ["t29"]
    answers = page.locator("summary .pair > span")
    expect(answers).to_have_text(["\u2717new says so", "\u2713old says so"])
    left, right = (one.bounding_box() for one in answers.all())
    assert left["y"] == right["y"] and left["x"] + left["width"] <= right["x"]


def test_back_and_a_copied_address_give_the_same_view(show):
    def view(page):
        controls = page.evaluate("Object.fromEntries(new FormData(document.getElementById('filters')))")
        return controls, listed(page), [one.get_attribute("data-id") for one in page.locator(".question[open]").all()]

    page = show(two_splits())
    views = [view(page)]
    for step in (
        lambda: page.select_option("[name=type]", "temporal"),
        lambda: page.select_option("[name=outcome]", "wrong"),
        lambda: page.locator("[name=search]").press_sequentially("about t2"),
        lambda: page.locator("[data-id=t21] > summary").press("Enter"),
    ):
        step()
        views.append(view(page))
    assert (len(views[3][1]), views[3][2], views[4][2]) == (10, [], ["t21"])

    copied = show(two_splits(), "#" + page.url.partition("#")[2])
    assert view(copied) == views[4]
    expect(copied.locator("[data-id=t21] > summary")).to_be_in_viewport()
    for earlier in reversed(views[:4]):
        page.go_back()
        expect(page.locator("[name=search]")).to_have_value(earlier[0]["search"])
        expect(page.locator(".question")).to_have_count(len(earlier[1]))
        expect(page.locator(".question[open]")).to_have_count(0)
        assert view(page) == earlier


def test_an_address_reaches_past_the_first_rows_and_says_what_is_not_there(show):
    page = show(two_splits(), "#questions?open=t28&system=gone&split=bench-heldout")
    expect(page.locator("[data-id=t28] .detail")).to_be_in_viewport()
    expect(page.locator("#lost")).to_have_text("The address names what this view does not have: bench-heldout, gone.")


@pytest.mark.parametrize("kind", ["png", "svg"])
def test_the_keyboard_saves_a_chart_as_an_image(show, kind):
    page = show(two_splits(), color_scheme="dark")
    page.locator("figcaption button").first.focus()
    if kind == "svg":
        page.keyboard.press("Tab")
    with page.expect_download() as saving:
        page.keyboard.press("Enter")
    content = saving.value.path().read_bytes()
    assert saving.value.suggested_filename == f"bench-heldout-ranking-f1.{kind}"
    if kind == "png":
        assert content.startswith(b"\x89PNG")
    else:
        picture = ElementTree.fromstring(content)
        assert picture[0].get("fill") == "white" and "old (round 1)" in picture.itertext()


def test_nothing_is_cut_off_on_a_phone_a_laptop_or_paper(show):
    gold = [one for n in range(9) for one in golds(3, f"k{n}-", question_type=f"a-long-kind-of-question-{n}")]
    names = [f"a-memory-system-with-a-very-long-and-descriptive-name-number-{n}" for n in range(2)]
    names += [f"system-{n}" for n in range(32)]
    lines = [entry(name, gold, [(n + q) % 3 > 0 for q in range(27)], tokens=50 + n) for n, name in enumerate(names)]
    page = show(report(split(gold, lines)))
    legend = page.locator("figure[data-name$=tokens-f1] .role-legend-label text")
    assert sorted(legend.all_text_contents()) == sorted(names)
    assert [cut_off(page, PHONE), cut_off(page, LAPTOP), cut_off(page, 1300), cut_off(page, PAPER, "print")] == [[]] * 4


def test_a_system_has_one_colour_in_every_chart(show):
    marks = show(two_splits()).evaluate(
        """[...document.querySelectorAll(".role-mark.mark-symbol path")].map((one) =>
            [one.__data__.datum.line.split(" ")[0], one.getAttribute("fill")])"""
    )
    assert len(marks) >= 16
    assert sorted(set(map(tuple, marks))) == [("new", COLOURS[1]), ("old", COLOURS[0])]


# Machado, Oliveira and Fernandes' matrices for full protanopia and deuteranopia, on linear RGB.
@pytest.mark.parametrize(
    "vision",
    [
        [[0.152286, 1.052583, -0.204868], [0.114503, 0.786281, 0.099216], [-0.003882, -0.048116, 1.051998]],
        [[0.367322, 0.860646, -0.227968], [0.280085, 0.672501, 0.047413], [-0.011820, 0.042940, 0.968881]],
    ],
)
def test_the_colours_stay_apart_for_colour_blind_readers(vision):
    def nearest(colours):
        seen = [
            np.clip(vision @ (np.array([*bytes.fromhex(one[1:])]) / 255) ** 2.2, 0, 1) ** (1 / 2.2) for one in colours
        ]
        return min(np.linalg.norm(a - b) for a, b in combinations(seen, 2))

    assert nearest(COLOURS) > 0.15 > nearest(["#1f77b4", "#ff7f0e", "#2ca02c", "#d62728", "#9467bd"])


def test_a_dark_theme_gives_a_dark_page_that_prints_light(show):
    def brightness(selector, style):
        colours = page.eval_on_selector_all(selector, f"(all) => all.map((one) => getComputedStyle(one).{style})")
        return [sum(map(int, colour[4:-1].split(","))) / 3 for colour in colours]

    page = show(two_splits(), color_scheme="dark")
    labels = "figure :is(.role-axis, .role-title, .role-legend) text"
    assert max(brightness("body, select", "backgroundColor")) < 40
    assert min(brightness(labels, "fill") + brightness("td, h2", "color")) > 150
    assert set(
        page.eval_on_selector_all("figure svg", "(all) => all.map((one) => getComputedStyle(one).backgroundColor)")
    ) == {"rgba(0, 0, 0, 0)"}
    page.emulate_media(media="print")
    assert (brightness("body", "backgroundColor"), max(brightness(labels, "fill")) < 110) == ([255], True)
