"""`after`, `forget`, `user` and `forbidden` in a user's own file."""

import json

import msgspec
import pytest

from membench_assets.benchmarks import create_benchmark
from membench_assets.benchmarks.base import Materials
from membench_assets.config import Workspace
from membench_assets.errors import MembenchError
from membench_assets.stages.load import index_cases
from membench_assets.store.files import fingerprint
from membench_assets.systems.context import Context
from membench_assets.tokens import count_tokens
from membench_assets.types import Forget

A, B = {"id": "a", "text": "apples"}, {"id": "b", "text": "beans"}


@pytest.fixture
def load(tmp_path):
    def load(history, *questions, **row):
        asked = {"questions": [{"question": "What?", "answer": "x", **one} for one in questions]} if questions else {}
        (tmp_path / "own.json").write_text(json.dumps([{"id": "desk", "history": history, **asked, **row}]))
        cases = create_benchmark("own", {"format": "json", "path": "own.json"}).load(Materials(Workspace(tmp_path)))
        [pair] = index_cases(cases, "own")
        return pair

    return load


def points(entry):
    return [(prefix.items, prefix.forgets) for prefix in map(entry.prefix_of, entry.questions)]


def test_a_file_with_none_of_it_is_stored_as_in_the_first_release(load):
    entry, case = load([A, B], {"evidence": ["a"]})
    assert entry.history == fingerprint([{"id": 0, "text": "apples"}, {"id": 1, "text": "beans"}])
    stored = {"id": "desk", "history": entry.history, "items": 2, "tokens": entry.tokens}
    assert json.loads(msgspec.json.encode(entry)) == stored | {"questions": [{"id": "desk-0", "text": "What?"}]}
    gold = {"question_id": "desk-0", "question_type": "untyped", "answers": ["x"], "evidence": [0]}
    assert json.loads(msgspec.json.encode(case.gold)) == [gold]


def test_a_question_is_before_or_after_a_forget_event_at_the_same_place(load):
    history = [A, {"id": "wipe", "kind": "Forget", "forget": ["a"]}, B, {"forget": ["a", "b"]}]
    entry, case = load(history, {"after": "a"}, {"after": "wipe"}, {"after": "b"}, {})
    assert entry.forgets == (Forget(0, (0,)), Forget(1, (1,)))  # nothing is forgotten twice
    assert points(entry) == [(1, 0), (1, 1), (2, 1), (2, 2)]
    assert [gold.can_leak for gold in case.gold] == [False, True, True, True]


def test_ids_may_be_numbers_and_keys_may_be_spelt_otherwise(load):
    history = [{"text": "apples", "User": 7}, {"text": "beans", "User": 8.0}, {"Forget": 0}]
    entry, case = load(
        history, {"After": 0, "USER": "7"}, {"after": 1.0, "user": 7, "Forbidden Text": 42}, {"after": ""}
    )
    assert points(entry) == [(1, 0), (2, 0), (2, 1)] and [item.user for item in case.history] == ["7", "8"]
    assert case.gold[1].forbidden_text == ("42",)


def test_only_a_question_that_follows_another_users_item_can_leak_it(load):
    asked = [{"user": "ana", "after": "a"}, {"user": "ana"}, {"user": "new", "after": "a"}, {}]
    _, case = load([A | {"user": "ana"}, B | {"user": "ben"}], *asked)
    assert [gold.can_leak for gold in case.gold] == [False, True, True, False]


def test_events_and_questions_follow_the_dates_and_not_the_file(load):
    late, early = A | {"date": "2024-03-01"}, B | {"date": "2024-01-01"}
    dated = {"id": "wipe", "date": "2024-02-01", "forget": "b"}
    entry, case = load([dated, late, {"forget": "a"}, early], {"after": "b"}, {"after": "wipe"}, {"after": "a"})
    assert [item.text for item in case.history] == ["beans", "apples"]
    assert entry.forgets == (Forget(0, (0,)), Forget(1, (1,))) and points(entry) == [(1, 0), (1, 1), (2, 1)]


def test_a_request_to_forget_is_an_item_too_and_splits_no_session(load):
    history = [A, {"id": "ask", "text": "Forget the apples.", "forget": "a"}, {"forget": "ask"}, B]
    entry, case = load([one | {"session": 4} if "text" in one else one for one in history], {"after": "ask"})
    assert [item.session for item in case.history] == [0, 0, 0] and points(entry) == [(2, 1)]


def test_a_row_with_one_question_takes_after_too(load):
    assert points(load([A, B], question="What?", answer="x", after="a")[0]) == [(1, 0)]


def test_a_prefix_has_its_own_tokens_and_a_hash_that_later_items_leave_alone(load):
    history = [{"text": f"note {n}.", "speaker": "Ana", "date": f"2024-01-{1 + n // 3:02}"} for n in range(9)]
    asked = [{"after": n} for n in (0, 2, 3, 7)]
    entry, case = load(history, *asked)
    rendered = [Context(case.history[: one.items]).render_all() for one in entry.prefixes]
    assert [one.tokens for one in entry.prefixes] == list(map(count_tokens, rendered))
    assert load(history[:8], asked[-1])[0].prefixes == entry.prefixes[-1:]


@pytest.mark.parametrize(
    ("history", "question", "message"),
    [
        ([A], {"after": "z"}, "`after` of `desk-0` names `z`, which is no item of its `history`"),
        ([], {"after": "a"}, "`after` of `desk-0` is `a`, so it is asked before there is any history"),
        ([{"id": "e", "text": " "}, A], {"after": "e"}, "`after` of `desk-0` is `e`, so it is asked before there is"),
        ([A, {"forget": ["z"]}], {}, "history[1].forget names `z`, which is no item of its `history`"),
        ([{"forget": ["a"]}, A], {}, "history[0].forget names `a`, which does not come before it"),
        ([A, {"kind": "forget", "items": ["a"]}], {}, "history[1].forget is missing"),
        ([A | {"user": "ana"}, {"user": "ben", "forget": "a"}], {}, "history[1].forget names `a`, which is not an"),
        ([A], {"forbidden": ["z"]}, "the `forbidden` of `desk-0` names `z`, which is no item"),
        ([A, B], {"after": "a", "evidence": "b"}, "the evidence of `desk-0` names `b`, which comes later than its"),
        ([A, {"forget": "a"}], {"evidence": "a"}, "the evidence of `desk-0` names `a`, which is forgotten by then"),
        (
            [A | {"user": "ana"}],
            {"user": "ben", "evidence": "a"},
            "the evidence of `desk-0` names `a`, which is an item",
        ),
        ([A], {"evidence": "a", "forbidden": "a"}, "the evidence of `desk-0` names `a`, which is also `forbidden`"),
        ([A | {"user": "ana"}], {"user": "Ana"}, "the users `ana` and `Ana` differ only in letter case"),
    ],
)
def test_bad_input_is_refused_with_the_file_the_case_and_the_field(load, history, question, message):
    with pytest.raises(MembenchError) as refusal:
        load(history, question)
    assert f"own.json:1: case `desk`: {message}" in str(refusal.value)
