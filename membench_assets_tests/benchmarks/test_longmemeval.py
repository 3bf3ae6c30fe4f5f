import gzip
import json
import tracemalloc
from collections import Counter
from datetime import datetime

import pytest

from membench_assets.benchmarks import create_benchmark
from membench_assets.benchmarks.base import Materials
from membench_assets.benchmarks.links import question_links
from membench_assets.config import Workspace
from membench_assets.errors import MembenchError
from membench_assets_tests.benchmarks.loading import gold_by_id, load, load_records

S_FILES = ("longmemeval_s_tuning", "longmemeval_s_quirks", "longmemeval_s_original_5")


@pytest.fixture(scope="module")
def oracle(mirror, tmp_path_factory):
    return {case.id: case for case in load(tmp_path_factory.mktemp("oracle"), "longmemeval-oracle")}


@pytest.fixture(scope="module")
def haystacks(mirror):
    """Real S records, each as the file has it and as it loads."""
    paths = [mirror / f"longmemeval/{name}.json.gz" for name in S_FILES]
    return [
        pair
        for path in paths
        for pair in zip(
            json.loads(gzip.decompress(path.read_bytes())),
            load(mirror, format="longmemeval", path=str(path)),
            strict=True,
        )
    ]


def record(**changes):
    return {
        "question_id": "q",
        "question_type": "multi-session",
        "question": "How many weeks?",
        "question_date": "2023/05/30 (Tue) 23:17",
        "answer": 15,
        "answer_session_ids": ["answer_1"],
        "haystack_dates": ["2023/05/30 (Tue) 23:40", "2023/05/01 (Mon) 09:00"],
        "haystack_session_ids": ["answer_1", "filler"],
        "haystack_sessions": [
            [{"role": "assistant", "content": "Fifteen.", "has_answer": True}],
            [{"role": "user", "content": "Hello."}],
        ],
    } | changes


def test_the_oracle_file_loads_whole(oracle):
    gold = gold_by_id(oracle.values())
    assert Counter(case.stratum for case in oracle.values()) == {
        "multi-session": 133,
        "temporal-reasoning": 133,
        "knowledge-update": 78,
        "single-session-user": 70,
        "single-session-assistant": 56,
        "single-session-preference": 30,
    }
    assert sum(row.abstention for row in gold.values()) == 30
    assert [row.abstention for row in gold.values() if not row.evidence] == [True] * 21
    roles = Counter(case.history[item].role for case in oracle.values() for item in case.gold[0].evidence)
    assert roles == {"user": 842, "assistant": 54}
    sessions = Counter(len(row.evidence_sessions) for row in gold.values())
    assert sessions == {1: 176, 2: 250, 3: 41, 4: 19, 5: 11, 6: 3}
    assert gold["370a8ff4"].answers == ("15",)


def test_every_turn_with_text_is_kept_in_time_order(haystacks):
    for raw, case in haystacks:
        turns = [turn for session in raw["haystack_sessions"] for turn in session if turn["content"].strip()]
        assert Counter((item.role, item.text) for item in case.history) == Counter(
            (turn["role"], turn["content"].strip()) for turn in turns
        )
        assert sorted(case.history[item].text for item in case.gold[0].evidence) == sorted(
            turn["content"].strip() for turn in turns if turn.get("has_answer")
        )
        assert [item.date for item in case.history] == sorted(item.date for item in case.history)
        assert not case.gold[0].unresolved_evidence


def test_repeated_session_ids_stay_apart_and_empty_sessions_go(haystacks):
    repeated = [raw for raw, _ in haystacks if len(set(raw["haystack_session_ids"])) < len(raw["haystack_dates"])]
    assert repeated
    assert any([] in raw["haystack_sessions"] for raw, _ in haystacks)
    for raw, case in haystacks:
        assert case.history[-1].session + 1 == sum(map(bool, raw["haystack_sessions"]))


def test_evidence_later_than_the_question_is_kept(tmp_path):
    (case,) = load_records(tmp_path, "longmemeval", [record()])
    assert case.questions[0].date == datetime(2023, 5, 30, 23, 17)
    assert [item.text for item in case.history] == ["Hello.", "Fifteen."]
    assert (case.gold[0].evidence, case.gold[0].evidence_sessions) == ((1,), (1,))


def test_both_copies_of_a_repeated_session_id_are_kept(tmp_path):
    (case,) = load_records(tmp_path, "longmemeval", [record(haystack_session_ids=["answer_1", "answer_1"])])
    assert [(item.session, item.date.day) for item in case.history] == [(0, 1), (1, 30)]


def test_errata_mark_a_question_and_leave_its_gold(tmp_path):
    (tmp_path / "errata.jsonl").write_text('{"question_id": "q", "reason": "81 days are not 15 weeks"}\n')
    (case,) = load_records(tmp_path, "longmemeval", [record()], errata="errata.jsonl")
    assert (case.gold[0].answers, case.gold[0].erratum) == (("15",), "81 days are not 15 weeks")


def test_lists_of_unequal_length_are_refused(tmp_path):
    with pytest.raises(MembenchError, match=r"data\.json:2: q: the haystack has 1 dates, 2 session ids and 2 sessions"):
        load_records(tmp_path, "longmemeval", [record(haystack_dates=["2023/05/01"])])


def test_twins_are_linked(oracle):
    assert set(oracle["6aeb4375"].links) & set(oracle["6aeb4375_abs"].links)
    assert not set(oracle["6aeb4375"].links) & set(oracle["370a8ff4"].links)


def test_questions_that_differ_in_one_word_are_linked():
    asked = set(question_links("How many Korean restaurants have I tried in my city this year?"))
    assert asked & set(question_links("How many Italian restaurants have I tried in my city this year?"))
    assert not asked & set(question_links("How many Italian recipes have I cooked this year?"))


def test_memory_follows_one_record_and_not_the_file(tmp_path):
    session = [{"role": "user", "content": "word " * 40_000}]
    records = [record(question_id=f"q{number}", haystack_sessions=[session, []]) for number in range(150)]
    (tmp_path / "big.json").write_text(json.dumps(records))
    benchmark = create_benchmark("big", {"format": "longmemeval", "path": "big.json"})
    tracemalloc.start()
    count = sum(1 for _ in benchmark.load(Materials(Workspace(tmp_path))))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 150
    assert peak < (tmp_path / "big.json").stat().st_size / 3
