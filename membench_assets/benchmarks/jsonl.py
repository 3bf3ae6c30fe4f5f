"""A user's own benchmark in JSONL, JSON or CSV: rows of context, question and answer, or whole histories."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from itertools import groupby
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct, structs

from membench_assets.benchmarks.base import BenchmarkSpec
from membench_assets.benchmarks.chunks import chunk_documents
from membench_assets.benchmarks.dates import read_date
from membench_assets.benchmarks.links import link, question_links
from membench_assets.benchmarks.sources import OwnFile, Scalar, as_text
from membench_assets.config import Settings, Workspace
from membench_assets.errors import MembenchError
from membench_assets.store.records import Record, read_records
from membench_assets.types import Case, Document, Gold, Item, Question

_DETAILS = ("title", "platform", "channel", "type", "key")
_NESTED = ("history", "questions")


class FieldNames(Settings):
    """The file's own name for each field. `null` says that the file does not have it."""

    id: str | None = "id"
    context: str | None = "context"
    question: str = "question"
    answer: str | None = "answer"
    question_type: str | None = "question_type"
    question_date: str | None = "question_date"


class _Entry(Struct, forbid_unknown_fields=True):
    text: Scalar
    kind: Literal["turn", "chunk", "event", "declaration"] = "turn"
    id: Scalar | None = None
    session: Scalar | None = None
    speaker: str | None = None
    role: str | None = None
    date: str | None = None
    title: str | None = None
    platform: str | None = None
    channel: str | None = None
    type: str | None = None
    key: str | None = None


class _OwnQuestion(Struct):
    question: Scalar
    id: Scalar | None = None
    answer: Scalar | list[Scalar] | None = None
    question_type: Scalar | None = None
    question_date: str | None = None


class _NestedQuestion(_OwnQuestion, forbid_unknown_fields=True):
    evidence: list[Scalar] = []
    abstention: bool = False


class _OwnRow(Struct):
    id: Scalar | None = None
    context: Scalar | list[str] | None = None
    history: list[_Entry] | None = None
    questions: list[_NestedQuestion] | None = None


def _history(entries: list[_Entry], record: Record) -> tuple[tuple[Item, ...], dict[str, int]]:
    """The items, in time order if all have dates, and their positions by id. An item's default id is its index."""
    dates = [read_date(e.date, record, f"history[{i}].date") if e.date else None for i, e in enumerate(entries)]
    order = list(range(len(entries)))
    if all(dates):
        order.sort(key=lambda index: dates[index] or datetime.min)
    items: list[Item] = []
    positions: dict[str, int] = {}
    for session, (_, indexes) in enumerate(groupby(order, key=lambda index: as_text(entries[index].session))):
        for index in indexes:
            entry = entries[index]
            name = as_text(index if entry.id is None else entry.id)
            if positions.setdefault(name, len(items)) != len(items):
                raise record.error(f"history[{index}]: the id `{name}` is used twice")
            details = {key: value for key in _DETAILS if (value := getattr(entry, key))}
            role, date = entry.role and entry.role.strip().lower(), dates[index]
            items.append(
                Item(len(items), str(entry.text), entry.kind, session, entry.speaker, role, date=date, details=details)
            )
    return tuple(items), positions


def _question(
    entry: _NestedQuestion, question_id: str, positions: Mapping[str, int], record: Record
) -> tuple[Question, Gold]:
    cited = {as_text(name) for name in entry.evidence}
    if unknown := cited - positions.keys():
        raise record.error(f"the evidence of `{question_id}` names `{min(unknown)}`, which is no item of its `history`")
    answers = map(as_text, entry.answer if isinstance(entry.answer, list) else [entry.answer])
    gold = Gold(
        question_id,
        as_text(entry.question_type) or "untyped",
        answers=tuple(answer for answer in answers if answer),
        evidence=tuple(sorted(positions[name] for name in cited)),
        abstention=entry.abstention,
    )
    date = read_date(entry.question_date, record, "question_date") if entry.question_date else None
    return Question(question_id, as_text(entry.question), date), gold


def _case(record: Record, number: int) -> Case:
    row = record.shaped(_OwnRow)
    case_id = as_text(row.id) or str(number)
    contexts = [text for text in (row.context if isinstance(row.context, list) else [as_text(row.context)]) if text]
    if contexts and row.history:
        raise record.error("give a `context` or a `history`, not both")
    history, positions = _history(row.history or [], record)
    history = history or chunk_documents(Document("", text) for text in contexts)
    if row.questions is None:
        named = [(case_id, _NestedQuestion(**structs.asdict(record.shaped(_OwnQuestion))))]
    else:
        named = [(as_text(entry.id) or f"{case_id}-{index}", entry) for index, entry in enumerate(row.questions)]
    pairs = [_question(entry, question_id, positions, record) for question_id, entry in named]
    questions, golds = tuple(pair[0] for pair in pairs), tuple(pair[1] for pair in pairs)
    links = [link("context", text) for text in contexts]
    links += question_links(questions[0].text) if len(questions) == 1 else []
    return Case(case_id, history, questions, golds, links=tuple(links))


class OwnRows(OwnFile):
    columns: FieldNames = FieldNames()

    def spec(self) -> BenchmarkSpec:
        return BenchmarkSpec("short_answer", "qa", "fact-match")

    def read(self, path: Path, workspace: Workspace) -> Iterator[tuple[Record, Case]]:
        names = {field: column for field, column in self.columns if column} | {name: name for name in _NESTED}
        seen: dict[str, Any] = {}
        for number, record in enumerate(read_records(path, names.values()), start=1):
            seen |= dict.fromkeys(record.fields)
            fields = {field: record.fields[column] for field, column in names.items() if column in record.fields}
            if not fields.keys() & {"question", "questions"}:
                raise record.error(self._lacks("question", record.fields))
            yield record, _case(Record(fields, record.place), number)
        self._check_names(path, names, seen)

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
