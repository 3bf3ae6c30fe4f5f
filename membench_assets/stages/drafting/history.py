"""A history as the model that drafts sees it: in the file's order, and under the file's own ids."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from membench_assets.benchmarks.left_out import LeftOut
from membench_assets.benchmarks.own_case import own_case
from membench_assets.benchmarks.own_history import BasicEntry
from membench_assets.benchmarks.sources import as_text, as_texts
from membench_assets.store.records import Record, respelt
from membench_assets.types import Case


@dataclass
class History:
    """One row of `format: json`. `number` counts the rows from 1."""

    record: Record
    number: int

    @cached_property
    def id(self) -> str:
        return as_text(self.record.fields.get("id")) or str(self.number)

    @property
    def questions(self) -> list[dict[str, Any]]:
        return list(self.record.fields.get("questions") or ())

    @cached_property
    def case(self) -> Case:
        """As a run would load it. Raises what a run would."""
        if "question" in self.record.fields:
            raise self.record.error("list this `question` under `questions`, so that drafts can join it")
        return own_case(Record(self.with_questions([]), self.record.place), self.number, LeftOut())

    @cached_property
    def entries(self) -> list[BasicEntry]:
        """Those that a question at the history's end may rest on: they have text, and are not forgotten."""
        written = (respelt(one or {}, BasicEntry.__struct_fields__) for one in self.record.fields["history"] or ())
        entries = [Record(fields, self.record.place).shaped(BasicEntry) for fields in written]
        for index, entry in enumerate(entries):
            entry.id = as_text(index if entry.id is None else entry.id)
        forgotten = {name for entry in entries for name in as_texts(entry.forget)}
        return [one for one in entries if as_text(one.text) and not one.forget and one.id not in forgotten]

    def with_questions(self, added: list[dict[str, Any]]) -> dict[str, Any]:
        return {"id": self.id} | self.record.fields | {"id": self.id, "questions": self.questions + added}
