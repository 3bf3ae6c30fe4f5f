"""Asks a model for questions about each excerpt."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import msgspec
from msgspec import Struct

from membench_assets.benchmarks.own_history import BasicEntry
from membench_assets.benchmarks.sources import Scalar, as_text, as_texts
from membench_assets.llm import Message, Request
from membench_assets.llm.messages import NamedSchema
from membench_assets.phrases import plain
from membench_assets.stages.drafting.excerpts import REPLY_TOKENS, Excerpt
from membench_assets.stages.drafting.history import History
from membench_assets.store.files import fingerprint
from membench_assets.systems.model_memories.asking import readable_as


class _Written(Struct):
    """Looser than the schema, which not every server enforces."""

    question: Scalar | None = None
    answer: Scalar | list[Scalar | None] | None = None
    evidence: Scalar | list[Scalar | None] | None = None


class _Reply(Struct):
    questions: list[_Written]


def _object(**properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


_TEXT, _NUMBERS = {"type": "string"}, {"type": "array", "items": {"type": "integer"}}
_QUESTIONS = {"type": "array", "items": _object(question=_TEXT, answer=_TEXT, evidence=_NUMBERS)}
_SCHEMA = NamedSchema("questions", _object(questions=_QUESTIONS), strict=True)


@dataclass(frozen=True)
class Draft:
    history: History
    question: str
    answer: str
    evidence: list[BasicEntry | None]  # None where the model cites something that it was not shown

    @property
    def id(self) -> str:
        return f"{self.history.id}-{fingerprint(plain(self.question))[:8]}"

    def row(self, model: str) -> dict[str, Any]:
        """As a question of `format: json`. Where items name users, it is asked by the one whose evidence it is."""
        entries = list(filter(None, self.evidence))
        user = next(({"user": one.user} for one in entries if one.user is not None), {})
        written = {"question": self.question, "answer": self.answer, "evidence": [one.id for one in entries]}
        return {**written, **user, "id": self.id, "drafted_by": model}


def request_for(excerpt: Excerpt) -> Request:
    messages = (Message("user", excerpt.prompt),)
    return Request(messages, max_tokens=REPLY_TOKENS, readable=readable_as(_Reply), named_schema=_SCHEMA)


def drafts_in(reply: str, excerpt: Excerpt) -> Iterator[Draft]:
    shown = {str(number): entry for number, entry in enumerate(excerpt.entries, start=1)}
    for one in msgspec.json.decode(reply, type=_Reply).questions:
        evidence = [shown.get(number) for number in dict.fromkeys(as_texts(one.evidence))]
        yield Draft(excerpt.history, as_text(one.question), ", ".join(as_texts(one.answer)), evidence)
