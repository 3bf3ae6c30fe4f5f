import gzip
import json
import shutil

import pytest
from click.testing import CliRunner

from membench_assets.assets.leaderboard import leaderboard_rows
from membench_assets.cli import main
from membench_assets.hygiene.snapshots import read_snapshot, write_snapshot
from membench_assets.hygiene.verify import verify
from membench_assets.reporting.results import Entry
from membench_assets.store.files import file_hash
from membench_assets.types import Passage, Recall, Status
from membench_assets_tests.benchmarks.loading import load
from membench_assets_tests.hygiene.kit import raise_scores, rewrite
from membench_assets_tests.projects import SAMPLE

ROUND = "results/sample/heldout/words/round-1"
GRADES = f"{ROUND}/reader/metrics/grades.jsonl"


@pytest.fixture(scope="module")
def exported(first_round, tmp_path_factory):
    folder = tmp_path_factory.mktemp("published")
    first_round.cli("export", folder)
    return folder


@pytest.fixture
def bundle(exported, tmp_path):
    return shutil.copytree(exported, tmp_path / "bundle")


def without_a_question(text):
    sheets = [json.loads(line) for line in text.splitlines()]
    for rows in (sheets[-1]["gold"], *(sheets[-1]["entries"][0]["entry"][key] for key in ("recalls", "recall_usage"))):
        rows.pop()
    return "\n".join(map(json.dumps, sheets))


def refusal(bundle):
    result = CliRunner().invoke(main, ["verify", str(bundle)], catch_exceptions=False)
    assert result.exit_code == 1
    return result.stderr


def test_a_bundle_verifies_with_no_project_and_gives_the_projects_figures(bundle, first_round, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    before = sorted(tmp_path.rglob("*"))
    result = CliRunner().invoke(main, ["verify", "bundle"], catch_exceptions=False)
    assert (result.exit_code, sorted(tmp_path.rglob("*"))) == (0, before)
    assert "words (round 1)" in result.stdout
    assert list(verify(bundle).rows) == leaderboard_rows(first_round.graph())


def test_what_a_bundle_holds(bundle, first_round):
    index = json.loads((bundle / "bundle.json").read_text())
    assert {
        *("membench.yaml", "README.md", "audit.md", "leaderboard.json", "judges/judge/locomo.yaml"),
        *("splits/sample.split.json", "splits/locks/words/round-1.tuning.json.gz"),
        *(GRADES, f"{ROUND}/reader/answers.jsonl", f"{ROUND}/recalls.manifest.json"),
        "results/sample/trials/words.1.json.gz",
    } <= index["files"].keys()
    record = {path.relative_to(first_round.root).as_posix() for path in first_round.root.glob("splits/[ls]*/*.json*")}
    assert {name.split("/")[1] for name in record} == {"ledger", "scores"}
    assert record <= index["files"].keys()
    assert {"membench", "python", "dagster"} <= index["versions"].keys()
    assert index["datasets"]["sample"]["source"]["sample.json"].startswith("sha256:")


def test_a_bundle_holds_no_dataset_and_no_password(bundle, first_round):
    files = [path for path in bundle.rglob("*") if path.is_file()]
    text = b"".join((gzip.decompress if path.suffix == ".gz" else bytes)(path.read_bytes()) for path in files).decode()
    assert "a-long-password" in (first_round.root / "membench.yaml").read_text()
    assert "a-long-password" not in text
    for case in load(first_round.root, **SAMPLE):
        answers = [answer for row in case.gold for answer in row.answers if len(answer) > len("Salt and Crumb")]
        assert not [one for one in (*answers, *(part.text for part in (*case.history, *case.questions))) if one in text]


def test_snapshots_keep_no_recalled_text(tmp_path):
    recall = Recall("q", Status.OK, 5, (Passage(text="a quote", sources=(1,)), Passage(2)), prompt="the history")
    write_snapshot(tmp_path / "s.gz", {"b": Entry("s", recalls=[recall])})
    (kept,) = read_snapshot(tmp_path / "s.gz")["b"].recalls
    assert kept == Recall("q", Status.OK, 5, (Passage(text="", sources=(1,)), Passage(2)), prompt="")


def test_changed_missing_and_added_files(bundle):
    (bundle / GRADES).write_text(raise_scores((bundle / GRADES).read_text()))
    (bundle / "splits/sample.split.json").unlink()
    (bundle / "results/extra.jsonl").touch()
    (bundle / "LICENSE").touch()
    assert sorted(verify(bundle).problems) == [
        "results/extra.jsonl is not listed in bundle.json",
        f"{GRADES} does not have its recorded hash",
        "splits/sample.split.json is missing",
    ]


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        (GRADES, raise_scores, "leaderboard.json differs from what the grades and the ledger give"),
        (GRADES, raise_scores, "grades.jsonl was edited after it was made"),
        ("results/sample/tuning/words/reader/metrics/grades.jsonl", raise_scores, "does not match its manifest"),
        ("leaderboard.json", lambda text: text.replace('"looks": 1', '"looks": 0'), "leaderboard.json differs"),
        ("sheets.jsonl", lambda text: text.splitlines()[0], f"the tables leave out {GRADES}"),
        ("sheets.jsonl", without_a_question, "the tables use 9 of the 10 rows"),
        ("sheets.jsonl", lambda text: text.replace("openai:scripted", "openai:weaker"), "leaderboard.json differs"),
        ("leaderboard.json", lambda text: "[]", "leaves out results"),
        (GRADES, raise_scores, "the tables leave out or change recorded scores"),
        ("sheets.jsonl", lambda text: text.replace("heldout/words/round-1", "tuning/words"), "but is not one"),
        ("sheets.jsonl", lambda text: text.replace('"questions":[{"id":"', '"questions":[{"id":"x'), "is damaged"),
        ("sheets.jsonl", lambda text: text.replace(GRADES, "../grades.jsonl"), "not a path inside its folder"),
    ],
)
def test_mending_the_hash_does_not_hide_a_change(bundle, name, change, message):
    rewrite(bundle, name, change)
    assert message in refusal(bundle)


def test_a_bundle_whose_ledger_was_cut_short(bundle):
    index = json.loads((bundle / "bundle.json").read_text())
    for path in sorted(bundle.glob("splits/ledger/*"))[2:]:
        del index["files"][f"splits/ledger/{path.name}"]
        path.unlink()
    (bundle / "bundle.json").write_text(json.dumps(index))
    assert all(part in refusal(bundle) for part in ("has lost the look", "has no record of these scores"))


@pytest.mark.parametrize("name", ["../beside", "results/../../beside", "{beside}", "..\\beside", "C:beside", ""])
def test_a_name_cannot_leave_the_folder(bundle, tmp_path, name):
    beside = tmp_path / "beside"
    beside.write_text("mine")
    index = json.loads((bundle / "bundle.json").read_text())
    index["files"][name.format(beside=beside)] = file_hash(beside)
    (bundle / "bundle.json").write_text(json.dumps(index))
    assert "not a path inside its folder" in refusal(bundle)
    assert beside.read_text() == "mine"


def test_links_newer_formats_and_other_folders_are_refused(bundle, tmp_path):
    assert "is not a bundle" in refusal(tmp_path)
    (bundle / "bundle.json").write_text('{"format": 3}')
    assert "newer membench" in refusal(bundle)
    (bundle / "bundle.json").write_text('{"a":' + "[" * 100_000)
    assert "nests deeper" in refusal(bundle)
    (bundle / "results/link").symlink_to(tmp_path)
    assert "is a link" in refusal(bundle)


def test_export_replaces_nothing_and_lists_what_is_outdated(locked, bundle, tmp_path):
    assert "not an empty folder" in locked.cli("export", bundle, exit_code=1).stderr
    locked.config["systems"]["words"]["recall"]["k"] = 4
    assert "left out" in locked.cli("export", tmp_path / "partial").stderr
    verified = verify(tmp_path / "partial")
    assert (verified.problems, {row.split for row in verified.rows}) == ([], {"heldout"})
