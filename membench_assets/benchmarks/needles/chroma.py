"""The grid of a needle run that Chroma's tool wrote, so that its replies and verdicts can be imported."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from membench_assets.benchmarks.base import Terms
from membench_assets.benchmarks.needles.terms import CHROMA, TERMS
from membench_assets.benchmarks.sources import OwnFile
from membench_assets.config import Workspace
from membench_assets.store.records import Record, read_records
from membench_assets.types import Case, Gold, Question


class _Row(Struct):
    approximate_input_length: Annotated[int, Meta(gt=0)]
    needle_depth: Annotated[float, Meta(ge=0, le=100)]
    question: Annotated[str, Meta(min_length=1)]
    answer: Annotated[str, Meta(min_length=1)]


class ChromaNeedles(OwnFile):
    def terms(self) -> Terms:
        note = "The file holds no haystacks, so only imported replies mean anything here."
        return replace(TERMS, scorer=None, notes=(note,), citation=CHROMA, licence="MIT")

    def read(self, path: Path, workspace: Workspace) -> Iterator[tuple[Record, Case]]:
        for record in read_records(path, _Row.__struct_fields__):
            row = record.shaped(_Row)
            name = f"{row.approximate_input_length}-{row.needle_depth:g}"
            details = {"length": row.approximate_input_length, "depth": row.needle_depth / 100, "needle": row.answer}
            gold = Gold(name, "needle", (row.answer,), details=details)
            yield record, Case(name, (), (Question(name, row.question),), (gold,))
