"""One row of a user's own benchmark as a case: a context and its question, or a history and its questions."""

from collections.abc import Container, Iterable, Sequence
from typing import Any, TypeVar

from msgspec import Struct, structs

from membench_assets.benchmarks.chunks import chunk_documents
from membench_assets.benchmarks.dates import read_date
from membench_assets.benchmarks.left_out import LeftOut
from membench_assets.benchmarks.links import link, question_links
from membench_assets.benchmarks.own_history import Entry, Ids, OwnHistory
from membench_assets.benchmarks.sources import Scalar, as_text, as_texts
from membench_assets.store.records import Record, plain_name, respelt
from membench_assets.types import Case, Document, Gold, Question

Shape = TypeVar("Shape", bound=Struct)


class _OwnQuestion(Struct):
    question: Scalar
    id: Scalar | None = None
    answer: Scalar | list[Scalar | None] | None = None
    question_type: Scalar | None = None
    question_date: str | None = None


class _NestedQuestion(_OwnQuestion):
    evidence: Ids = None
    abstention: bool = False
    after: Scalar | None = None
    user: Scalar | None = None
    forbidden: Ids = None
    forbidden_text: Ids = None
    drafted_by: str | None = None


class _After(Struct):
    after: Scalar | None = None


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


def _question(entry: _NestedQuestion, question_id: str, history: OwnHistory, record: Record) -> tuple[Question, Gold]:
    def positions(field: str, written: Ids) -> dict[str, int | None]:
        if unknown := set(as_texts(written)) - history.positions.keys():
            raise record.error(
                f"the {field} of `{question_id}` names `{min(unknown)}`, which is no item of its `history`"
            )
        return {name: history.positions[name] for name in as_texts(written)}

    date = read_date(entry.question_date, record, "question_date") if entry.question_date else None
    question = Question(question_id, as_text(entry.question), date, user=as_text(entry.user) or None)
    if after := as_text(entry.after):
        if after not in history.held and history.items:
            raise record.error(f"`after` of `{question_id}` names `{after}`, which is no item of its `history`")
        items, forgets = history.held.get(after, (0, 0))
        if not items:
            raise record.error(f"`after` of `{question_id}` is `{after}`, so it is asked before there is any history")
        question = structs.replace(question, after=items - 1, forgets=forgets)
    cited = positions("evidence", entry.evidence)
    forbidden = {item for item in positions("`forbidden`", entry.forbidden).values() if item is not None}
    for name, item in cited.items():
        if item is not None and (why := _out_of_reach(item, question, forbidden, history)):
            raise record.error(f"the evidence of `{question_id}` names `{name}`, which {why}")
    gold = Gold(
        question_id,
        as_text(entry.question_type) or "untyped",
        answers=as_texts(entry.answer),
        evidence=tuple(sorted(item for item in cited.values() if item is not None)),
        unresolved_evidence=tuple(sorted(name for name, item in cited.items() if item is None)),
        abstention=entry.abstention,
        details={"drafted_by": entry.drafted_by} if entry.drafted_by else {},
        forbidden=tuple(sorted(forbidden)),
        forbidden_text=as_texts(entry.forbidden_text),
    )
    return question, gold


def _out_of_reach(item: int, question: Question, forbidden: Container[int], history: OwnHistory) -> str | None:
    """Why no system may recall this item for the question, if that is so."""
    forgets = len(history.forgets) if question.after is None else question.forgets
    if question.after is not None and item > question.after:
        return "comes later than its `after`"
    if history.forgotten_by.get(item, forgets) < forgets:
        return "is forgotten by then"
    if not history.items[item].is_open_to(question.user):
        return f"is an item of `{history.items[item].user}`, while `{question.user}` asks"
    return "is also `forbidden`" if item in forbidden else None


def _check_users(users: Iterable[str | None], record: Record) -> None:
    spellings: dict[str, str] = {}
    for user in dict.fromkeys(filter(None, users)):
        if (first := spellings.setdefault(user.casefold(), user)) != user:
            raise record.error(
                f"the users `{first}` and `{user}` differ only in letter case. Write them alike, or apart"
            )


def own_case(record: Record, number: int, left_out: LeftOut, *, cleans_fully: bool = True) -> Case:
    """`number` counts the rows from 1, and is the id of a case that has none."""
    row = record.shaped(_OwnRow)
    case_id = as_text(row.id) or str(number)
    in_case = Record(record.fields, f"{record.place}: case `{case_id}`")
    contexts = [text for text in (row.context if isinstance(row.context, list) else [as_text(row.context)]) if text]
    if contexts and row.history:
        raise record.error("give a `context` or a `history`, not both")
    for index, text in enumerate(row.context if isinstance(row.context, list) else ()):
        if not text:
            left_out.empty_item(f"{record.place}: context[{index}]")
    entries = _shaped(row.history or [], Entry, "history", "text", record, left_out)
    own = OwnHistory(entries, in_case, left_out, cleans_fully=cleans_fully)
    history = tuple(own.items) or chunk_documents(Document("", text) for text in contexts)
    if row.questions is None:
        after = record.shaped(_After).after if entries else None
        named = [(case_id, _NestedQuestion(**structs.asdict(record.shaped(_OwnQuestion)), after=after))]
    else:
        asked = _shaped(row.questions, _NestedQuestion, "questions", "answer", record, left_out)
        named = [(as_text(entry.id) or f"{case_id}-{index}", entry) for index, entry in enumerate(asked)]
    pairs = [_question(entry, question_id, own, in_case) for question_id, entry in named]
    questions, golds = tuple(pair[0] for pair in pairs), tuple(pair[1] for pair in pairs)
    _check_users((one.user for group in (history, questions) for one in group), in_case)
    links = [link("context", text) for text in contexts]
    links += question_links(questions[0].text) if len(questions) == 1 else []
    return Case(case_id, history, questions, golds, links=tuple(links), forgets=tuple(own.forgets))
