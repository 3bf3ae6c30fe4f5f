import gzip
import json
import re

import msgspec
import pytest

from membench_assets.benchmarks.lifebench import KINDS
from membench_assets.errors import MembenchError
from membench_assets_tests.benchmarks.loading import load

NOTE = {"type": "note", "event_id": 7001, "phone_id": 1, "datetime": "2025-03-02 09:30:00", "title": "Buy rye"}
QA = {"question": "What flour?", "answer": "Rye", "question_type": "Information Extraction", "ask_time": "2025-01"}


def write(user, questions=(QA,), **records):
    files = {f"phone_data/{kind}": records.get(kind, []) for kind in KINDS} | {"QA/QA_clean": questions}
    for name, rows in files.items():
        (user / name).parent.mkdir(parents=True, exist_ok=True)
        (user / f"{name}.json").write_text(json.dumps(rows))


def made_up(folder, *questions, **records):
    write(folder / "baker", questions or [QA], **records)
    [case] = load(folder, format="lifebench", path="baker")
    return case


def real_records(user):
    return {kind: json.loads(gzip.decompress((user / f"phone_data/{kind}.json.gz").read_bytes())) for kind in KINDS}


@pytest.fixture(scope="module")
def cases(mirror):
    return load(mirror, format="lifebench", path="lifebench")


def test_the_real_users(cases):
    assert [(case.id, len(case.questions)) for case in cases] == [("leimingxuan", 228), ("lumingqiang", 158)]
    gold = [one for case in cases for one in case.gold]
    assert sum("options" in one.details for one in gold) == 99
    assert [one.abstention for one in gold if not (one.evidence or one.unresolved_evidence)] == [True] * 6
    assert [sum(len(one.unresolved_evidence) for one in case.gold) for case in cases] == [50, 0]
    for case in cases:
        assert {item.details["type"] for item in case.history} == set(KINDS)
        assert [item.date for item in case.history] == sorted(item.date for item in case.history)
        assert {question.after for question in case.questions} == {None}


def test_no_real_history_depends_on_an_id(cases, mirror, tmp_path):
    for case in cases:
        records = real_records(mirror / "lifebench" / case.id)
        for row in (row for rows in records.values() for row in rows):
            row |= {"event_id": "changed", "phone_id": f"changed {row['phone_id']}"}
        assert made_up(tmp_path, **records).history == case.history
        assert not re.search(r"(?i)event.?id\b|phone_id|event_\d", msgspec.json.encode(case.history).decode())


def test_each_real_citation_gives_an_item_with_every_fact_of_its_record(cases, mirror):
    def values(value):
        if isinstance(value, dict):
            skipped = ("event_id", "phone_id", "type", "datetime", "date", "action")
            value = [one for key, one in value.items() if key not in skipped]
        return (
            [text for one in value for text in values(one)] if isinstance(value, list) else [str(value or "").strip()]
        )

    for case in cases:
        user, facts = mirror / "lifebench" / case.id, {}
        for kind, rows in real_records(user).items():
            for row in rows:
                facts.setdefault((kind, int(row["phone_id"])), []).extend(values(row))
        asked = json.loads(gzip.decompress((user / "QA/QA_clean.json.gz").read_bytes()))
        for row, gold in zip(asked, case.gold, strict=True):
            cited = {(one["type"], one["id"]) for one in row.get("evidence", ())} & facts.keys()
            shown = "\n".join(case.history[item].text for item in gold.evidence)
            assert len(gold.evidence) == len(cited)
            assert not [fact for one in cited for fact in facts[one] if fact not in shown and "Event ID" not in fact]


def test_ids_are_dropped_at_any_depth_and_in_prose(tmp_path):
    nested = {"links": [{"Event ID": 7002, "place": {"related_event_ids": [7003], "city": "Oslo"}}]}
    turn = {"user": {"action": "ask", "content": "Hi", "event_id": 7004}, "assistant": {"content": "Hello"}}
    chat = {"date": "2025-03-01", "phone_id": 1, "conversation": {"turn 10": {"user": "Bye"}, "turn 2": turn}}
    case = made_up(
        tmp_path, note=[NOTE | nested | {"content": "Associated Event ID: 7001. Go early."}], agent_chat=[chat]
    )
    assert [item.text for item in case.history] == [
        "conversation: user: Hi\nassistant: Hello\nuser: Bye",
        "09:30:00; title: Buy rye; links: (place: (city: Oslo)); content: Go early.",
    ]


def test_evidence_in_each_of_its_forms(tmp_path):
    day = {"日期": "2025-03-01", "phone_id": 1, "城市": "海口"}
    notes = [NOTE, NOTE | {"title": "Get rye"}, NOTE | {"datetime": "2025-04-01 10:00:00", "phone_id": "1"}]
    cited = [{"type": "note", "id": "1"}], [NOTE], [day, {"type": "sms", "id": 1}]
    case = made_up(tmp_path, *(QA | {"evidence": one} for one in cited), note=notes, fitness_health=[day])
    assert [item.text for item in case.history[:2]] == ["城市: 海口", "09:30:00; title: Buy rye / Get rye"]
    assert [gold.evidence for gold in case.gold] == [(1, 2), (1, 2), (0,)]
    assert case.gold[2].unresolved_evidence == ("sms 1",)


@pytest.mark.parametrize(
    ("question", "note", "message"),
    [
        ({}, {"datetime": None}, "note.json:1: the record has no date"),
        ({}, {"datetime": "2025-02-30"}, "note.json:1: datetime"),
        ({}, {"phone_id": None}, "note.json:1: `phone_id`"),
        ({}, {"tags": json.loads("[" * 30 + "]" * 30)}, "note.json:1: .*limit of 20"),
        ({"options": [{"option": "A", "content": "Rye"}]}, {}, "QA_clean.json:1: `answer`"),
        ({"options": [{"option": "B", "content": "Rye"}]}, {}, "QA_clean.json:1: `options`"),
        ({"score_points": [{"description": "Rye", "score": -1}]}, {}, "QA_clean.json:1: .*score_points"),
    ],
)
def test_a_bad_row_is_named(tmp_path, question, note, message):
    with pytest.raises(MembenchError, match=message):
        made_up(tmp_path, QA | question, note=[NOTE | note])


def test_a_missing_file_or_folder_is_named(tmp_path):
    with pytest.raises(MembenchError, match="not a folder of LifeBench's users"):
        load(tmp_path, format="lifebench", path=".")
    write(tmp_path / "baker")
    (tmp_path / "baker/phone_data/sms.json").unlink()
    with pytest.raises(MembenchError, match=r"baker has no phone_data/sms\.json"):
        load(tmp_path, format="lifebench", path=".")
