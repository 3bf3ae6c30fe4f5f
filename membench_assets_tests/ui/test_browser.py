"""The main paths, for someone who never opens a terminal. The tests go on from each other."""

import pytest
from playwright.sync_api import expect

from membench_assets_tests.faults import reply
from membench_assets_tests.servers import Response
from membench_assets_tests.ui.webserver import eventually, loopback_page

pytestmark = pytest.mark.ui


@pytest.fixture
def page(chromium, ui):
    with loopback_page(chromium, ui.url, width=1500, height=2400) as opened:
        yield opened


def shows(page, text):
    expect(page.get_by_text(text).first).to_be_visible()


def launch(page, ui, job):
    page.goto(f"/locations/membench_assets.definitions/jobs/{job}/playground")
    return run_of(ui, page.get_by_role("button", name="Launch Run"))


def run_of(ui, button):
    """The status in which the run that the button starts ends."""
    before = len(ui.runs())
    button.click()
    eventually(lambda: len(ui.runs()) > before)
    return ui.ended(ui.runs()[0]["id"])


def test_the_plan_is_read_before_anything_is_spent(page, ui):
    assert launch(page, ui, "plan") == "SUCCESS"
    shows(page, "Model calls: at most 36")
    page.get_by_text("Show Markdown").click()
    expect(page.get_by_role("row", name="tuning/bm25/r/answers <= 18")).to_be_visible()
    assert ui.reader.requests == []


def test_an_outage_is_seen_in_the_run_and_on_the_asset_and_the_run_goes_on_after_it(page, ui):
    ui.reader.reply = Response(500, "<b>down</b>")
    assert launch(page, ui, "refresh") == "FAILURE"
    shows(page, "18 failed: HTTP 500")
    run = page.url

    page.goto("/assets/tuning/bm25/r/j/grades?view=checks")
    shows(page, "0 of 18 have a result. 18 failed in tuning/bm25/r/answers: HTTP 500: <b>down</b>")

    ui.reader.reply = reply
    page.goto(run)
    assert run_of(ui, page.get_by_role("button", name="Re-execute all")) == "SUCCESS"


def test_an_asset_shows_its_columns_rows_and_plots_and_can_be_materialized(page, ui):
    page.goto("/assets/tuning/bm25/r/answers")
    shows(page, "A reader's answer to each question")
    shows(page, "hypothesis")
    shows(page, "harbour-0")
    shows(page, "Latest materialization")
    page.get_by_role("button", name="Plots").click()
    expect(page.locator("canvas").first).to_be_visible()

    page.get_by_role("button", name="Materialize").first.click()
    page.get_by_text("Select a partition or create one").click()
    page.get_by_role("menuitem", name="sample").click()
    page.get_by_text("Launch runs to materialize").click()
    assert run_of(ui, page.get_by_role("button", name="Launch 1 run")) == "SUCCESS"


def test_the_report_asset_links_to_the_report(page):
    page.goto("/assets/report")
    address = page.get_by_role("link", name="Open the report").get_attribute("href")
    page.goto(address)
    expect(page).to_have_title("Benchmark report: project")
    assert page.request.get(f"{address.rsplit('/', 2)[0]}/report.html").status == 404


def test_a_new_lock_has_a_page_with_no_reload(page, ui):
    assert launch(page, ui, "lock") == "SUCCESS"
    eventually(lambda: ui.shown("locks/bm25/round-1"))
    page.goto("/assets/locks/bm25/round-1")
    for label in ("looks at sample", "settings", "Latest materialization"):
        shows(page, label)
    expect(page.get_by_text("Never materialized")).to_have_count(0)


def test_the_nightly_regrade_is_one_switch(page, ui):
    page.goto("/locations/membench_assets.definitions/schedules/nightly_regrade")
    shows(page, "It is off until you turn it on here")
    page.locator("label:has(input[type=checkbox])").first.click()
    shows(page, "Next tick")
