"""A conversation of Claude's export: a list of messages, which in newer exports name their parents."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from membench_assets.benchmarks.chats import conversation as chat
from membench_assets.benchmarks.chats.conversation import Conversation, Parts, Skip, Time, Turn
from membench_assets.store.records import Record


class _Attachment(Struct):
    file_name: str | None = None
    extracted_content: str | None = None


class _Message(Struct):
    sender: str
    uuid: str = ""
    parent_message_uuid: str | None = None
    text: str | None = None
    content: Parts | None = None
    created_at: Time = None
    attachments: list[_Attachment] | None = None
    files: list[dict[str, Any]] | None = None


class _Account(Struct):
    uuid: str | None = None


class _Export(Struct):
    chat_messages: list[_Message] | None
    uuid: str | None = None
    created_at: Time = None
    account: _Account | None = None
    current_leaf_message_uuid: str | None = None


def read_claude(record: Record, skip: Skip) -> Conversation:
    export = record.shaped(_Export)
    messages = export.chat_messages or []
    by_id = {message.uuid: message for message in messages}
    if any(message.parent_message_uuid in by_id for message in messages):
        # The export seldom says which branch was kept. The one that was written last is the likeliest.
        latest = max(reversed(messages), key=lambda message: str(message.created_at or ""))
        leaf = by_id.get(export.current_leaf_message_uuid or "", latest).uuid
        parents = {message.uuid: message.parent_message_uuid for message in messages}
        messages = [by_id[key] for key in chat.branch_to(leaf, parents, record)]
        for _ in range(len(by_id) - len(messages)):
            skip(chat.BRANCHES)
    turns = [turn for message in messages for turn in _turns(message, record, skip)]
    date = chat.read_time(export.created_at, record, "created_at")
    return Conversation(export.uuid, turns, date, export.account.uuid if export.account else None)


def _turns(message: _Message, record: Record, skip: Skip) -> Iterator[Turn]:
    role = "user" if message.sender == "human" else message.sender
    if role not in ("user", "assistant"):
        skip(chat.INSTRUCTIONS)
        return
    date = chat.read_time(message.created_at, record, "created_at")
    attached = [one for one in message.attachments or () if one.extracted_content]
    for one in attached:
        yield Turn(role, str(one.extracted_content).strip(), date, attachment=one.file_name or "pasted text")
    # `files` lists the attachments again.
    for _ in range(max(len(message.files or ()), len(message.attachments or ())) - len(attached)):
        skip(chat.MEDIA)
    # Beside `content`, `text` also holds the reasoning, and a placeholder for each tool call.
    yield Turn(role, chat.text_of(message.content or [message.text], skip), date)
