"""`triples`: a model writes dated subject-relation-value triples, and a question walks them from the names in it."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

import msgspec
from msgspec import Struct
from msgspec.structs import replace
from pydantic import PositiveInt

from membench_assets.llm import Estimate, Reply, Request
from membench_assets.store.files import read_json, write_json
from membench_assets.systems.base import Memory, Services, System
from membench_assets.systems.context import Context
from membench_assets.systems.model_memories.asking import ask_json, json_request, text_of
from membench_assets.systems.model_memories.blocks import Block, cut_blocks
from membench_assets.systems.model_memories.notes import NoteIndex, NoteIngest, NoteRecall, interleave, oldest_first
from membench_assets.templates import fill
from membench_assets.types import Item, Passage, Query

_ALIASES_PROMPT = """\
Find the people and things that go by more than one name in the excerpt below: nicknames, short forms, initials.
Map each other name to the fullest one. Leave out pronouns, and words such as "mum" that depend on who speaks.

Reply with JSON: {"aliases": {"other name": "fullest name"}}. The map may be empty.

<excerpt>
{excerpt}
</excerpt>"""

_TRIPLES_PROMPT = """\
Write down what is worth remembering from the excerpt below, as at most {limit} triples.

- `subject` names a person or thing, never by a pronoun. `relation` is a short verb phrase. `value` is what it leads to.
- `when` is the time that the triple is about, as YYYY-MM-DD, YYYY-MM or YYYY. Work it out from the excerpt's date if
  it says "yesterday" or the like. Use null if no time is given.
- Leave out greetings and small talk. Add nothing that the excerpt does not say.

Reply with JSON: {"triples": [{"subject": "...", "relation": "...", "value": "...", "when": null}]}.
The list may be empty.

<excerpt>
{excerpt}
</excerpt>"""

_PARTS_PROMPT = """\
Split the question below into at most 3 simpler questions, each of which asks for one fact and repeats the names
that it needs. If it asks for one fact already, give it back unchanged.

Reply with JSON: {"questions": ["..."]}.

<question>
{question}
</question>"""

_COMPOUND = re.compile(r"\b(and|or|both|before|after|between|while|whose|than|in common)\b|\w (who|which|that) ", re.I)
_PRESENT = re.compile(r"\b(now|currently|current|latest|recent|recently|still|today|these days)\b", re.I)
_PAST = re.compile(r"\b(first|originally|initially|earliest|previously|used to)\b", re.I)
_WORD = re.compile(r"\w+")
# Never aliases, even if a model lists them: whom they mean depends on the speaker.
_PRONOUNS = frozenset({"i", "me", "my", "you", "he", "him", "she", "her", "it", "we", "us", "they", "them"})
_MAX_PARTS = 3
_ALIAS_ITEMS, _ALIAS_CHARS = 60, 3000
_FILE = "triples.json"


class _Aliases:
    """Rewrites the other names of people and things as their fullest ones."""

    def __init__(self, aliases: Mapping[str, str]) -> None:
        usable = {alias: name for alias, name in aliases.items() if alias.strip() and name.strip()}
        usable = {alias: name for alias, name in usable.items() if alias.lower() not in _PRONOUNS}
        # Full names match first, and as themselves, so that "Ana Reyes" does not become "Ana Reyes Reyes".
        self._names = usable | {name: name for name in usable.values()}
        longest_first = sorted(self._names, key=len, reverse=True)
        self._pattern = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, longest_first))})(?!\w)")

    def resolve(self, text: str) -> str:
        return self._pattern.sub(lambda match: self._names[match[0]], text) if self._names else str(text)


class _Triple(Struct, frozen=True):
    subject: str
    relation: str
    value: str | int | float | bool
    when: str | int | None = None  # the time that it is about, which need not be when it was said

    @property
    def sentence(self) -> str:
        return f"{self.subject} {self.relation} {self.value}" + (f" ({self.when})" if self.when else "")

    def renamed(self, aliases: _Aliases) -> Self:
        return replace(self, subject=aliases.resolve(self.subject), value=aliases.resolve(str(self.value)))


def _words(text: object) -> frozenset[str]:
    return frozenset(_WORD.findall(str(text).casefold()))


class _Graph:
    def __init__(self, triples: Sequence[_Triple]) -> None:
        self._ends: list[tuple[frozenset[str], frozenset[str]]] = []
        self._about: defaultdict[frozenset[str], list[int]] = defaultdict(list)
        self.add(triples)

    def add(self, triples: Sequence[_Triple]) -> None:
        for triple in triples:
            ends = _words(triple.subject), _words(triple.value)
            for entity in set(ends) - {frozenset[str]()}:
                self._about[entity].append(len(self._ends))
            self._ends.append(ends)

    def walk(self, question: str, nearest: Sequence[int], hops: int, per_hop: int) -> list[int]:
        """The triples about what the question names, then those about what these lead to.

        `nearest` ranks every triple by meaning, and decides which ones each hop keeps.
        """
        rank = {position: place for place, position in enumerate(nearest)}
        entities = self._named(question)
        visited = set(entities)
        found: list[int] = []
        for _ in range(hops):
            reached = {position for entity in entities for position in self._about[entity]}.difference(found)
            kept = sorted(reached, key=rank.__getitem__)[:per_hop]
            if not kept:
                break
            found += kept
            entities = {entity for position in kept for entity in self._ends[position] if entity} - visited
            visited |= entities
        return found

    def _named(self, question: str) -> set[frozenset[str]]:
        """Entities whose whole name is in the question, or else those that share one of its capitalised words."""
        words = _words(question)
        capitalised = {word.casefold() for word in _WORD.findall(question)[1:] if word[0].isupper()}
        whole = {entity for entity in self._about if entity <= words}
        unmatched = capitalised.difference(_PRONOUNS, *whole)
        return whole | {entity for entity in self._about if entity & unmatched}


class _AliasReply(Struct):
    aliases: dict[str, str]


class _TriplesReply(Struct):
    triples: list[_Triple]


class _PartsReply(Struct):
    questions: list[str]


class _SavedTriples(Struct):
    aliases: dict[str, str]
    triples: list[_Triple]
    notes: list[Passage]  # parallel to `triples`


class TriplesIngest(NoteIngest):
    block_items: PositiveInt = 10  #: items in a block, which takes one call
    per_block: PositiveInt = 15  #: triples kept from a block

    def request(self, block: Block) -> Request:
        prompt = fill(_TRIPLES_PROMPT, {"limit": str(self.per_block), "excerpt": block.text})
        return json_request(prompt, _TriplesReply, max_tokens=400 + 100 * self.per_block)


class TriplesRecall(NoteRecall):
    decompose: bool = True  #: split compound questions, at one more call
    hops: PositiveInt = 2  #: steps through the graph
    per_hop: PositiveInt = 20  #: the nearest triples kept at each step

    def splits(self, question: str) -> bool:
        return self.decompose and bool(_COMPOUND.search(question))


class Triples(System):
    SAVES = True

    ingest: TriplesIngest
    recall: TriplesRecall = TriplesRecall()

    def open(self, services: Services) -> Memory:
        return _TripleMemory(self, services)

    def ingest_estimate(self, services: Services, history: Sequence[Item]) -> Estimate | None:
        return services.calls.estimate(self.ingest.model, [*_alias_requests(history), *self._requests(history)])

    def add_estimate(self, services: Services, items: Sequence[Item]) -> Estimate | None:
        return services.calls.estimate(self.ingest.model, self._requests(items))

    def _requests(self, items: Sequence[Item]) -> list[Request]:
        return list(map(self.ingest.request, cut_blocks(items, self.ingest.block_items)))

    def recall_estimate(self, services: Services, questions: Sequence[Query]) -> Estimate | None:
        return services.calls.estimate(self.ingest.model, map(_parts_request, filter(self.recall.splits, questions)))


def _alias_requests(history: Sequence[Item]) -> list[Request]:
    opening = Context(history[:_ALIAS_ITEMS]).render_all()[:_ALIAS_CHARS]
    return [json_request(fill(_ALIASES_PROMPT, {"excerpt": opening}), _AliasReply, max_tokens=1000)] if opening else []


def _parts_request(question: str) -> Request:
    return json_request(fill(_PARTS_PROMPT, {"question": question}), _PartsReply, max_tokens=600)


class _TripleMemory(Memory):
    def __init__(self, system: Triples, services: Services) -> None:
        self._ingest = system.ingest
        self._recall = system.recall
        self._calls = services.calls
        self._embeddings = services.embeddings(system.ingest.embedder)

    def reset(self) -> None:
        self._splits: dict[str, Reply] = {}
        self._set_up(_SavedTriples({}, [], []))

    def ingest(self, items: Sequence[Item]) -> None:
        found = ask_json(self._calls, self._ingest.model, _alias_requests(items), _AliasReply)
        self._set_up(_SavedTriples(found[0].aliases if found else {}, [], []))
        self.add(items)

    def add(self, items: Sequence[Item]) -> None:
        blocks = cut_blocks(items, self._ingest.block_items)
        replies = ask_json(self._calls, self._ingest.model, map(self._ingest.request, blocks), _TriplesReply)
        triples, notes = [], []
        for block, reply in zip(blocks, replies, strict=True):
            for triple in dict.fromkeys(one.renamed(self._aliases) for one in reply.triples[: self._ingest.per_block]):
                triples.append(triple)
                notes.append(block.note(triple.sentence))
        self._stored.triples += triples
        self._stored.notes += notes
        self._graph.add(triples)
        self._index.add(notes)

    def save(self, folder: Path) -> None:
        write_json(folder / _FILE, self._stored)

    def load(self, folder: Path, items: Sequence[Item]) -> None:
        self._set_up(read_json(folder / _FILE, _SavedTriples))

    def _set_up(self, stored: _SavedTriples) -> None:
        self._stored = stored
        self._aliases = _Aliases(stored.aliases)
        self._graph = _Graph(stored.triples)
        self._index = NoteIndex(tuple(stored.notes), self._embeddings)

    def expect(self, questions: Sequence[Query]) -> None:
        self._split(questions)
        self._embeddings.queries([self._aliases.resolve(question) for question in questions])

    def _split(self, questions: Sequence[Query]) -> None:
        new = [text for text in dict.fromkeys(questions) if text not in self._splits and self._recall.splits(text)]
        self._splits.update(zip(new, self._calls.ask(self._ingest.model, map(_parts_request, new)), strict=True))

    def _parts(self, question: Query) -> list[str]:
        """The question itself, then its simpler parts."""
        self._split([question])
        parts = [str(question)]
        if reply := self._splits.get(question):
            parts += msgspec.json.decode(text_of(reply), type=_PartsReply).questions[:_MAX_PARTS]
        return list(dict.fromkeys(self._aliases.resolve(part) for part in parts if part.strip()))

    def query(self, question: Query, budget: int | None) -> Sequence[Passage]:
        recall = self._recall
        nearest = {part: self._index.nearest([part]) for part in self._parts(question)}
        walked = interleave(self._graph.walk(part, nearest[part], recall.hops, recall.per_hop) for part in nearest)
        topped_up = dict.fromkeys([*walked, *interleave(nearest.values())])
        notes = recall.fit([self._index.notes[position] for position in topped_up], budget)
        if _PRESENT.search(question):
            return oldest_first(notes)[::-1]
        return oldest_first(notes) if _PAST.search(question) else notes
