"""Cuts a history into calls of the tool that adds to a memory."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from membench_assets.systems.base import InvalidRecall
from membench_assets.systems.context import Context
from membench_assets.systems.services.mcp.placeholders import fill, fill_text, names_in, strings_in
from membench_assets.systems.services.mcp.settings import TEXT_NAMES, McpIngest
from membench_assets.systems.services.sent_texts import SentTexts, chat_role, line_of
from membench_assets.types import Item, Passage


class Addition(NamedTuple):
    arguments: dict[str, Any]
    own: dict[int, list[str]]  # the texts that stand for each item, by its id
    shared: list[str]  # the texts that hold all the items

    def note_in(self, sent: SentTexts, ids: str | list[str] | None) -> None:
        """`ids` are the server's: one for the call, or one for each item. Without them, items go by their own."""
        one = ids if isinstance(ids, str) and len(self.own) > 1 else None
        names = [ids] if isinstance(ids, str) else list(map(str, self.own)) if ids is None else ids
        if one is None and len(names) != len(self.own):
            raise InvalidRecall(f"ingest.id names a field with {len(names)} ids for {len(self.own)} items.")
        for text in self.shared:
            sent.add(text, map(Passage, self.own), one)
        for position, (item, texts) in enumerate(self.own.items()):
            for text in texts:
                sent.add(text, [Passage(item)], one or names[position])


def additions(ingest: McpIngest, history: Sequence[Item], namespace: str) -> Iterator[Addition]:
    items = [item for item in history if item.text.strip()]  # many servers refuse a blank text
    if ingest.per == "item":
        for item in items:
            values = values_of(item, namespace)
            yield Addition(fill(ingest.arguments, values), {item.id: _texts(ingest.arguments, values)}, [])
        return
    context = Context(items)
    places = {item.id: place for place, item in enumerate(items)}
    for _, group in groupby(items, lambda item: item.session if ingest.per == "session" else 0):
        each = {item.id: values_of(item, namespace) for item in group}
        values = next(iter(each.values())) | {
            "text": context.render(Passage(places[item]) for item in each),
            "items": [fill(ingest.item, own) for own in each.values()],
        }
        own_texts = {item: _texts(ingest.item, own) or [own["line"]] for item, own in each.items()}
        yield Addition(fill(ingest.arguments, values), own_texts, _texts(ingest.arguments, values))


def values_of(item: Item, namespace: str) -> dict[str, Any]:
    return {
        "namespace": namespace,
        "id": item.id,
        "text": item.text,
        "line": line_of(item),
        "kind": item.kind,
        "session": item.session,
        "speaker": item.speaker,
        "role": chat_role(item),
        "user": item.user,
        "date": item.date and item.date.isoformat(),
    }


def _texts(template: object, values: dict[str, Any]) -> list[str]:
    return [fill_text(text, values) for text in strings_in(template) if names_in(text) & TEXT_NAMES]
