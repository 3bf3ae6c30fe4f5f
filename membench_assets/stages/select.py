"""Chooses the questions of one split: by type, and by a seeded sample."""

import re
from collections.abc import Collection, Sequence

from msgspec.structs import replace

from membench_assets.batching import grouped
from membench_assets.benchmarks.base import Benchmark
from membench_assets.errors import MembenchError
from membench_assets.registry import unknown
from membench_assets.store.files import fingerprint
from membench_assets.types import CaseEntry, Gold

VERSION = 1

_CHOOSERS = ("question_types", "cases", "first", "sample", "per_type", "seed")


def selection_recipe(benchmark: Benchmark) -> dict[str, object]:
    return {name: value for name, value in benchmark.recipe().items() if name in _CHOOSERS}


def select_questions(
    benchmark: Benchmark, cases: Sequence[CaseEntry], gold: Sequence[Gold], case_ids: Collection[str]
) -> tuple[list[CaseEntry], list[Gold]]:
    """The chosen questions among `case_ids`, in the dataset's order. Cases left with none are dropped."""
    types = _wanted_types(benchmark, {row.question_type for row in gold})
    cases = [case for case in cases if case.id in case_ids][: benchmark.cases]
    in_cases = {question.id for case in cases for question in case.questions}
    gold = _sample(benchmark, [row for row in gold if row.question_id in in_cases and row.question_type in types])
    chosen = {row.question_id for row in gold}
    narrowed = (replace(case, questions=tuple(q for q in case.questions if q.id in chosen)) for case in cases)
    return [case for case in narrowed if case.questions], gold


def _wanted_types(benchmark: Benchmark, known: set[str]) -> set[str]:
    def plain(name: str) -> str:
        return re.sub(r"[\s_-]", "", name).casefold()

    by_plain_name = {plain(name): name for name in known}
    wanted = set()
    for written in benchmark.question_types or ():
        name = plain(benchmark.type_name(written))
        if name not in by_plain_name:
            raise MembenchError("question_types: " + unknown("question type", written, known))
        wanted.add(by_plain_name[name])
    return wanted or known


def _sample(benchmark: Benchmark, gold: list[Gold]) -> list[Gold]:
    size = benchmark.sample or benchmark.per_type
    if size is None:
        return gold[: benchmark.first]
    # Ranking by hash makes a larger sample hold every smaller one, so growing it repeats no call.
    ranked = sorted(gold, key=lambda row: fingerprint([benchmark.seed, row.question_id]))
    pools = grouped(ranked, lambda row: row.question_type if benchmark.per_type else "")
    chosen = {row.question_id for pool in pools.values() for row in pool[:size]}
    return [row for row in gold if row.question_id in chosen]
