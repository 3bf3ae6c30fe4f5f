"""Reads logs of any kind, and makes a case of each person's conversations."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from membench_assets.batching import pack
from membench_assets.benchmarks.chats.chatgpt import read_chatgpt
from membench_assets.benchmarks.chats.claude import read_claude
from membench_assets.benchmarks.chats.conversation import EMPTY, Conversation
from membench_assets.benchmarks.chats.files import EXPORTED, log_files
from membench_assets.benchmarks.chats.messages import MessageLog, is_message
from membench_assets.benchmarks.left_out import LeftOut
from membench_assets.errors import MembenchError
from membench_assets.progress import say, track
from membench_assets.store.files import fingerprint
from membench_assets.store.records import Record, read_records

_KEYS = ("mapping", "chat_messages", "messages", "role", "history", "questions", "id")
_ID_LENGTH = 5


class FromLogs(Record):
    """A row that was made here, and so is known to load."""


@dataclass
class _Person:
    name: str
    named: bool  # by the log itself, so that it keeps its name whoever else is read
    conversations: dict[object, Conversation] = field(default_factory=dict)


def read_histories(paths: Sequence[Path], group_by: str | None = None, sessions: int | None = None) -> list[Record]:
    """A row for each person, or for each run of so many `sessions`. Rows that are histories stay as they are."""
    logs = _Logs(group_by)
    for path in dict.fromkeys(paths):
        logs.read(path)
    if logs.ready and (sessions or group_by):
        raise logs.ready[0].error("this is a history already. --sessions and --group-by apply to chat logs.")
    logs.left_out.warn(paths[0])
    rows, taken = list(logs.ready), {str(row.fields.get("id")) for row in logs.ready}
    for person in sorted(logs.people.values(), key=lambda person: not person.named):
        conversations = _in_time_order(person)
        for number, part in enumerate(pack(conversations, lambda _: 1, sessions or len(conversations)), start=1):
            name = _free(f"{person.name}-{number}" if sessions else person.name, taken)
            rows.append(FromLogs({"id": name, "questions": [], "history": list(_items(part))}, f"the case `{name}`"))
    if not rows:
        raise MembenchError(f"There is no message of a user or an assistant in {', '.join(map(str, paths))}.")
    return rows


class _Logs:
    def __init__(self, group_by: str | None) -> None:
        self.people: dict[object, _Person] = {}
        self.ready: list[Record] = []
        self.left_out = LeftOut()
        self._group_by = group_by

    def read(self, path: Path) -> None:
        log = MessageLog(self._group_by)
        export = path.resolve().parent if EXPORTED.fullmatch(path.name) else path.resolve()  # it may be in parts
        records = ((file, record) for file in log_files(path) for record in read_records(file, _KEYS))
        for file, record in track(records, path.name):
            skip, fields = partial(self._skip, record.place), record.fields
            if "mapping" in fields:
                self._add(read_chatgpt(record, skip), ("chatgpt", export), "chatgpt", record.place)
            elif "chat_messages" in fields:
                conversation = read_claude(record, skip)
                self._add(conversation, ("claude", conversation.owner or export), "claude", record.place)
            elif "messages" in fields:
                log.add_messages(record, skip)
            elif is_message(fields):
                log.add_message(record, file.name, skip)
            elif "history" in fields:
                self.ready.append(record)
            else:
                raise record.error(
                    "expected `messages` or `role` (OpenAI-style), `mapping` (ChatGPT), `chat_messages` (Claude) or "
                    f"`history` (membench), and found {', '.join(fields) or 'no field':.200}."
                )
        owned = sum(one.owner is not None for one in log.conversations)
        if self._group_by and not owned:
            raise MembenchError(f"--group-by: no OpenAI-style line of {path} has `{self._group_by}`.")
        name = re.sub(r"(?i)(\.(jsonl?|ndjson|gz|zip))+$", "", path.resolve().name)
        if (others := len(log.conversations) - owned) and (owned or others > 1):
            say(f"Conversations that name no user are read as one person's, `{name}`: {others:,}. See --group-by.")
        for one in log.conversations:
            self._add(one, one.owner or path.resolve(), one.owner or name, str(path))

    def _add(self, conversation: Conversation, owner: object, name: str, place: str) -> None:
        spoken = [turn for turn in conversation.turns if turn.text]
        for _ in range(len(conversation.turns) - len(spoken)):
            self._skip(place, EMPTY)
        conversation.turns = spoken
        if not spoken:
            return self._skip(place, "conversations with no text")
        known = self.people.setdefault(owner, _Person(name, owner == name)).conversations
        key = (conversation.id, spoken[0].text) if conversation.id else len(known)
        if earlier := known.get(key):  # two exports overlap
            self._skip(place, "repeated conversations")
            conversation = max(earlier, conversation, key=lambda one: len(one.turns))
        known[key] = conversation
        return None

    def _skip(self, place: str, what: str) -> None:
        self.left_out.count(f"left out, {what}", place)


def _in_time_order(person: _Person) -> list[Conversation]:
    """Gives each turn a time, never before that of the turn it follows: the loader sorts by them."""
    conversations = list(person.conversations.values())
    for one in conversations:
        one.date = latest = next((turn.date for turn in one.turns if turn.date), one.date)
        for turn in one.turns if latest else ():
            turn.date = latest = max(filter(None, (turn.date, latest)))
    if 0 < (undated := sum(one.date is None for one in conversations)) < len(conversations):
        say(f"warning: conversations of `{person.name}` with no time, which are put first: {undated:,}.")
    return sorted(conversations, key=lambda one: one.date or datetime.min)


def _items(conversations: Sequence[Conversation]) -> Iterator[dict[str, Any]]:
    """An id comes from the conversation and the place in it, so that a later export gives the same one."""
    taken: set[str] = set()
    for one in conversations:
        start = one.id or [one.date, *(turn.text for turn in one.turns[:2])]
        session = _free(f"s{fingerprint(start)[:_ID_LENGTH]}", taken)
        for number, turn in enumerate(one.turns, start=1):
            item = {
                "id": f"{session}:{number}",
                "session": session,
                "date": turn.date and turn.date.isoformat(" ", "minutes"),
                "kind": turn.attachment and "chunk",
                "title": turn.attachment,
                "role": turn.role,
                "speaker": turn.speaker,
                "text": turn.text,
            }
            yield {key: value for key, value in item.items() if value}


def _free(name: str, taken: set[str]) -> str:
    """Take `name`, or if that is taken, it with a number."""
    if name in taken:
        name = next(other for number in count(len(taken) + 1) if (other := f"{name}-{number}") not in taken)
    taken.add(name)
    return name
