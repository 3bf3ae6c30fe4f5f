"""The HTML report, in Chromium."""

from dataclasses import replace

from msgspec.structs import replace as changed
from playwright.sync_api import expect

from membench_assets.reporting.page import browser as limits
from membench_assets.reporting.results import Entry
from membench_assets.types import Item, Passage, Status
from membench_assets_tests.reporting.browsing import listed
from membench_assets_tests.reporting.made_up import HISTORY, MARKUP, entry, golds, grading, report, revealed, split

GOLD = golds(6) + golds(4, "t", question_type="temporal")


def systems():
    judges = [
        grading(GOLD, scores, name, "accuracy") for name, scores in (("a", [1] * 7 + [0] * 3), ("b", [1] * 6 + [0] * 4))
    ]
    good = entry("good", GOLD, [1] * 7 + [0] * 3, found=[1] * 9 + [0], tokens=900, judges=judges)
    judged = [grading(GOLD, [1] * 4 + [0] * 6, "a", "accuracy")]
    return [good, entry("cheap", GOLD, [1] * 4 + [0] * 6, tokens=50, cost=0.001, judges=judged)]


def test_charts_tables_and_the_question_browser(show):
    made = report(split(GOLD, systems()))
    page = show(made)
    names = [name.removeprefix("bench-tuning-") for name, _ in made.charts()]
    assert {"ranking-accuracy-by-a", "tokens-accuracy-by-a", "cost-accuracy-by-a", "types-accuracy-by-a", "causes"} <= {
        *names
    }
    expect(page.locator("figure svg.marks")).to_have_count(len(names))
    expect(page.locator("figure[data-name$=causes]")).to_contain_text("recalled but misread")
    expect(page.locator("tr", has_text="a (qa) and b (qa)")).to_contain_text("0.78")
    expect(page.locator("#bench-tuning tr", has_text="+30.0")).to_contain_text("could be chance")

    page.select_option("[name=outcome]", "systems differ")
    assert listed(page) == ["q4", "q5", "t0"]
    page.select_option("[name=type]", "temporal")
    assert listed(page) == ["t0"]
    page.select_option("[name=outcome]", "evidence not recalled")
    assert listed(page) == ["t3"]
    page.select_option("[name=system]", label="cheap / small")
    assert listed(page) == []
    page.select_option("[name=outcome]", "")
    page.fill("[name=search]", "ABOUT t2")
    assert listed(page) == ["t2"]

    page.click(".question > summary")
    page.click(".recall > summary")
    expect(page.locator(".detail")).to_contain_text("cheap says so")
    expect(page.locator("dl li")).to_have_text(["Ana: Turn 1 of the talk.", "Ana: Turn 5 of the talk."])
    expect(page.locator("dl li.evidence")).to_have_text(["Ana: Turn 1 of the talk."])


def test_markup_in_any_text_stays_text(show):
    gold = golds(2, MARKUP, question_type=MARKUP, answers=(MARKUP,), erratum=MARKUP) + golds(2)
    judged = grading(gold, [0, 1, Status.UNREADABLE, 1], "judge", "accuracy")
    judged = replace(judged, grades=[changed(grade, reason=MARKUP) for grade in judged.grades])
    results = split(gold, [entry(MARKUP, gold, [0, 1, 1, 1], judges=[judged])], notes=[MARKUP])
    page = show(report(replace(results, history=lambda case: [Item(n, MARKUP, speaker=MARKUP) for n in range(8)])))
    page.locator(".question > summary").first.click()
    page.click(".recall > summary")
    expect(page.locator("dl li.evidence")).to_have_text(f"{MARKUP}: {MARKUP}")
    expect(page.locator(".detail")).to_contain_text(f"judge: accuracy 0. {MARKUP}")
    expect(page.locator("#bench-tuning td.key").first).to_have_text(MARKUP)
    page.locator("figure[data-name*=ranking-f1] .mark-symbol path").first.hover()
    expect(page.locator("#vg-tooltip-element")).to_contain_text(MARKUP)
    assert (page.locator("img").count(), page.title()) == (0, "Results")


def test_two_thousand_questions_of_five_systems_build_one_page_of_rows(show):
    gold = golds(2000)
    page = show(report(split(gold, [entry(f"s{n}", gold, [n % 2] * 2000) for n in range(5)], cases=10)))
    assert len(listed(page)) == 25
    page.click("#more")
    assert len(listed(page)) == 50
    page.fill("[name=search]", "q1999")
    assert listed(page) == ["q1999"]
    expect(page.locator("#more")).to_be_hidden()


def test_held_out_text_is_not_in_the_file_unless_asked_for():
    held = golds(3, "secret", answers=("hidden gold",))
    splits = split(GOLD, systems()), split(held, [entry("good", held, [1, 0, 1], round=1)], name="heldout")
    for form in ("html", "json", "csv"):
        closed, opened = (getattr(report(*shown), form)() for shown in (splits, revealed(splits)))
        for text in ("What about secret1?", "hidden gold"):
            assert text in opened
            assert text not in closed
    assert "good (round 1)" in report(*splits).html()


def test_an_import_with_only_its_own_grades():
    own = grading(GOLD, [1] * 10, "published", "accuracy", "published by theirs")
    reading = replace(entry("theirs", GOLD, [0] * 10).readings[0], usage=(), gradings=[own])
    reading = replace(reading, answers=[changed(answer, prompt_tokens=None) for answer in reading.answers])
    made = report(split(GOLD, [Entry("theirs", imported=True, readings=[reading])]))
    [table] = made.chapters[1].sections[0].tables
    assert "not like for like" in table.title
    assert table.rows[0][4] in made.markdown()


def test_a_page_that_is_full_keeps_the_evidence(monkeypatch):
    monkeypatch.setattr(limits, "MAX_PAGE_CHARS", 2 * len(HISTORY[0].text))
    monkeypatch.setattr(limits, "MAX_RANK", 4)
    gold = golds(1)
    system = entry("s", gold, [1])
    deep = changed(system.recalls[0], passages=tuple(map(Passage, (7, 6, 5, 4, 3, 1))))
    [browsed] = limits.browse([split(gold, [replace(system, recalls=[deep])])])
    [recalled] = browsed.questions[0].recalls
    assert [passage.items for passage in browsed.passages] == [(1,), (7,), (6,)]
    assert (recalled.count, recalled.top, recalled.deeper) == (6, [1, 2, None, None], {5: 0})
