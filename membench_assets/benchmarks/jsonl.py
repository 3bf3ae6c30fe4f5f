"""A user's own benchmark in JSONL, JSON or CSV: rows of context, question and answer, or whole histories."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from membench_assets.benchmarks.base import BenchmarkSpec
from membench_assets.benchmarks.cleaning import Cleaned
from membench_assets.benchmarks.left_out import LeftOut
from membench_assets.benchmarks.own_case import own_case
from membench_assets.benchmarks.sources import OwnFile
from membench_assets.config import Settings, Workspace
from membench_assets.errors import MembenchError
from membench_assets.progress import say
from membench_assets.store.records import Record, read_records
from membench_assets.types import Case

NESTED = ("history", "questions", "after")


class FieldNames(Settings):
    """The file's own name for each field. `null` says that the file does not have it."""

    id: str | None = "id"  #: your file's name for the field
    context: str | None = "context"  #: your file's name for the field
    question: str = "question"  #: your file's name for the field
    answer: str | None = "answer"  #: your file's name for the field
    question_type: str | None = "question_type"  #: your file's name for the field
    question_date: str | None = "question_date"  #: your file's name for the field


class OwnRows(Cleaned, OwnFile):
    columns: FieldNames = FieldNames()  #: renames fields. `null` says that the file lacks one

    def spec(self) -> BenchmarkSpec:
        return BenchmarkSpec("short_answer", "qa", "fact-match")

    def read(self, path: Path, workspace: Workspace) -> Iterator[tuple[Record, Case]]:
        names = {field: column for field, column in self.columns if column} | {name: name for name in NESTED}
        seen: dict[str, Any] = {}
        left_out, closed_book, number = LeftOut(), [], 0
        for number, record in enumerate(read_records(path, names.values()), start=1):
            seen |= dict.fromkeys(record.fields)
            fields = {field: record.fields[column] for field, column in names.items() if column in record.fields}
            if not fields.keys() & {"question", "questions"}:
                raise record.error(self._lacks("question", record.fields))
            case = own_case(Record(fields, record.place), number, left_out, cleans_fully=self.cleans_fully)
            closed_book += [] if case.history else [record.place]
            yield record, case
        self._check_names(path, names, seen)
        left_out.warn(path)
        if closed_book and self.columns.context:
            say(f"warning: {self._closed_book(path, closed_book, number, seen)}")

    def _closed_book(self, path: Path, places: Sequence[str], rows: int, seen: Mapping[str, Any]) -> str:
        found, column = f"{', '.join(seen):.200}", self.columns.context
        if len(places) < rows:
            return (
                f"{len(places):,} of {rows:,} rows have no text under `{column}` or `history`, and are closed-book. "
                f"The first is {places[0]}. The columns are {found}."
            )
        return (
            f"no row of {path} has text under `{column}` or `history`, so the run is closed-book. The columns are "
            f"{found}. Name the right one with `columns: {{context: NAME}}`, or write `context: null` if there is none."
        )

    def _check_names(self, path: Path, names: Mapping[str, str], seen: Mapping[str, Any]) -> None:
        """Raise if a named column is absent, or if unread columns may hold the missing context or answer."""
        unread = seen.keys() - names.values()
        for field, column in names.items():
            expected = unread and {"context": "history", "answer": "questions"}.get(field) not in (None, *seen)
            if seen and column not in seen and (expected or column != field):
                raise MembenchError(f"{path}: {self._lacks(field, seen)}, or write `{field}: null` if there is none")

    def _lacks(self, field: str, found: Mapping[str, Any]) -> str:
        return (
            f"there is no `{getattr(self.columns, field)}` among {', '.join(found):.200}. "
            f"Name the right one with `columns: {{{field}: NAME}}`"
        )
