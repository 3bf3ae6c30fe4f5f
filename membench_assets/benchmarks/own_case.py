"""One row of a user's own benchmark as a case: a context and its question, or a history and its questions."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import groupby
from typing import Any, Literal, TypeVar

from msgspec import Struct, structs

from membench_assets.benchmarks.chunks import chunk_documents
from membench_assets.benchmarks.dates import read_date
from membench_assets.benchmarks.left_out import LeftOut
from membench_assets.benchmarks.links import link, question_links
from membench_assets.benchmarks.sources import Scalar, as_text, as_texts
from membench_assets.store.records import Record, plain_name, respelt
from membench_assets.types import Case, Document, Gold, Item, Question

_DETAILS = ("title", "platform", "channel", "type", "key")

Shape = TypeVar("Shape", bound=Struct)


class _Entry(Struct):
    text: Scalar | None = None
    kind: Literal["turn", "chunk", "event", "declaration"] = "turn"
    id: Scalar | None = None
    session: Scalar | None = None
    speaker: Scalar | None = None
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
    answer: Scalar | list[Scalar | None] | None = None
    question_type: Scalar | None = None
    question_date: str | None = None


class _NestedQuestion(_OwnQuestion):
    evidence: list[Scalar] = []
    abstention: bool = False


class _OwnRow(Struct):
    id: Scalar | None = None
    context: Scalar | list[str | None] | None = None
    history: list[dict[str, Any] | None] | None = None
    questions: list[dict[str, Any]] | None = None


def _shaped(
    rows: Sequence[dict[str, Any] | None], shape: type[Shape], key: str, needed: str, record: Record, left_out: LeftOut
) -> list[Shape]:
    """The objects under `key`, without their nulls and unknown keys. Raises if one of those may be `needed`."""
    known = shape.__struct_fields__
    objects = [respelt(row or {}, known) for row in rows]
    found = dict.fromkeys(name for fields in objects for name in fields)
    unknown = [name for name in found if name not in known]
    if unknown and needed not in found:
        raise record.error(
            f"there is no `{needed}` among the keys of `{key}`: {', '.join(found):.200}. "
            f"Rename the right one, or write `{needed}` as null if there is none"
        )
    left_out.keys(f"{key}.{name}" for name in unknown)
    for fields in objects:
        if isinstance(fields.get("kind"), str):
            fields["kind"] = plain_name(fields["kind"]) or None
    given = ({name: value for name, value in fields.items() if value is not None} for fields in objects)
    return [Record(fields, f"{record.place}: {key}[{index}]").shaped(shape) for index, fields in enumerate(given)]


def _history(
    entries: list[_Entry], record: Record, left_out: LeftOut, *, cleans_fully: bool
) -> tuple[tuple[Item, ...], dict[str, int | None]]:
    """The items, in time order if all have dates, and their positions by id. An item's default id is its index."""
    names = [as_text(index if entry.id is None else entry.id) for index, entry in enumerate(entries)]
    positions: dict[str, int | None] = {}  # None for an item that is skipped
    dates: dict[int, datetime | None] = {}
    for index, entry in enumerate(entries):
        if names[index] in positions:
            raise record.error(f"history[{index}]: the id `{names[index]}` is used twice")
        positions[names[index]] = None
        if entry.text is None or (cleans_fully and not as_text(entry.text)):
            left_out.empty_item(f"{record.place}: history[{index}]")
        else:
            dates[index] = read_date(entry.date, record, f"history[{index}].date") if entry.date else None
    order = list(dates)
    if all(dates.values()):
        order.sort(key=lambda index: dates[index] or datetime.min)
    items: list[Item] = []
    for session, (_, indexes) in enumerate(groupby(order, key=lambda index: as_text(entries[index].session))):
        for index in indexes:
            entry = entries[index]
            positions[names[index]] = len(items)
            details = {key: value for key in _DETAILS if (value := getattr(entry, key))}
            role, date = entry.role and entry.role.strip().lower(), dates[index]
            text, speaker = str(entry.text), None if entry.speaker is None else str(entry.speaker)
            items.append(Item(len(items), text, entry.kind, session, speaker, role, date=date, details=details))
    return tuple(items), positions


def _question(
    entry: _NestedQuestion, question_id: str, positions: Mapping[str, int | None], record: Record
) -> tuple[Question, Gold]:
    cited = {as_text(name) for name in entry.evidence}
    if unknown := cited - positions.keys():
        raise record.error(f"the evidence of `{question_id}` names `{min(unknown)}`, which is no item of its `history`")
    gold = Gold(
        question_id,
        as_text(entry.question_type) or "untyped",
        answers=as_texts(entry.answer),
        evidence=tuple(sorted(position for name in cited if (position := positions[name]) is not None)),
        unresolved_evidence=tuple(sorted(name for name in cited if positions[name] is None)),
        abstention=entry.abstention,
    )
    date = read_date(entry.question_date, record, "question_date") if entry.question_date else None
    return Question(question_id, as_text(entry.question), date), gold


def own_case(record: Record, number: int, left_out: LeftOut, *, cleans_fully: bool = True) -> Case:
    """`number` counts the rows from 1, and is the id of a case that has none."""
    row = record.shaped(_OwnRow)
    case_id = as_text(row.id) or str(number)
    contexts = [text for text in (row.context if isinstance(row.context, list) else [as_text(row.context)]) if text]
    if contexts and row.history:
        raise record.error("give a `context` or a `history`, not both")
    for index, text in enumerate(row.context if isinstance(row.context, list) else ()):
        if not text:
            left_out.empty_item(f"{record.place}: context[{index}]")
    entries = _shaped(row.history or [], _Entry, "history", "text", record, left_out)
    history, positions = _history(entries, record, left_out, cleans_fully=cleans_fully)
    history = history or chunk_documents(Document("", text) for text in contexts)
    if row.questions is None:
        named = [(case_id, _NestedQuestion(**structs.asdict(record.shaped(_OwnQuestion))))]
    else:
        asked = _shaped(row.questions, _NestedQuestion, "questions", "answer", record, left_out)
        named = [(as_text(entry.id) or f"{case_id}-{index}", entry) for index, entry in enumerate(asked)]
    pairs = [_question(entry, question_id, positions, record) for question_id, entry in named]
    questions, golds = tuple(pair[0] for pair in pairs), tuple(pair[1] for pair in pairs)
    links = [link("context", text) for text in contexts]
    links += question_links(questions[0].text) if len(questions) == 1 else []
    return Case(case_id, history, questions, golds, links=tuple(links))
