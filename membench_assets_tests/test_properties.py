"""Seeded property tests of what everything else rests on: fingerprints, splits and budgets."""

import random
from datetime import datetime
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from membench_assets.benchmarks import create_benchmark
from membench_assets.config import Workspace
from membench_assets.errors import MembenchError
from membench_assets.hygiene.splits import resolve_split
from membench_assets.stages.recall import hold_passages
from membench_assets.store.files import fingerprint
from membench_assets.systems import create_system
from membench_assets.systems.base import RecallSettings
from membench_assets.systems.context import Context
from membench_assets.tokens import count_tokens
from membench_assets.types import CaseEntry, Item, Passage

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=100)

JSON = st.recursive(
    st.none() | st.integers(-5, 5) | st.text('ab"é', max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab", max_size=2), inner, max_size=3),
    max_leaves=6,
)


def reordered(value):
    if isinstance(value, dict):
        return {key: reordered(value[key]) for key in reversed(value)}
    return [reordered(one) for one in value] if isinstance(value, list) else value


@seeded
@given(JSON, JSON)
def test_fingerprints_are_equal_exactly_for_equal_values(one, other):
    assert fingerprint(one) == fingerprint(reordered(one))
    assert (fingerprint(one) == fingerprint(other)) == (one == other)


RECALL = st.fixed_dictionaries(
    {}, optional={"k": st.sampled_from([None, 1, 2]), "budget_tokens": st.sampled_from([None, 9])}
)


@seeded
@given(RECALL, RECALL, st.sampled_from([None, ["locomo"]]))
def test_recipes_are_equal_exactly_for_equal_settings(one, other, benchmarks):
    first = create_system("bm25", {"recall": one})
    second = create_system("renamed", {"kind": "bm25", "recall": other, "benchmarks": benchmarks})
    assert (first.recipe() == second.recipe()) == (first.recall.model_dump() == second.recall.model_dump())
    assert first.ingest_recipe(nowhere := Workspace(Path("nowhere"))) == second.ingest_recipe(nowhere)


CASES = st.lists(
    st.tuples(st.sampled_from("xyz"), st.sets(st.sampled_from("abcdefghij"), max_size=2)), min_size=1, max_size=40
)


@seeded
@given(CASES, st.floats(0.05, 1), st.booleans(), st.integers(0, 9))
def test_a_split_is_disjoint_complete_and_blind_to_order(tmp_path_factory, drawn, share, grouped, seed):
    cases = [CaseEntry(f"case-{n}", "", 0, 0, (), stratum, tuple(links)) for n, (stratum, links) in enumerate(drawn)]
    workspace = Workspace(tmp_path_factory.getbasetemp() / "no-project")
    benchmark = create_benchmark("locomo", {"tuning": share, "grouped": grouped})
    quota = {name: round(share * sum(case.stratum == name for case in cases)) for name in "xyz"}
    try:
        split = resolve_split(workspace, "b", benchmark, cases)
    except MembenchError:
        assert not any(quota.values())
        return
    assert sorted(split.tuning + split.heldout) == sorted(case.id for case in cases)
    shuffled = random.Random(seed).sample(cases, len(cases))
    assert set(resolve_split(workspace, "b", benchmark, shuffled).tuning) == set(split.tuning)
    tuning, heldout = ([case for case in cases if case.id in side] for side in (split.tuning, split.heldout))
    if grouped:
        assert not {link for case in tuning for link in case.links} & {link for case in heldout for link in case.links}
    else:
        assert {name: sum(case.stratum == name for case in tuning) for name in "xyz"} == quota


TEXTS = st.text("ab .\n/:é中1'", max_size=30)
TURNS = st.lists(
    st.tuples(TEXTS, st.sampled_from(["turn", "chunk", "event"]), st.integers(1, 3)), min_size=1, max_size=12
)


@seeded
@given(TURNS, st.lists(TEXTS, max_size=2), st.integers(1, 80), st.none() | st.integers(1, 6), st.integers(0, 9))
def test_a_recall_keeps_its_order_and_never_passes_its_limits(turns, notes, budget, k, seed):
    history = [
        Item(n, text, kind, day, "Ada", date=datetime(2023, 5, day)) for n, (text, kind, day) in enumerate(turns)
    ]
    ranked = [Passage(item.id) for item in history] + [Passage(text=note) for note in dict.fromkeys(notes)]
    random.Random(seed).shuffle(ranked)
    recall = hold_passages(RecallSettings(k=k, budget_tokens=budget), Context(history), "q", ranked)
    assert recall.tokens == count_tokens(Context(history).render(recall.passages)) <= budget
    assert list(recall.passages) == [passage for passage in ranked[:k] if passage in recall.passages]
