import json
from collections import Counter
from datetime import datetime
from pathlib import Path

import pytest
from msgspec.structs import replace

from membench_assets.benchmarks import create_benchmark
from membench_assets.errors import MembenchError
from membench_assets_tests.benchmarks.loading import gold_by_id, load, load_records

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def cases(mirror, tmp_path_factory):
    return {case.id: case for case in load(tmp_path_factory.mktemp("locomo"), "locomo")}


@pytest.fixture(scope="module")
def gold(cases):
    return gold_by_id(cases.values())


@pytest.fixture(scope="module")
def raw(mirror):
    return {sample["sample_id"]: sample for sample in json.loads((mirror / "locomo/locomo10.json").read_bytes())}


def conversation(**changes):
    return {
        "sample_id": "c",
        "conversation": {
            "session_10_date_time": "12:09 am on 9 May, 2023",
            "session_10": [{"speaker": "Bo", "dia_id": "D10:1", "text": " Later. "}],
            "session_2_date_time": "1:56 pm on 8 May, 2023",
            "session_2": [{"speaker": "Al", "dia_id": "D2:1", "text": "I ran a race."}],
        }
        | changes,
        "qa": [
            {"question": "When did Al race?", "answer": "8 May", "evidence": ["D2:1"], "category": 2},
            {"question": "What did Bo run?", "adversarial_answer": "a race", "evidence": ["D2:1"], "category": 5},
        ],
    }


def test_every_question_loads_under_its_right_type(cases, gold):
    assert Counter(row.question_type for row in gold.values()) == {
        "multi-hop": 282,
        "temporal": 321,
        "open-domain": 96,
        "single-hop": 841,
        "adversarial": 446,
    }
    assert sum(row.headline for row in gold.values()) == 1540
    assert (gold["conv-26-0"].question_type, gold["conv-26-0"].answers) == ("temporal", ("7 May 2023",))
    charity = next(q for q in cases["conv-26"].questions if "charity race raise awareness" in q.text)
    assert gold[charity.id].question_type == "single-hop"


def test_dates_without_a_session_make_no_session(cases):
    assert [case.history[-1].session + 1 for case in cases.values()] == [19, 19, 32, 29, 29, 28, 31, 30, 25, 30]
    assert [len(case.history) for case in cases.values()] == [419, 369, 663, 629, 680, 675, 689, 681, 509, 568]


def test_captions_are_part_of_their_turns_and_annotations_are_not(cases, raw):
    texts = [item.text for case in cases.values() for item in case.history]
    assert sum("[image: " in text for text in texts) == 1226
    assert "painting" in cases["conv-26"].history[11].text
    assert all(text == text.strip() for text in texts)
    assert sum("\n" in text for text in texts) == sum(
        "\n" in turn["text"].strip()
        for sample in raw.values()
        for turns in sample["conversation"].values()
        if isinstance(turns, list)
        for turn in turns
    )
    assert raw["conv-26"]["session_summary"]["session_1_summary"] not in "".join(texts)


def test_the_trap_of_an_adversarial_question_is_never_its_answer(gold):
    adversarial = [row for row in gold.values() if row.question_type == "adversarial"]
    assert all(row.abstention and row.details["trap"] not in row.answers for row in adversarial)
    assert [row.question_id for row in adversarial if row.answers == ("No",)] == ["conv-26-167", "conv-26-178"]


def test_integer_answers_are_text(gold, raw):
    for index in (1, 26, 40, 49, 72, 75):
        assert gold[f"conv-26-{index}"].answers == (str(raw["conv-26"]["qa"][index]["answer"]),)


@pytest.mark.parametrize(
    ("question", "turns"),
    [
        ("conv-26-37", ["D8:6", "D9:17"]),
        ("conv-49-31", ["D4:4", "D4:6", "D9:1"]),
        ("conv-49-38", ["D9:10", "D9:11", "D22:1", "D22:2"]),
        ("conv-49-46", ["D11:15", "D11:19", "D21:18", "D21:22"]),
        ("conv-43-18", ["D11:26"]),
        ("conv-50-69", ["D30:5"]),
    ],
)
def test_malformed_evidence_is_mended(cases, gold, raw, question, turns):
    sample = question.rpartition("-")[0]
    cited = [cases[sample].history[item].text for item in gold[question].evidence]
    for turn in turns:
        session, number = turn[1:].split(":")
        text = raw[sample]["conversation"][f"session_{session}"][int(number) - 1]["text"].strip()
        assert any(said.startswith(text) for said in cited)


def test_evidence_that_names_no_turn_is_reported(gold):
    assert {name: row.unresolved_evidence for name, row in gold.items() if row.unresolved_evidence} == {
        "conv-42-58": ("D10:19",),
        "conv-42-88": ("D",),
        "conv-47-38": ("D4:36",),
    }
    assert [name for name, row in gold.items() if not row.evidence] == [
        "conv-26-30",
        "conv-26-46",
        "conv-50-39",
        "conv-50-42",
    ]
    assert all(len(set(row.evidence)) == len(row.evidence) for row in gold.values())


def test_ids_count_every_row_so_repeated_texts_stay_apart(cases, gold):
    questions = cases["conv-30"].questions
    assert questions[61].text == questions[95].text
    assert [gold[f"conv-30-{index}"].headline for index in (61, 95, 79, 80)] == [True, False, False, True]
    assert len({question.text for question in cases["conv-48"].questions}) == 239 - 11


def test_published_errata_mark_99_questions_and_change_no_gold(mirror, tmp_path, gold):
    marked = gold_by_id(load(tmp_path, "locomo", errata=True))
    assert sum(row.erratum is not None for row in marked.values()) == 99
    assert {name: replace(row, erratum=None) for name, row in marked.items()} == gold


def test_sessions_are_in_time_order_with_12_hour_clocks(tmp_path):
    (case,) = load_records(tmp_path, "locomo", [conversation()])
    assert [(item.speaker, item.text, item.date) for item in case.history] == [
        ("Al", "I ran a race.", datetime(2023, 5, 8, 13, 56)),
        ("Bo", "Later.", datetime(2023, 5, 9, 0, 9)),
    ]


def test_by_default_no_question_carries_a_hint(tmp_path):
    (case,) = load_records(tmp_path, "locomo", [conversation()])
    assert [question.instruction for question in case.questions] == ["", ""]
    assert create_benchmark("locomo", {}).spec().notes == ()


def test_hints_are_an_option_that_tables_show(tmp_path):
    (case,) = load_records(tmp_path, "locomo", [conversation()], hints=True)
    assert "date" in case.questions[0].instruction
    assert "hint" in create_benchmark("locomo", {"hints": True}).spec().notes[0]


def test_the_two_way_choice_has_a_hashed_order(mirror, tmp_path):
    cases = load(tmp_path, "locomo", adversarial="choice")
    pairs = [pair for case in cases for pair in zip(case.questions, case.gold, strict=True) if pair[1].abstention]
    assert all(gold.details["trap"] in question.instruction for question, gold in pairs)
    assert not any("(a)" in question.query for question, _ in pairs)
    first = sum(gold.details["choices"][0] == "Not mentioned" for _, gold in pairs)
    assert 190 < first < 256  # of 446


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"session_2_date_time": "31 February, 2023"}, r"data.json:2: c: session_2_date_time: '31 February, 2023' is"),
        ({"session_2_date_time": "05/08/2023"}, "day or the month first"),
        ({"session_2_date_time": "1:56 pm on 8 May"}, "lacks a day, month or year"),
        ({"session_2_date_time": None}, "data.json:2: c: `session_2_date_time`"),
        ({"session_2": [{"speaker": "Al", "dia_id": "D2:1"}]}, "`session_2`: .*missing required field `text`"),
        ({"session_2": [{"speaker": "Al", "dia_id": "D10:1", "text": "x"}]}, "two turns have the `dia_id` D10:1"),
    ],
)
def test_a_broken_file_gets_one_message_with_the_place(tmp_path, changes, message):
    with pytest.raises(MembenchError, match=message):
        load_records(tmp_path, "locomo", [conversation(**changes)])


def test_an_unknown_category_a_repeated_id_and_an_empty_file_are_refused(tmp_path):
    with pytest.raises(MembenchError, match=r"qa\[0\]: `category` is 6"):
        load_records(tmp_path, "locomo", [conversation() | {"qa": [{"question": "?", "answer": "a", "category": 6}]}])
    with pytest.raises(MembenchError, match=r"case id `c` is already used at .*data.json:2"):
        load_records(tmp_path, "locomo", [conversation(), conversation()])
    with pytest.raises(MembenchError, match="holds no records"):
        load_records(tmp_path, "locomo", [])


def test_own_errata_must_name_real_questions(tmp_path):
    (tmp_path / "errata.csv").write_text("Question ID;Reason\nc-0;It was the 7th\n")
    (case,) = load_records(tmp_path, "locomo", [conversation()], errata="errata.csv")
    assert [row.erratum for row in case.gold] == ["It was the 7th", None]
    (tmp_path / "errata.csv").write_text("question_id\nc-7\n")
    with pytest.raises(MembenchError, match=r"errata\.csv:2: the benchmark has no question `c-7`"):
        load_records(tmp_path, "locomo", [conversation()], errata="errata.csv")


def test_the_sample_has_every_type_in_every_case_and_sound_evidence():
    cases = load(ROOT, format="locomo", path="data/sample.json")
    assert len(cases) >= 4
    for case in cases:
        assert len({row.question_type for row in case.gold}) == 5
        assert all(row.evidence and not row.unresolved_evidence for row in case.gold)
