"""What the report must not get wrong, as it is read in Chromium."""

import json
from dataclasses import replace

import pytest
from msgspec.structs import replace as changed
from playwright.sync_api import expect

from membench_assets.reporting.statistics.compare import compare
from membench_assets.reporting.statistics.sides import sides_of
from membench_assets.reporting.tables.comparison import format_comparisons
from membench_assets.types import Passage, Status
from membench_assets_tests.projects import ROOT
from membench_assets_tests.reporting.browsing import browsing, cells, listed
from membench_assets_tests.reporting.made_up import entry, golds, grades, report, split
from membench_assets_tests.servers import OpenAIServer

pytestmark = pytest.mark.publishing

GOLD = golds(60)
LEADS = "h3:text('Is the lead real?') ~ .grid"


def test_the_lead_is_that_of_the_first_line_of_the_table(show):
    lucky = entry("lucky", GOLD, [1] * 10 + [Status.REFUSED] * 50)
    page = show(report(split(GOLD, [lucky, entry("steady", GOLD, [1] * 45 + [0] * 15), entry("poor", GOLD, [0] * 60)])))
    assert [row[0] for row in cells(page.locator("#bench-tuning .grid").first)] == ["steady", "lucky", "poor"]
    expect(page.locator("h4", has_text="F1: the lead of")).to_have_text("F1: the lead of steady")
    assert [(row[0], row[-1]) for row in cells(page.locator(LEADS).first)] == [
        ("lucky", "no verdict"),
        ("poor", "more than chance"),
    ]
    [_, _, first, _, _, verdict] = cells(page.locator("#summary .grid").first)[0]
    assert (first, verdict) == ("steady", "No verdict: 50 questions with no score could decide it.")


def test_each_p_says_what_it_corrects_for(show):
    results = split(
        GOLD, [entry(name, GOLD, [1] * n + [0] * (60 - n)) for name, n in (("a", 50), ("b", 44), ("c", 43))]
    )
    page = show(report(results))
    rows = compare(list(sides_of(results)), "a", "b", metric="f1")
    assert cells(page.locator(LEADS).first)[0][3] == f"{rows[0].p:.3f}"
    expect(page.locator(LEADS).first.locator("th").nth(4)).to_have_text("p (Holm)for 3 pairs")
    told = format_comparisons([changed(one, won_ids=None) for one in rows], "table", {})
    assert "p (Holm) corrects for the 1 `overall` row of this output" in told


def test_the_adversarial_column_says_what_it_is(show):
    gold = golds(4) + golds(2, "a", question_type="adversarial", headline=False, abstention=True)
    page = show(report(split(gold, [entry("mute", gold, [0, 0, 0, 0, 1, 1])])))
    expect(page.locator("th", has_text="adversarial").first).to_have_text("adversarialf1, n=2")
    note = page.locator("#bench-tuning .notes").first
    for words in ("the headline leaves these questions out", "always abstaining passes them all", "f1 scores whether"):
        expect(note).to_contain_text(words)


def test_a_question_shows_each_piece_of_evidence_that_was_missed(show):
    gold = golds(1, evidence=(1, 2, 3, 4, 5, 6))
    system = entry("s", gold, [0])
    halves = Passage(5, (0, 6)), Passage(5, (7, 19))
    recall = changed(
        system.recalls[0], passages=(Passage(1), Passage(2, (0, 4)), *halves, Passage(6)), over_budget=(3,)
    )
    reading = replace(system.readings[0], answers=[changed(system.readings[0].answers[0], dropped=1)])
    system = replace(system, recalls=[recall], evidence=grades(gold, [0], "evidence_all"), readings=[reading])
    page = show(report(split(gold, [system])), "#questions?open=q0")
    expect(page.locator(".detail")).to_contain_text("Cause: evidence not recalled.")
    expect(page.locator(".missed")).to_have_text(
        [
            "Piece 2, recalled in part: Turn 2 of the talk.",
            "Piece 3, returned, but over the budget: Turn 3 of the talk.",
            "Piece 4, not recalled: Turn 4 of the talk.",
            "Piece 6, recalled at rank 5, but dropped for the reader's window: Turn 6 of the talk.",
        ]
    )


def test_a_capped_run_with_a_failure_gives_no_verdict_and_the_causes(project, chromium):
    (project.root / "fussy.py").write_text(
        "class Fussy:\n"
        "    def reset(self): ...\n"
        "    def ingest(self, items): ...\n"
        "    def query(self, question, budget):\n"
        "        if 'name of' in question:\n"
        "            raise KeyError('no index for names')\n"
        "        return []\n"
    )
    with OpenAIServer("Salt and Crumb") as server, browsing(chromium) as visit:
        project.config["systems"] = {"bm25": {}, "fussy": {"kind": "fussy:Fussy"}}
        project.config["readers"] = {"small": {"model": "openai:real-name", "base_url": server.url, "max_tokens": 9}}
        project.cli("run", "--max-calls", 5, exit_code=1)
        page = visit(project.results / "report.html", "#questions?system=fussy+/+small&open=harbour-0")
        assert {row[-1] for table in page.locator(LEADS).all() for row in cells(table)} == {"no verdict"}
        expect(page.locator("#summary")).to_contain_text("No verdict: the run is unfinished")
        expect(page.locator(".detail")).to_contain_text("No recall: it failed.")
        expect(page.locator(".detail")).to_contain_text("fussy/recalls: KeyError: 'no index for names'")

        version = json.loads((project.results / "sample/all/questions.manifest.json").read_text())["version"]
        for terms in ("openai:real-name", "max_tokens 9", f"data version {version[:8]}", "sample.json (sha256:"):
            expect(page.locator("#summary")).to_contain_text(terms)


def test_a_regraded_import_is_marked_by_the_chosen_judge(project, chromium):
    case = json.loads((ROOT / "data/sample.json").read_text())[0]["sample_id"]
    rows = [{"question_id": f"{case}-{n}", "hypothesis": "x", "autoeval_label": {"label": True}} for n in range(3)]
    (project.root / "theirs.jsonl").write_text("\n".join(map(json.dumps, rows)))
    with OpenAIServer('{"label": "WRONG"}') as server, browsing(chromium) as visit:
        project.config["imports"] = {"theirs": {"benchmark": "sample", "path": "theirs.jsonl"}}
        project.config["judges"] = {"strict": {"model": "openai:m", "base_url": server.url}}
        project.cli("run")
        page = visit(project.results / "report.html", "#questions?outcome=wrong")
        expect(page.locator("[name=judge]")).to_have_value("accuracy by strict")
        assert listed(page) == [row["question_id"] for row in rows]
        page.select_option("[name=judge]", "accuracy by published")
        assert listed(page) == []
        page.select_option("[name=outcome]", "right")
        expect(page.locator(".marks .right")).to_have_count(3)
    assert "theirs/imported/strict" in project.cli("show").stdout


def test_a_held_out_page_is_marked_once_the_results_change(project, chromium):
    project.config["benchmarks"]["sample"]["tuning"] = 0.5
    project.config["systems"] = {"bm25": {}}
    for command in (["run"], ["lock"], ["run"], ["report", "--heldout"], ["report", "--split", "tuning"], ["run"]):
        project.cli(*command)
    pages = [project.results / f"report-{name}.html" for name in ("heldout", "part")]
    assert not any('id="old"' in path.read_text() for path in pages)
    for k in (2, 3):
        project.config["systems"]["bm25"] = {"recall": {"k": k}}
        project.cli("run")
    assert [path.read_text().count('id="old"') for path in pages] == [1, 1]
    with browsing(chromium) as visit:
        expect(visit(pages[0]).get_by_role("alert")).to_contain_text("This page is old")
    project.cli("report", "--heldout")
    assert 'id="old"' not in pages[0].read_text()
