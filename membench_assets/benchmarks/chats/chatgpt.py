"""A conversation of ChatGPT's export: a tree of messages, of which the user kept one branch."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct, field

from membench_assets.benchmarks.chats import conversation as chat
from membench_assets.benchmarks.chats.conversation import Conversation, Parts, Skip, Time, Turn
from membench_assets.store.records import Record

# Citations and widgets stand in the text between private-use characters. Entities and links hold words of the sentence.
_WIDGET = re.compile("\ue200([^\ue200\ue201]*)\ue201")
_WORDS = re.compile('entity\ue202\\[\\s*"[^"]*",\\s*"((?:[^"\\\\]|\\\\.)*)"|(?:entity|url)\ue202([^\ue202]*)')


class _Author(Struct):
    role: str


class _Content(Struct):
    content_type: str = "text"
    parts: Parts | None = None
    text: str | None = None  # of `code`


class _Message(Struct):
    author: _Author
    content: _Content = field(default_factory=_Content)
    create_time: Time = None
    recipient: str | None = None
    metadata: dict[str, Any] | None = None


class _Node(Struct):
    message: _Message | None = None
    parent: str | None = None


class _Export(Struct):
    mapping: dict[str, _Node] | None
    current_node: str | None = None
    conversation_id: str | None = None
    id: str | None = None
    create_time: Time = None


def read_chatgpt(record: Record, skip: Skip) -> Conversation:
    export = record.shaped(_Export)
    nodes = export.mapping or {}
    parents, leaf = {key: node.parent for key, node in nodes.items()}, export.current_node or ""
    if nodes and leaf not in nodes:
        inner = set(parents.values())
        leaf = next((key for key in reversed(nodes) if key not in inner), next(iter(nodes)))
    kept = [message for key in chat.branch_to(leaf, parents, record) if (message := nodes[key].message)]
    others = (
        chat.BRANCHES if leaf == export.current_node else "messages off the last branch, where none is marked as kept"
    )
    for _ in range(sum(node.message is not None for node in nodes.values()) - len(kept)):
        skip(others)
    turns = [turn for message in kept for turn in _turn(message, record, skip)]
    date = chat.read_time(export.create_time, record, "create_time")
    return Conversation(export.conversation_id or export.id, turns, date)


def _turn(message: _Message, record: Record, skip: Skip) -> Iterator[Turn]:
    role, content, metadata = message.author.role, message.content, message.metadata or {}
    if role in ("system", "developer") or content.content_type.endswith("editable_context"):
        skip(chat.INSTRUCTIONS)
    elif role not in ("user", "assistant") or message.recipient not in (None, "all"):
        skip(chat.TOOLS)
    elif metadata.get("is_visually_hidden_from_conversation"):
        skip("hidden messages")
    elif metadata.get("is_thinking_preamble_message"):
        skip(chat.REASONING)
    elif content.content_type not in ("text", "multimodal_text", "code"):
        skip(chat.kind_of(content.content_type))
    else:
        if metadata.get("attachments") and content.content_type == "text":  # an image is among the parts too
            skip(chat.MEDIA)
        text = _WIDGET.sub(_words, chat.text_of(content.parts or [content.text], skip)).strip()
        yield Turn(role, text, chat.read_time(message.create_time, record, "create_time"))


def _words(widget: re.Match[str]) -> str:
    found = _WORDS.match(widget[1])
    return (found[1] or found[2] or "") if found else ""
