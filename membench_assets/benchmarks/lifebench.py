"""LifeBench: a year of one person's phone records, of eight kinds, and questions about that life."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from string import ascii_uppercase
from typing import Annotated, Any

from msgspec import Meta, Struct

from membench_assets.benchmarks.base import BenchmarkSpec
from membench_assets.benchmarks.beam_files import natural_order
from membench_assets.benchmarks.dates import read_date
from membench_assets.benchmarks.sources import OwnFile, Scalar, as_text, plain_or_gzipped
from membench_assets.config import Workspace
from membench_assets.errors import MembenchError
from membench_assets.progress import say
from membench_assets.store.records import Record, plain_name, read_records
from membench_assets.types import Case, Gold, Item, Question

KINDS = ("agent_chat", "calendar", "call", "fitness_health", "note", "photo", "push", "sms")

_QUESTIONS = "QA/QA_clean"
_DATES = ("datetime", "date", "日期")
_MAX_DEPTH = 20  # the real records have four levels
# Questions were written from events, so an event's id would lead a system to the evidence. Some prose quotes one.
_ID_KEY = re.compile(r"^id$|(?:events?|phone)ids?$|事件(?:id|编号)$")
_ID_IN_TEXT = re.compile(
    r"(?:(?:associated |related )?\bevent[ _]?id|(?:关联)?事件 ?(?:id|编号))s?[:\uff1a #]{0,3}"
    r"[a-z_]{0,20}\d[\d_]*(?:[,\u3001] ?\d+)*[.\u3002]? ?",
    re.IGNORECASE,
)

_Source = tuple[str, str]  # a kind of record, and a `phone_id`


class _Option(Struct):
    option: str
    content: Scalar


class _Point(Struct):
    description: str
    score: Annotated[float, Meta(ge=0, le=1e6)]


class _Qa(Struct):
    question: str
    answer: Scalar
    question_type: str
    ask_time: str | None = None
    options: list[_Option] | None = None
    score_points: list[_Point] | None = None
    evidence: list[dict[str, Any]] | None = None


@dataclass
class _PhoneRecord:
    source: _Source
    date: datetime
    fields: dict[str, dict[str, None]] = field(default_factory=dict)  # each with its distinct wordings

    @property
    def text(self) -> str:
        """A context's headings give only the day."""
        clock = [self.date.time().isoformat()] if self.date.time() != datetime.min.time() else []
        return "; ".join([*clock, *(f"{key}: {' / '.join(wordings)}" for key, wordings in self.fields.items())])


class LifeBench(OwnFile):
    """`path` is one user's folder, or a folder of them. A user is a case, so every split is by person."""

    def spec(self) -> BenchmarkSpec:
        return BenchmarkSpec(
            "phone_records",
            "choice",
            "lifebench",
            notes=("only the questions with options can be marked without a judge",),
            citation="Cheng and co-authors. "
            "LifeBench: A Benchmark for Long-Horizon Multi-Source Memory. 2026. arXiv:2603.03781.",
            licence="Apache-2.0",
        )

    def sources(self, workspace: Workspace) -> Sequence[Path]:
        path = workspace.path(self.path)
        inside = sorted(path.iterdir()) if path.is_dir() else []
        users = [one for one in (path, *inside) if (one / "phone_data").is_dir() or (one / "QA").is_dir()]
        if not users:
            raise MembenchError(f"{path} is not a folder of LifeBench's users, nor one user's, with phone_data and QA.")
        return users

    def files(self, workspace: Workspace) -> Sequence[Path]:
        names = [_QUESTIONS, *(f"phone_data/{kind}" for kind in KINDS)]
        return [_file(user, name) for user in self.sources(workspace) for name in names]

    def read(self, path: Path, workspace: Workspace) -> Iterator[tuple[Record, Case]]:
        history, positions = _history(path)
        user, file = path.resolve().name, _file(path, _QUESTIONS)
        records = read_records(file, _Qa.__struct_fields__)
        asked = [_question(f"{user}-{number}", record, positions) for number, record in enumerate(records)]
        if not asked:
            raise MembenchError(f"{file} holds no questions.")
        yield Record({}, str(file)), Case(user, history, tuple(q for q, _ in asked), tuple(gold for _, gold in asked))


def _file(user: Path, name: str) -> Path:
    if path := plain_or_gzipped(user / f"{name}.json"):
        return path
    raise MembenchError(f"{user} has no {name}.json, gzipped or not.")


def _history(user: Path) -> tuple[tuple[Item, ...], dict[_Source, list[int]]]:
    """The records in time order, with a session for each day, and the items that each citation means."""
    records = sorted((one for kind in KINDS for one in _phone_records(user, kind)), key=lambda one: one.date)
    days = {day: number for number, day in enumerate(dict.fromkeys(one.date.date() for one in records))}
    items, positions = [], defaultdict(list)
    for number, one in enumerate(records):
        items.append(
            Item(number, one.text, "event", days[one.date.date()], date=one.date, details={"type": one.source[0]})
        )
        positions[one.source].append(number)
    return tuple(items), dict(positions)


def _phone_records(user: Path, kind: str) -> list[_PhoneRecord]:
    """Rows with one id and time are one record, translated twice. It keeps both wordings."""
    found: dict[tuple[_Source, datetime], _PhoneRecord] = {}
    for record in read_records(_file(user, f"phone_data/{kind}"), (*_DATES, "phone_id", "type", "conversation")):
        if not (dated := next((key for key in _DATES if record.fields.get(key)), None)):
            raise record.error(f"the record has no date under {', '.join(f'`{key}`' for key in _DATES)}")
        date = read_date(record.shaped(str, dated), record, dated)
        source = kind, as_text(record.shaped(int | float | str, "phone_id"))  # type: ignore[arg-type]
        merged = found.setdefault((source, date), _PhoneRecord(source, date))
        for key, value in record.fields.items():
            if key not in (dated, "type") and not _is_id(key):
                text = _dialogue(record) if key == "conversation" and isinstance(value, dict) else _flat(value, record)
                if text:
                    merged.fields.setdefault(key, {})[text] = None
    if not found:
        say(f"warning: {user} has no records in phone_data/{kind}.")
    return list(found.values())


def _is_id(key: str) -> bool:
    return bool(_ID_KEY.search(plain_name(key)))


def _flat(value: Any, record: Record, depth: int = 0) -> str:
    """Any JSON as text, without ids and empty fields."""
    if depth > _MAX_DEPTH:
        raise record.error(f"the record nests deeper than the limit of {_MAX_DEPTH} levels")
    if isinstance(value, list):
        return ", ".join(filter(None, (_flat(one, record, depth + 1) for one in value)))
    if isinstance(value, dict):
        fields = ((key, _flat(one, record, depth + 1)) for key, one in value.items() if not _is_id(key))
        inner = ", ".join(f"{key}: {text}" for key, text in fields if text)
        return inner and f"({inner})"
    return _ID_IN_TEXT.sub("", as_text(value)).strip()


def _dialogue(record: Record) -> str:
    """A line for each message. `action` is the generator's plan for it, and was not said."""
    turns, lines = record.shaped(dict[str, dict[str, Any]], "conversation"), []
    for turn in sorted(turns, key=natural_order):
        for role, said in sorted(turns[turn].items(), key=lambda pair: pair[0] != "user"):
            parts = said if isinstance(said, dict) else {"content": said}
            rest = {key: value for key, value in parts.items() if key not in ("action", "content")}
            text = f"{_flat(parts.get('content'), record)} {_flat(rest, record)}".strip()
            lines += [f"{role}: {text}"] if text and not _is_id(role) else []
    return "\n".join(lines)


def _question(question_id: str, record: Record, positions: Mapping[_Source, Sequence[int]]) -> tuple[Question, Gold]:
    row = record.shaped(_Qa)
    # Evidence can be later than `ask_time`, so it cuts nothing. It is only a month, so it is not the question's date.
    lines = [f"(Asked in {row.ask_time.strip()}.)"] if row.ask_time else []
    answer, details = as_text(row.answer), dict[str, Any]()
    if row.options:
        options = {one.option.strip().upper(): as_text(one.content) for one in row.options}
        if list(options) != list(ascii_uppercase[: len(row.options)]):
            raise record.error("`options` must be labelled A, B and so on, in order")
        if (letter := answer.upper().strip("(). ")) not in options:
            raise record.error(f"`answer` is {answer!r:.40}, which labels none of the options")
        lines += [*(f"{label}. {text}" for label, text in options.items()), "Reply with the letter of the best option."]
        answer, details = f"{letter}. {options[letter]}", {"options": list(options.values()), "letter": letter}
    if points := [point for point in row.score_points or () if point.score]:
        details["weights"] = [point.score for point in points]
    cited = dict.fromkeys(map(_cited, row.evidence or ()))
    kind = row.question_type.strip().lower()
    gold = Gold(
        question_id,
        kind,
        answers=(answer,) if answer else (),
        rubric=tuple(point.description.strip() for point in points),
        evidence=tuple(sorted(item for source in cited for item in positions.get(source, ()))),
        unresolved_evidence=tuple(" ".join(source) for source in cited if source not in positions),
        abstention=kind == "unanswerable",
        details=details,
    )
    return Question(question_id, row.question.strip(), instruction="\n".join(lines)), gold


def _cited(entry: Mapping[str, Any]) -> _Source:
    """An entry is a reference or, for some users, the whole record. One of fitness does not name its kind."""
    kind = entry.get("type") or ("fitness_health" if "日期" in entry else None)
    return as_text(kind).lower(), as_text(entry.get("phone_id", entry.get("id")))
