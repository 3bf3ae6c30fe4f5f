"""Each violation is planted in a copy of a project that passes."""

import gzip
import json
import shutil
from dataclasses import replace
from importlib.resources import files

import dagster as dg
import pytest

from membench_assets.assets.audit import audit
from membench_assets.assets.configurations import from_config
from membench_assets.defs.location import asset_definitions
from membench_assets.engine.steps import Launch
from membench_assets.hygiene.audit_prompts import check_prompts
from membench_assets.hygiene.audit_splits import SplitDataset, check_soft_leaks
from membench_assets.hygiene.locks import write_lock
from membench_assets.hygiene.splits import SplitFile
from membench_assets.types import CaseEntry, Recall, Status
from membench_assets_tests.benchmarks.loading import load
from membench_assets_tests.hygiene.conftest import PROMPT
from membench_assets_tests.projects import SAMPLE

ROUND = "data/results/sample/heldout/words/round-1"
SPLIT = "splits/sample.split.json"
LOCK = "splits/locks/words/round-1.json"


def edit(project, name, change):
    path = project.root / name
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


def entries(project):
    return sorted(project.root.glob("splits/ledger/*"))


def rename_system(path):
    path.write_text(path.read_text().replace("words", "other"))


def violations(project, check, graph=None):
    found = next(one for one in audit(graph or project.graph()).checks if one.name == check)
    return "\n".join(finding.text for finding in found.findings if finding.violation)


def example(project, split):
    """A question of that split with a gold answer of several words, whether or not it was sampled."""
    ids = json.loads((project.root / SPLIT).read_text())[split]
    pairs = (
        (question, gold.answers[0])
        for case in load(project.root, **SAMPLE)
        if case.id in ids
        for question, gold in zip(case.questions, case.gold, strict=True)
    )
    return next(pair for pair in pairs if len(pair[1].split()) >= 3)


def whole(name, cases, tuning=()):
    entries = [CaseEntry(case.id, "", 0, 0, case.questions, links=case.links) for case in cases]
    gold = [row for case in cases for row in case.gold]
    return SplitDataset(name, entries, gold, SplitFile(1, name, {}, list(tuning), []), True, {})


def test_an_honest_round_passes_and_gets_its_page(locked):
    assert "no violation" in locked.cli("audit").stdout
    page = (locked.results / "audit.md").read_text()
    assert page.count("| passed |") == 6
    assert all(part in page for part in ("1 lock, 5 results", "| sample | 2 | 3 |", "words (round 1)"))


def test_a_violation_fails_the_command_and_shows_on_the_page_by_id_only(locked):
    question, _ = example(locked, "heldout")
    (locked.root / "prompt.txt").write_text(f"{question.text}\n{PROMPT}")
    output = locked.cli("audit", exit_code=1).stdout
    page = (locked.results / "audit.md").read_text()
    assert all("VIOLATED" in text and question.id in text and question.text not in text for text in (output, page))


def test_a_fresh_clone_is_audited_against_its_dataset(locked):
    question, _ = example(locked, "heldout")
    shutil.rmtree(locked.root / "data")
    (locked.root / "prompt.txt").write_text(f"{question.text}\n{PROMPT}")
    assert question.id in locked.cli("audit", exit_code=1).stdout


def test_the_same_checks_run_in_dagster(locked):
    assert "1 lock, 5 results" in (locked.results / "audit.md").read_text()  # they came with `membench run`
    edit(locked, SPLIT, lambda split: split["tuning"].append(split["heldout"][0]))
    definitions = asset_definitions(locked.graph(), (), dg.ResourceDefinition.hardcoded_resource(Launch()))
    job = dg.define_asset_job("checks", dg.AssetSelection.checks_for_assets("report"))
    result = (
        dg.Definitions.merge(definitions, dg.Definitions(jobs=[job])).resolve_job_def("checks").execute_in_process()
    )
    checks = {one.check_name: one for one in result.get_asset_check_evaluations()}
    assert [name for name, one in checks.items() if one.passed] == [
        "lineage",
        "locks",
        "prompts",
        "ledger",
        "soft_leaks",
    ]
    assert checks["splits"].severity == dg.AssetCheckSeverity.ERROR


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda split: split["heldout"].append(split["tuning"][0]), "in both splits"),
        (lambda split: split["heldout"].pop(), "in neither split"),
        (lambda split: split["tuning"].append(split["heldout"].pop()), "not the one that the ledger records"),
    ],
)
def test_an_edited_split(locked, change, message):
    edit(locked, SPLIT, change)
    assert message in violations(locked, "splits")


def test_a_deleted_split(locked):
    (locked.root / SPLIT).unlink()
    assert "its file in splits/ is missing" in violations(locked, "splits")


def test_held_out_cases_among_the_tuning_questions(locked):
    shutil.copy(locked.results / "sample/heldout/questions.jsonl", locked.results / "sample/tuning")
    assert "the tuning questions hold cases from outside" in violations(locked, "splits")


def test_one_dataset_under_two_names_with_two_splits(locked):
    locked.config["benchmarks"]["again"] = dict(SAMPLE)
    assert "again holds out cases that sample tunes on" in locked.cli("audit", exit_code=1).stdout


@pytest.mark.parametrize("parent", ["heldout/words/round-1/evidence", "datasets"])
def test_a_search_below_held_out_data(locked, parent):
    graph = locked.graph()
    artifacts = {artifact.name: artifact for artifact in graph.artifacts}
    search = artifacts["tuning/words/evidence"]
    graph.searches["words"].append(search)
    assert not violations(locked, "lineage", graph)
    search.parents += (artifacts[parent],)
    found = violations(locked, "lineage", graph)
    assert "the search tuning/words/evidence [sample] descends from" in found
    assert "round 1 of words rests on" in found


def test_a_lock_that_rests_on_held_out_results(locked):
    graph = locked.graph()
    question, _ = example(locked, "heldout")
    entry = replace(graph.locks[0].tuning_results(graph.workspace)["sample"], recalls=[Recall(question.id, Status.OK)])
    frozen = from_config(graph.project, "words").frozen(graph.workspace)
    write_lock(graph.workspace, "words", frozen, ("heldout/gone/round-1/evidence",), {"sample": entry})
    assert violations(locked, "lineage").splitlines() == [
        "round 2 of words rests on heldout/gone/round-1/evidence",
        f"round 2 of words rests on results for held-out questions: {question.id}",
    ]


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        (LOCK, lambda lock: lock["frozen"]["settings"]["recall"].update(k=9), "round-1.json was edited after"),
        (f"{ROUND}/recalls.manifest.json", lambda made: made["facts"].update(lock="0"), "not made with the settings"),
        (f"{ROUND}/reader/answers.manifest.json", lambda made: made.update(made="2001-01-01"), "older than its lock"),
    ],
)
def test_a_result_that_does_not_match_its_lock(locked, name, change, message):
    edit(locked, name, change)
    assert message in violations(locked, "locks")


def test_results_that_were_copied_edited_or_dropped_in(locked):
    folder = locked.root / ROUND
    shutil.copytree(folder, folder.parent.parent / "unlocked/round-1")
    shutil.copytree(locked.results / "sample/tuning/words/reader", folder / "borrowed")
    (folder / "evidence.manifest.json").unlink()
    grades = folder / "reader/metrics/grades.jsonl"
    grades.write_text(grades.read_text().replace('"score":0.0', '"score":1.0'))
    (locked.root / LOCK).with_suffix(".tuning.json.gz").write_bytes(b"")
    found = violations(locked, "locks")
    assert "unlocked/round-1/reader/answers.jsonl has no lock" in found
    assert "borrowed/answers.jsonl was made as tuning/words/reader/answers" in found
    assert "round-1/evidence.jsonl has no manifest" in found
    assert "round-1/reader/metrics/grades.jsonl was edited" in found
    assert "a lock's tuning results, was edited or removed" in found


def test_gold_in_a_prompt_whatever_its_spelling(locked):
    question, gold = example(locked, "heldout")
    (locked.root / "prompt.txt").write_text(f"Try {gold.upper().replace(' ', ',  ')}!\n{PROMPT}")
    assert f"reader reader holds the gold of held-out sample questions: {question.id}" in violations(locked, "prompts")


def test_a_lock_keeps_the_prompt_that_leaked(locked):
    graph = locked.graph()
    frozen = from_config(graph.project, "words").frozen(graph.workspace)
    frozen.readers["reader"].prompts["sample"] += example(locked, "heldout")[0].text
    write_lock(graph.workspace, "words", frozen, (), {})
    assert "in round 2 of words holds the text of held-out" in violations(locked, "prompts")


def test_gold_in_a_judges_protocol(locked):
    protocol = (files("membench_assets") / ".." / "judges" / "locomo.yaml").read_text()
    (locked.root / "mine.yaml").write_text(f"{protocol}\n# {example(locked, 'heldout')[1]}\n")
    locked.config["judges"]["judge"] = locked.config["judges"]["judge"] | {"protocol": "mine.yaml"}
    assert "the protocol of judge judge holds the gold" in violations(locked, "prompts")


def test_examples_from_the_tuning_split_are_fair(locked):
    question, gold = example(locked, "tuning")
    (locked.root / "prompt.txt").write_text(f"{question.text} {gold}\n{PROMPT}")
    assert not violations(locked, "prompts")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda files: rename_system(files[1]), "entry 2 of the ledger was edited"),
        (lambda files: files[2].unlink(), "removed or moved before entry 3"),
        (lambda files: files[-1].unlink(), "has lost the score of sample/heldout/words/round-1/"),
        (lambda files: files[-1].unlink(), "has lost the score in splits/scores/"),
        (lambda files: [one.unlink() for one in files[2:]], "has lost the look that made sample/heldout/words/round-1"),
        (lambda files: [one.unlink() for one in files], "the ledger does not record round 1 of words"),
    ],
)
def test_a_ledger_that_is_not_intact(locked, change, message):
    change(entries(locked))
    assert message in violations(locked, "ledger")


def test_an_edited_score_is_a_violation_and_is_not_shown(locked):
    for path in locked.root.glob("splits/scores/*"):
        path.write_bytes(gzip.compress(gzip.decompress(path.read_bytes()).replace(b'"score":0.0', b'"score":1.0')))
    assert "a held-out score, was edited or removed" in violations(locked, "ledger")
    assert "Restore it from git" in locked.cli("leaderboard", exit_code=1).stderr


def test_a_deleted_round(locked):
    (locked.root / LOCK).unlink()
    shutil.rmtree(locked.root / ROUND)
    assert violations(locked, "ledger") == "splits/locks has lost round 1 of words"


def test_an_unreadable_ledger_leaves_no_page_that_says_passed(locked):
    locked.cli("audit")
    entries(locked)[-1].write_text("<<<<<<< HEAD")
    assert "is damaged" in locked.cli("audit", exit_code=1).stderr
    assert not (locked.results / "audit.md").exists()


def test_the_real_benchmarks_have_soft_leaks_and_no_gold_in_the_built_in_prompts(mirror, tmp_path):
    tuning = json.loads((mirror / "published/holt/sample-100.json").read_bytes())
    datasets = [
        whole("longmemeval", load(tmp_path, "longmemeval-oracle"), tuning),
        whole("locomo", load(tmp_path, "locomo")),
        whole("beam", load(mirror, format="beam", path="beam/100K")),
    ]
    leaks = check_soft_leaks(datasets)
    assert leaks.verdict == "warning"
    assert [finding.text.partition(" of 399")[0] for finding in leaks.findings] == [
        "longmemeval: the same evidence session on both sides, for 10",
        "longmemeval: near-duplicate questions on both sides, for 1",
        "longmemeval: `_abs` twins on both sides, for 3",
    ]
    prompts = {path.name: path.read_text() for path in (files("membench_assets") / "prompts").iterdir()}
    assert not check_prompts(prompts, [replace(one, split=whole("", []).split) for one in datasets]).violated
