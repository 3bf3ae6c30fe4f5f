"""OpenAI-style logs: a list of `messages` on each line, or one message on each line."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from msgspec import Struct

from membench_assets.benchmarks.chats import conversation as chat
from membench_assets.benchmarks.chats.conversation import Conversation, Parts, Skip, Time, Turn
from membench_assets.benchmarks.sources import Scalar, as_text
from membench_assets.store.records import Record, respelt

OWNERS = ("case_id", "case", "user_id", "user")
_SESSIONS = ("conversation_id", "session_id", "thread_id", "chat_id", "session")
_TIMES = ("timestamp", "created_at", "create_time", "created", "date", "time")
_ROLES = {"user": "user", "human": "user", "assistant": "assistant", "ai": "assistant", "model": "assistant"}


class _Message(Struct):
    role: str | None = None
    type: str | None = None  # the Responses API's tool calls and reasoning have no role
    content: Scalar | Parts | dict[str, Any] | None = None
    name: str | None = None
    refusal: str | None = None
    tool_calls: list[Any] | None = None
    function_call: dict[str, Any] | None = None


def is_message(fields: Mapping[str, Any]) -> bool:
    return "role" in fields or chat.kind_of(str(fields.get("type"))) in (chat.TOOLS, chat.REASONING)


class MessageLog:
    """Gathers the lines of one log into conversations. `group_by` is the field that says whose a line is."""

    def __init__(self, group_by: str | None) -> None:
        self.conversations: list[Conversation] = []
        self._owners = (group_by,) if group_by else OWNERS
        self._named: dict[tuple[str | None, str], Conversation] = {}
        self._last_owner: dict[str, str | None] = {}
        self._by_text: dict[int, Conversation] = {}

    def add_message(self, record: Record, file: str, skip: Skip) -> None:
        """Lines that name no conversation are one for each file and owner. Replies often name no owner."""
        session = _text(record, _SESSIONS) or file
        owner = self._last_owner[session] = _text(record, self._owners) or self._last_owner.get(session)
        self._conversation(owner, session, None).turns += _turn(record, skip)

    def add_messages(self, record: Record, skip: Skip) -> None:
        """A log of requests repeats a conversation's start in each line. Only what is new is added."""
        owner, session, date = _text(record, self._owners), _text(record, _SESSIONS), _time(record)
        listed = record.shaped(list[dict[str, Any]] | None, "messages")  # type: ignore[arg-type]
        messages = (Record(one, f"{record.place}: messages[{n}]") for n, one in enumerate(listed or ()))
        turns = [turn for message in messages for turn in _turn(message, skip)]
        earlier, repeated, key = None, 0, hash((owner, session))
        for count, turn in enumerate(turns, start=1):
            key = hash((key, turn.role, turn.text))
            if key in self._by_text:
                earlier, repeated, old = self._by_text[key], count, key
        if earlier:
            del self._by_text[old]
            skip("lines' repeats of the messages before them")
        conversation = self._by_text[key] = earlier or self._conversation(owner, session, date)
        for turn in turns[repeated:]:
            turn.date = turn.date or date
            conversation.turns.append(turn)

    def _conversation(self, owner: str | None, session: str | None, date: datetime | None) -> Conversation:
        if session and (known := self._named.get((owner, session))):
            return known
        self.conversations.append(new := Conversation(session, [], date, owner))
        if session:
            self._named[owner, session] = new
        return new


def _turn(record: Record, skip: Skip) -> Iterator[Turn]:
    message = Record(respelt(record.fields, _Message.__struct_fields__), record.place).shaped(_Message)
    role, content = (message.role or "").strip().lower(), message.content
    calls = message.tool_calls or ([message.function_call] if message.function_call else [])
    for _ in calls:
        skip(chat.TOOLS)
    if role in ("system", "developer"):
        skip(chat.INSTRUCTIONS)
    elif role in ("tool", "function"):
        skip(chat.TOOLS)
    elif not role and is_message({"type": message.type}):
        skip(chat.kind_of(str(message.type)))
    elif role not in _ROLES:
        raise record.error(f"`role` is {message.role!r:.40}. Expected user, assistant, system, developer or tool.")
    elif not (calls or message.refusal or "content" in respelt(record.fields, ["content"])):
        raise record.error(f"the message has no `content`. It has {', '.join(record.fields):.200}.")
    else:
        parts = content if isinstance(content, list) else [content if isinstance(content, dict) else as_text(content)]
        if (text := chat.text_of([*parts, message.refusal], skip)) or not calls:
            yield Turn(_ROLES[role], text, _time(record), message.name or None)


def _field(record: Record, names: Sequence[str]) -> tuple[str, Record] | None:
    """The first of these that the record or its `metadata` has, and which of the two has it."""
    metadata = record.fields.get("metadata")
    places = [respelt(fields, names) for fields in (record.fields, metadata) if isinstance(fields, dict)]
    found = ((name, fields) for name in names for fields in places if fields.get(name) not in (None, ""))
    return next(((name, Record(fields, record.place)) for name, fields in found), None)


def _text(record: Record, names: Sequence[str]) -> str | None:
    if not (found := _field(record, names)):
        return None
    name, holder = found
    if isinstance(inner := holder.fields[name], dict) and "id" in inner:
        return as_text(Record(inner, record.place).shaped(Scalar, "id"))  # type: ignore[arg-type]
    return as_text(holder.shaped(Scalar, name))  # type: ignore[arg-type]


def _time(record: Record) -> datetime | None:
    if not (found := _field(record, _TIMES)):
        return None
    name, holder = found
    return chat.read_time(holder.shaped(Time, name), record, name)  # type: ignore[arg-type]
