"""`membench board` on the bundles of separate projects, and the workflow that publishes it."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest
import yaml
from click.testing import CliRunner
from playwright.sync_api import expect

from membench_assets.cli import main
from membench_assets.hygiene.verify import verified, verify
from membench_assets.reporting.site.addresses import line_names
from membench_assets.reporting.site.listings import listings
from membench_assets.reporting.site.rankings import contests
from membench_assets.reporting.text import to_json
from membench_assets.store.files import file_hash
from membench_assets.workflows.publishing import _submission
from membench_assets_tests.hygiene.building import build
from membench_assets_tests.hygiene.kit import commit, git, raise_scores, rewrite
from membench_assets_tests.projects import ROOT, SAMPLE, Project
from membench_assets_tests.reporting.browsing import LAPTOP, PAPER, PHONE, browsing, cells, cut_off
from membench_assets_tests.reporting.made_up import MARKUP
from membench_assets_tests.servers import OpenAIServer

LATEST = """
import os, pathlib
pathlib.Path(os.environ.get("RAN", os.devnull)).touch()

class Latest:
    def reset(self): ...
    def ingest(self, items): self.items = items
    def query(self, question, budget): return self.items[-2:]
"""
PRICE = {"input": 10, "output": 10}
WORKFLOW = yaml.safe_load((ROOT / "examples/ci/board.yml").read_text())["jobs"]["build"]["steps"]


@pytest.fixture(scope="module")
def server():
    with OpenAIServer(lambda prompt: '{"label": "CORRECT"}' if "CORRECT" in prompt else "Salt and Crumb") as server:
        yield server


@pytest.fixture(scope="module")
def exported(tmp_path_factory, server):
    """The first two differ in every name, and in nothing that matters. The third has another reader."""
    folder = tmp_path_factory.mktemp("board")
    for name, benchmark, systems, reader, model in (
        ("first", "sample", {"ours": {"kind": "bm25", "recall": {"k": 8}}, "none": {}}, "small", "openai:small"),
        ("second", "talks", {"ours": {"kind": "latest:Latest"}}, "tiny", "openai:small"),
        ("third", "sample", {"big": {"kind": "bm25", "recall": {"k": 7}}}, "small", "openai:large"),
    ):
        project = Project(folder / name)
        (project.root / "latest.py").write_text(LATEST)
        project.config = {
            "benchmarks": {benchmark: SAMPLE | {"tuning": 0.4, "per_type": 2}},
            "systems": systems,
            "readers": {reader: {"model": model, "base_url": server.url, "price": PRICE}},
            "judges": {f"judge-of-{name}": {"model": "openai:judge", "base_url": server.url}},
        }
        build(project)
        project.cli("lock")
        build(project)
        project.cli("export", folder / "bundles" / name, "--with-source")
    return folder / "bundles"


@pytest.fixture
def bundles(exported, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Path(shutil.copytree(exported, "bundles"))


def board(*arguments, exit_code=0):
    result = CliRunner().invoke(main, ["board", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_a_board_ranks_like_with_like_and_runs_no_code(bundles, chromium, tmp_path, monkeypatch):
    monkeypatch.setenv("RAN", str(tmp_path / "ran"))
    before = contents(bundles)
    assert board(*sorted(bundles.iterdir())).stdout.splitlines()[0] == "site/index.html"
    assert not (tmp_path / "ran").exists() and contents(bundles) == before
    with browsing(chromium) as visit:
        page = visit(tmp_path / "site/index.html")
        assert page.locator("script").count() == 0
        expect(page.locator("h3").first).to_have_text("Ranking 1: All evidence recalled, held-out split")
        assert len(cells(page.locator(".grid").first)) == 4
        judged = page.locator("h3:has-text('Accuracy, held-out') + p")
        expect(judged).to_contain_text("Reader: openai:small")
        rows = {row[1]: row for row in cells(page.locator("h3:has-text('Accuracy, held-out') + p + .grid"))}
        assert rows.keys() == {"ours (round 1) from first", "ours (round 1) from second", "none (round 1)"}
        rank, _, _, _, n, tokens, cost, looks, ties = rows["none (round 1)"]
        assert (rank, n, looks, ties.count("ours")) == ("1=", "8", "2", 2) and int(tokens) and float(cost[1:])
        apart = cells(page.locator("h3:text('Not ranked') ~ .grid"))
        assert {(row[0].split()[0], row[3], row[-1].partition(" in the ")[2]) for row in apart} == {
            ("big", "openai:large as small", "reader")
        }
        expect(page.locator("figure").first).to_contain_text("All evidence recalled against tokens")
        expect(page.locator("#verification")).to_contain_text("a whole bundle can be made up")
        sizes = (PAPER, "print"), (PHONE,), (LAPTOP,)
        assert [cut_off(page, *size) for size in sizes] == [[]] * 3
        page.get_by_role("link", name="big (round 1)").first.click()
        expect(page.locator("h1")).to_have_text("big, from third")
        expect(page.locator("#terms")).to_contain_text("kind bm25, recall.k 7")
        assert [cut_off(page, *size) for size in sizes] == [[]] * 3


def test_the_commands_on_an_entrys_page_rebuild_its_scores(bundles, chromium, tmp_path, server):
    [_, entry] = board(bundles / "second").stdout.splitlines()
    with browsing(chromium) as visit:
        page = visit(tmp_path / entry)
        commands = page.locator("#rebuild pre").inner_text().splitlines()
        shutil.copy(tmp_path / "site/entries" / page.get_by_text("download the bundle").get_attribute("href"), tmp_path)
    for program, *words in map(shlex.split, commands):
        if program == "cd":
            os.chdir(*words)
            project = Project(Path.cwd())  # adds the dataset, which no bundle has
            project.config = None
        elif program == "membench":
            project.cli(*words)
        else:
            subprocess.run([sys.executable if program == "python" else program, *words], check=True)

    def scores(rows):
        own = (row for row in rows if row["unit"] == "score" and row["split"] != "tuning+heldout")
        return {(r["split"], r["attempt"], r["judge"], r["metric"], r["question_type"]): r["value"] for r in own}

    published = scores(json.loads((tmp_path / "bundles/second/leaderboard.json").read_text()))
    tried_again = {(split, 2, *rest): value for (split, _, *rest), value in published.items() if split == "heldout"}
    assert (
        tried_again
        and scores(json.loads(project.cli("leaderboard", "--format", "json").stdout)) == published | tried_again
    )


def test_terms_come_from_the_record_also_in_a_clone_and_after_an_edit(bundles, exported, tmp_path):
    def ranked(*folders):
        submissions = [_submission(str(one), verified(one)) for one in folders]
        listed = [one for submission in submissions for one in listings(submission)]
        [contest] = contests(listed, line_names(listed))
        judged = (
            one.listings for one in contest.rankings if one.listings[0].row.round and one.listings[0].row.judge_model
        )
        return sorted(
            sorted((Path(one.submission.name).name, one.side.judge) for one in own if one.row.system == "none")
            for own in judged
        )

    project = Project(shutil.copytree(exported.parent / "first", tmp_path / "hot"))
    project.config = yaml.safe_load((project.root / "membench.yaml").read_text())
    project.config["judges"]["judge-of-first"]["temperature"] = 0.9
    build(project)
    shutil.rmtree(project.root / "data")
    project.cli("export", tmp_path / "clone")
    rewrite(bundles / "first", "sheets.jsonl", lambda text: text.replace('"overflow":"drop"', '"overflow":"report"'))
    assert ranked(bundles / "first", tmp_path / "clone") == [
        [("clone", "judge-of-first")],
        [("clone", "judge-of-first (earlier)"), ("first", "judge-of-first")],
    ]


def test_a_tampered_bundle_leaves_the_site_as_it_was(bundles):
    board(bundles / "first")
    before, grades = contents("site"), "results/sample/heldout/big/round-1/small/metrics/grades.jsonl"
    rewrite(bundles / "third", grades, raise_scores)
    (bundles / "second/sheets.jsonl").write_text("")
    told = board(*bundles.iterdir(), exit_code=1).stderr
    assert all(part in told for part in ("second does not verify", "third does not verify", "No site was written"))
    assert contents("site") == before


def test_a_bundles_text_stays_text(bundles, chromium, tmp_path):
    """Whoever forges a whole bundle can put any text in it, and still have it verify."""
    forged, name = bundles / "first", f"../-x $(touch ran) {MARKUP}"
    tuning, heldout = (forged / "sheets.jsonl").read_text().splitlines()
    for old in ('"none"', '"openai:small"', '"single-hop"'):
        tuning = tuning.replace(old, json.dumps(name))
    rewrite(forged, "sheets.jsonl", lambda _: f"{tuning}\n{heldout}")
    rewrite(forged, "leaderboard.json", lambda _: to_json(verify(forged).rows))
    (forged / "page.html").write_text(MARKUP)
    index = json.loads((forged / "bundle.json").read_text())
    index["files"]["page.html"], index["missing"], index["versions"]["membench"] = (
        file_hash(forged / "page.html"),
        [MARKUP],
        MARKUP,
    )
    (forged / "bundle.json").write_text(json.dumps(index))
    pages = board(forged, "--title", MARKUP).stdout.splitlines()
    assert all(re.fullmatch(r"site/(\w+/)?[a-z0-9-]+\.(html|zip)", path.as_posix()) for path in contents("site"))
    with browsing(chromium) as visit:
        shown = [visit(tmp_path / path) for path in pages]
        assert [page.locator("img, script").count() for page in shown] == [0] * len(pages)
        expect(shown[0].locator("h1")).to_have_text(MARKUP)
        expect(shown[0].locator("figure", has_text="<img src").first).to_be_visible()
        [own] = [page for page in shown if page.title().startswith("../")]
        assert ["membench", "run", f"--system={name}"] in map(shlex.split, own.locator("pre").inner_text().splitlines())


def test_building_again_drops_what_has_gone_and_keeps_the_publishers_files(bundles):
    board(*bundles.iterdir())
    Path("site/CNAME").touch()
    for name, parent in ("first", "a"), ("third", "b"), ("third", "c"):
        shutil.copytree(bundles / name, f"{parent}/export")
    told = board("a/export", "b/export", "c/export").stderr
    assert "c/export is the same as b/export" in told
    names = sorted(re.sub(r"-\w{8}\.", ".", path.name) for path in contents("site"))
    assert names == [
        *("CNAME", "a-export-none.html", "a-export-ours.html", "a-export.zip", "b-export-big.html", "b-export.zip"),
        "index.html",
    ]
    with ZipFile(next(Path("site/downloads").iterdir())) as archive:
        assert "bundle.json" in archive.namelist()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("bundles", "bundles is not a bundle"),
        ("bundles/first --out bundles/first/site", "is inside the bundle"),
        ("bundles/first --out blog", "would overwrite what is in blog"),
        ("bundles/first --out blog/index.html", "would overwrite"),
        ("bundles/first " * 501, "the limit is 500"),
    ],
    ids=range(5),
)
def test_what_is_refused(bundles, arguments, message):
    Path("blog").mkdir()
    Path("blog/index.html").write_text("mine")
    assert message in board(*arguments.split(), exit_code=1).stderr


def test_the_workflow_takes_a_pull_request_of_one_bundle_and_no_more(exported, project):
    def step(words, check=False):
        [script] = [one["run"] for one in WORKFLOW if words in one.get("run", "")]
        environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
        return subprocess.run(["bash", "-e", "-c", script], cwd=project.root, env=environment, check=check).returncode

    def proposed(*names, edit=None):
        for name in names:
            shutil.copytree(exported / name, project.root / "bundles" / name)
        if edit:
            (project.root / edit).write_text("changed")
        commit(project)
        return step("git diff")

    commit(project)
    assert proposed("first") == 0
    step("membench board", check=True)
    shutil.rmtree(project.root / "site")
    for refused in (
        {"names": ("second", "third")},
        {"names": ("second",), "edit": "requirements.txt"},
        {"edit": "bundles/x"},
    ):
        assert proposed(*refused.pop("names", ()), **refused) == 1
        git(project, "reset", "--hard", "HEAD^")
