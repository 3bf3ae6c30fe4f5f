"""A conversation, whichever log it came from, and what the readers of logs share."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from msgspec import Struct

from membench_assets.benchmarks.dates import read_date
from membench_assets.store.records import Record

Skip = Callable[[str], None]  # counts one thing that is left out
Time = str | float | None
Parts = list[str | dict[str, Any] | None]

INSTRUCTIONS = "system and developer messages"
TOOLS = "tool calls and their results"
REASONING = "pieces of reasoning"
MEDIA = "images, audio and files"
BRANCHES = "messages on branches that were edited or regenerated"
EMPTY = "messages with no text"

_SPOKEN = {"text", "input_text", "output_text", "refusal", "audio_transcription", "voice_note"}
_MILLISECONDS_FROM = 1e11  # as seconds, this is in the year 5138


class Turn(Struct):
    role: str
    text: str
    date: datetime | None = None
    speaker: str | None = None
    attachment: str | None = None  # the name of the file whose text this is


@dataclass
class Conversation:
    id: str | None
    turns: list[Turn]
    date: datetime | None = None
    owner: str | None = None  # whose it is, where the log says so


def read_time(written: Time, record: Record, field: str) -> datetime | None:
    """In UTC, from Unix seconds or milliseconds, or from a date as text."""
    if isinstance(written, str):
        written = written.strip()
        if len(written) > len("20230508") and written.replace(".", "", 1).isdecimal():
            written = float(written)
    if not written:
        return None
    if isinstance(written, str):
        with suppress(ValueError, OverflowError):  # a hundred times quicker than `read_date`
            date = datetime.fromisoformat(written)
            return date.astimezone(UTC).replace(tzinfo=None) if date.tzinfo else date
        return read_date(written, record, field)
    try:
        seconds = written / 1000 if written > _MILLISECONDS_FROM else written
        return datetime.fromtimestamp(seconds, UTC).replace(tzinfo=None)
    except (ValueError, OverflowError, OSError):
        raise record.error(f"{field}: {written} is not a Unix time in seconds or milliseconds.") from None


def text_of(parts: Parts, skip: Skip) -> str:
    """What was written or spoken in a message's parts."""
    texts = []
    for part in filter(None, parts):
        if isinstance(part, str):
            texts.append(part)
        elif (kind := str(part.get("type") or part.get("content_type") or "text")) in _SPOKEN:
            texts.append(str(part.get("text") or part.get("refusal") or ""))
        else:
            skip(kind_of(kind))
    return "\n\n".join(filter(None, map(str.strip, texts)))


def kind_of(name: str) -> str:
    """What to count a part as, by the name of its type."""
    for kind, marks in (
        (TOOLS, ("tool", "call")),
        (REASONING, ("thinking", "thoughts", "reasoning")),
        (MEDIA, ("image", "audio", "video", "file", "document")),
    ):
        if any(mark in name for mark in marks):
            return kind
    return f"parts of the type {name!r:.40}"


def branch_to(leaf: str, parents: Mapping[str, str | None], record: Record) -> Iterable[str]:
    """The ids from the root of a tree of messages to `leaf`."""
    branch: dict[str, None] = {}
    at: str | None = leaf
    while at is not None and at in parents:
        if at in branch:
            raise record.error(f"the message `{at}` is its own ancestor")
        branch[at], at = None, parents[at]
    return reversed(branch)
