import json
from collections import Counter

import pytest

from membench_assets.assets.datasets import Questions
from membench_assets.benchmarks import create_benchmark
from membench_assets.config import Workspace
from membench_assets.engine.steps import Launch, run_step
from membench_assets.errors import MembenchError
from membench_assets.hygiene.ledger import Ledger, dataset_id
from membench_assets.hygiene.locks import LockedConfiguration, write_lock
from membench_assets.hygiene.looks import heldout_notes
from membench_assets.hygiene.splits import declare_split, split_path
from membench_assets.types import CaseEntry, Question
from membench_assets_tests.benchmarks.loading import load

CASES = [CaseEntry(f"c{number}", "", 0, 0, (Question(f"q{number}", f"Question {number}?"),)) for number in range(10)]


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path)


@pytest.fixture(scope="module")
def longmemeval(mirror, tmp_path_factory):
    return entries(load(tmp_path_factory.mktemp("oracle"), "longmemeval-oracle"))


def entries(cases):
    return [CaseEntry(case.id, "", 0, 0, case.questions, case.stratum, case.links) for case in cases]


def declare(workspace, cases=CASES, name="b", **settings):
    return declare_split(workspace, name, create_benchmark("locomo", settings), cases)


def lock(workspace):
    write_lock(workspace, "s", LockedConfiguration({}, {}, {}, {}), (), {})


def test_a_fifth_of_longmemeval_is_holts_101(workspace, longmemeval, mirror):
    published = mirror / "published/holt/sample-100.json"
    split = declare(workspace, longmemeval, tuning=0.2)
    assert sorted(split.tuning) == sorted(json.loads(published.read_bytes()))
    assert (len(split.tuning), len(split.heldout)) == (101, 399)
    assert declare(workspace, longmemeval, "listed", tuning=str(published)).tuning == split.tuning


def test_a_fifth_of_locomo_is_two_conversations(workspace, mirror):
    assert declare(workspace, entries(load(workspace.root, "locomo")), tuning=0.2).tuning == ["conv-43", "conv-44"]


def test_the_grouped_rule_leaves_no_link_across_the_split(workspace, longmemeval):
    def crossing(split):
        sides = [{link for case in longmemeval if case.id in ids for link in case.links} for ids in split]
        return {link.partition(":")[0] for link in sides[0] & sides[1]}

    plain = declare(workspace, longmemeval, "plain", tuning=0.2)
    grouped = declare(workspace, longmemeval, "grouped", tuning=0.2, grouped=True)
    assert crossing((plain.tuning, plain.heldout)) == {"twin", "evidence", "question"}
    assert crossing((grouped.tuning, grouped.heldout)) == set()
    totals = Counter(case.stratum for case in longmemeval)
    for stratum, count in Counter(case.stratum for case in longmemeval if case.id in grouped.tuning).items():
        assert count / totals[stratum] == pytest.approx(0.2, abs=0.04)


def test_a_split_is_written_once_and_reused(workspace):
    split = declare(workspace, tuning=0.3)
    written = split_path(workspace, "b").stat().st_mtime_ns
    assert declare(workspace, tuning=0.3) == split
    assert (split_path(workspace, "b").stat().st_mtime_ns, len(Ledger(workspace).lines)) == (written, 1)


def test_a_case_on_both_sides_is_rejected(workspace):
    declare(workspace, tuning=0.2)
    path = split_path(workspace, "b")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"tuning": ["c0", "c1"], "heldout": ["c1", "c2"]}))
    with pytest.raises(MembenchError, match="`c1` as both tuning and held out"):
        declare(workspace, tuning=0.2)


@pytest.mark.parametrize("tuning", [0.5, 0.1, None])
def test_a_split_cannot_change_after_a_lock(workspace, tuning):
    split = declare(workspace, tuning=0.3)
    lock(workspace)
    split_path(workspace, "b").unlink()
    with pytest.raises(MembenchError, match="cannot change after a lock"):
        declare(workspace, tuning=tuning)
    assert declare(workspace, tuning=0.3) == split


def test_cases_that_are_new_after_a_lock_are_held_out(workspace):
    before = declare(workspace, CASES[:5], tuning=0.4)
    lock(workspace)
    after = declare(workspace, tuning=0.4)
    assert (after.tuning, len(after.heldout)) == (before.tuning, 8)


@pytest.mark.parametrize("renamed", [False, True])
def test_cases_that_were_once_tuned_on_stay_contaminated(workspace, renamed):
    declare(workspace, tuning=0.5)
    if renamed:  # the one way round the refusal
        lock(workspace)
    name = "other" if renamed else "b"
    split = declare(workspace, name=name, tuning=0.2)
    assert list(heldout_notes(Ledger(workspace), name, dataset_id(CASES), split.heldout)) == [
        "contaminated: 3 of 8 held-out cases were once in a tuning split"
    ]


def test_a_split_with_no_questions_says_so(project, capsys):
    project.config["benchmarks"]["sample"]["tuning"] = 0.99
    dataset = project.graph().datasets["sample"]
    for artifact in (dataset, Questions(dataset, "heldout")):
        run_step(artifact, Launch(), None)
    assert "heldout/questions [sample] has no questions" in capsys.readouterr().err


@pytest.mark.parametrize("first", ["**c1**", "- c1", "c1 c3"])
def test_a_first_id_with_something_around_it_is_not_taken_for_a_title(workspace, first):
    (workspace.root / "ids.txt").write_text(f"Tuning cases, round 1\n{first}\nc2\n")
    with pytest.raises(MembenchError, match=r"ids\.txt:2: .* is not a case"):
        declare(workspace, tuning="ids.txt")
