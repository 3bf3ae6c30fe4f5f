import pytest

from membench_assets.benchmarks import create_benchmark
from membench_assets.benchmarks.base import Materials
from membench_assets.config import Workspace
from membench_assets.stages.evidence import basis_of, grade_recall
from membench_assets.stages.recall import hold_passages
from membench_assets.systems.base import RecallSettings
from membench_assets.systems.context import Context
from membench_assets.types import Gold, Item, Passage, Recall, Status

HISTORY = [Item(n, f"first half {n}, second half", session=n // 3, role="user") for n in range(30)]


def graded(evidence, passages, history=HISTORY, status=Status.OK, **gold):
    passages = tuple(Passage(one) if isinstance(one, int) else one for one in passages)
    return grade_recall(Gold("q", "any", evidence=evidence, **gold), Recall("q", status, 0, passages), history)


def test_turns_and_sessions_are_scored_apart():
    grade = graded((0, 3, 6), [0, 4, 20])
    assert grade.score == 0
    assert grade.metrics == pytest.approx(
        {
            "evidence_any": 1,
            "evidence_all": 0,
            "evidence_share": 0.333,
            "evidence_ndcg": 0.469,
            "session_any": 1,
            "session_all": 0,
            "session_share": 0.667,
            "session_ndcg": 0.765,
            "evidence_cut": 0,
            "whole_history": 0,
            "every_session": 0,
        },
        abs=5e-4,
    )


def test_a_turn_counts_only_when_it_is_whole():
    cut = graded((0, 1), [Passage(0, (0, 13)), 1]).metrics
    assert (cut["evidence_all"], cut["evidence_share"], cut["evidence_cut"]) == (0, 0.5, 0.5)
    assert graded((0,), [Passage(0, (14, 25)), Passage(0, (0, 13))]).score == 1


def test_a_k_larger_than_the_history_shows():
    history = HISTORY[:19]
    recall = hold_passages(RecallSettings(k=50), Context(history), "q", [Passage(item.id) for item in history])
    metrics = grade_recall(Gold("q", "any", evidence=(7,)), recall, history).metrics
    assert (metrics["evidence_all"], metrics["whole_history"], metrics["every_session"]) == (1, 1, 1)


def test_the_cut_to_k_comes_after_a_systems_reranking():
    first_pass = [Passage(n) for n in range(30)]
    reranked = sorted(first_pass, key=lambda passage: passage.item != 14)
    gold = Gold("q", "any", evidence=(14,))
    recalls = (hold_passages(RecallSettings(k=10), Context(HISTORY), "q", ranked) for ranked in (first_pass, reranked))
    assert [grade_recall(gold, recall, HISTORY).score for recall in recalls] == [0, 1]


def test_what_cannot_be_graded_is_no_score():
    assert graded((), [1]).status is Status.UNSCORABLE
    assert graded((1,), [1], abstention=True).status is Status.UNSCORABLE
    assert graded((1,), [Passage(text="a summary")]).status is Status.UNSCORABLE
    failed = graded((1,), [], status=Status.FAILED)
    assert (failed.status, failed.score) == (Status.FAILED, None)
    assert graded((1,), []).score == 0


def test_text_written_from_the_evidence_does_not_pass_for_the_evidence():
    summary = Recall("q", Status.OK, 0, (Passage(text="a summary", sources=(1, 2)),))
    empty = Recall("q", Status.OK)
    basis = basis_of([empty, summary])
    gold = Gold("q", "any", evidence=(1,))
    assert grade_recall(gold, summary, HISTORY, basis).metrics == {"source_all": 1, "source_share": 1, "source_any": 1}
    assert grade_recall(gold, empty, HISTORY, basis).metrics == {"source_all": 0, "source_share": 0, "source_any": 0}


def test_longmemevals_own_protocol_has_419_questions(mirror, tmp_path):
    # The oracle file has the evidence labels of S, without the filler.
    cases = create_benchmark("longmemeval-oracle", {}).load(Materials(Workspace(tmp_path)))
    grades = [
        grade_recall(gold, Recall(gold.question_id, Status.OK, 0, tuple(map(Passage, gold.evidence))), case.history)
        for case in cases
        for gold in case.gold
    ]
    theirs = [grade.metrics["user_turn_ndcg_at_10"] for grade in grades if "user_turn_ndcg_at_10" in grade.metrics]
    assert (len(grades), sum(grade.score == 1 for grade in grades), theirs) == (500, 470, [1] * 419)
