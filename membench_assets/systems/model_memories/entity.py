"""`entity`: a model writes one-sentence facts from each block, and a question recalls the nearest."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct
from pydantic import PositiveInt

from membench_assets.llm import Estimate, Request
from membench_assets.store.files import read_rows, write_rows
from membench_assets.systems.base import Memory, Services, System
from membench_assets.systems.model_memories.asking import ask_json, json_request
from membench_assets.systems.model_memories.blocks import Block, cut_blocks
from membench_assets.systems.model_memories.notes import NoteIndex, NoteIngest, NoteRecall, oldest_first
from membench_assets.templates import fill
from membench_assets.types import Item, Passage, Query

_PROMPT = """\
Write down what is worth remembering from the excerpt below, as at most {limit} facts.

- Each fact is one sentence that makes sense alone: name the people and things, with no pronouns.
- Keep names, numbers and places exactly as they are given.
- If the excerpt is dated, turn words such as "yesterday" or "last year" into dates.
- Leave out greetings and small talk. Add nothing that the excerpt does not say.

Reply with JSON: {"facts": ["...", "..."]}. The list may be empty.

<excerpt>
{excerpt}
</excerpt>"""

_NAME = re.compile(r"\b[A-Z]\w+(?: [A-Z]\w+)*")
_NAMES_TO_FOLLOW = 5
_FILE = "facts.jsonl"


class _FactsReply(Struct):
    facts: list[str]


class EntityIngest(NoteIngest):
    block_items: PositiveInt = 20  #: items in a block, which takes one call
    per_block: PositiveInt = 8  #: facts kept from a block

    def request(self, block: Block) -> Request:
        prompt = fill(_PROMPT, {"limit": str(self.per_block), "excerpt": block.text})
        return json_request(prompt, _FactsReply, max_tokens=400 + 100 * self.per_block)


class EntityRecall(NoteRecall):
    # The second hop follows up to five names.
    hops: Literal[1, 2] = 1  #: `2` gives the last third to names that the best facts mention
    order: Literal["relevance", "time"] = "relevance"  #: `time` puts the oldest first


class Entity(System):
    SAVES = True

    ingest: EntityIngest
    recall: EntityRecall = EntityRecall()

    def open(self, services: Services) -> Memory:
        return _FactMemory(self, services)

    def ingest_estimate(self, services: Services, history: Sequence[Item]) -> Estimate | None:
        blocks = cut_blocks(history, self.ingest.block_items)
        return services.calls.estimate(self.ingest.model, map(self.ingest.request, blocks))


class _FactMemory(Memory):
    def __init__(self, system: Entity, services: Services) -> None:
        self._ingest = system.ingest
        self._recall = system.recall
        self._calls = services.calls
        self._embeddings = services.embeddings(system.ingest.embedder)

    def reset(self) -> None:
        self._index = NoteIndex((), self._embeddings)

    def ingest(self, items: Sequence[Item]) -> None:
        self.reset()
        self.add(items)

    def add(self, items: Sequence[Item]) -> None:
        blocks = cut_blocks(items, self._ingest.block_items)
        replies = ask_json(self._calls, self._ingest.model, map(self._ingest.request, blocks), _FactsReply)
        facts = [
            block.note(fact.strip())
            for block, reply in zip(blocks, replies, strict=True)
            for fact in reply.facts[: self._ingest.per_block]
            if fact.strip()
        ]
        self._index.add(list(dict.fromkeys(facts)))

    def save(self, folder: Path) -> None:
        write_rows(folder / _FILE, self._index.notes)

    def load(self, folder: Path, items: Sequence[Item]) -> None:
        self._index = NoteIndex(read_rows(folder / _FILE, Passage), self._embeddings)

    def expect(self, questions: Sequence[Query]) -> None:
        self._embeddings.queries(questions)

    def query(self, question: Query, budget: int | None) -> Sequence[Passage]:
        facts = self._recall.fit(self._nearest([question]), budget)
        if self._recall.hops == 2:
            # The last third of the room goes to facts about the names that the best facts bring up.
            best = facts[: len(facts) - len(facts) // 3]
            linked = self._nearest(_new_names(best, question))
            facts = self._recall.fit(list(dict.fromkeys([*best, *linked, *facts])), budget)
        return oldest_first(facts) if self._recall.order == "time" else facts

    def _nearest(self, queries: Sequence[str]) -> list[Passage]:
        return [self._index.notes[position] for position in self._index.nearest(queries)]


def _new_names(facts: Sequence[Passage], question: str) -> list[str]:
    """Capitalised names that the question lacks. A fact's first word is capitalised anyway, so it is skipped."""
    found = (match[0] for fact in facts for match in _NAME.finditer(fact.text or "", pos=1))
    return list(dict.fromkeys(name for name in found if name not in question))[:_NAMES_TO_FOLLOW]
