"""Messages to mem0 and results from it, which the library and the platform share."""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct

from membench_assets.systems.model_memories.blocks import Block
from membench_assets.types import Passage


class _SearchHit(Struct):
    memory: str
    metadata: dict[str, Any] | None = None


class _SearchReply(Struct):
    results: list[_SearchHit]


def messages(block: Block) -> list[dict[str, str]]:
    if not block.is_conversation:
        return [{"role": "user", "content": block.text}]
    # mem0 drops a message of any other role, and does not read a message's `name`.
    return [
        {
            "role": "assistant" if item.role == "assistant" else "user",
            "content": f"{item.speaker}: {text}" if item.speaker else text,
        }
        for item, text in block.parts
    ]


def passages(reply: object, blocks: Sequence[Block]) -> list[Passage]:
    """Read a search reply. A memory's metadata names its block, which gives its date and sources."""
    recalled = []
    for found in msgspec.convert(reply, _SearchReply).results:
        number = (found.metadata or {}).get("block")
        recalled.append(Passage(text=found.memory) if number is None else blocks[int(number)].note(found.memory))
    return recalled
