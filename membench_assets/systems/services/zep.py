"""`zep`: Zep Cloud. Each case is a new graph there."""

import uuid
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct
from pydantic import PositiveFloat

from membench_assets.errors import MembenchError, import_extra
from membench_assets.store.files import read_json, write_json
from membench_assets.systems.base import Memory, Services
from membench_assets.systems.model_memories.blocks import Block, cut_blocks, in_utc
from membench_assets.systems.model_memories.notes import NoteRecall, facts_and_entities, graph_fact
from membench_assets.systems.services.hosted import Address, Hosted, api_key, wait_for
from membench_assets.systems.services.hosted_retries import SENDS, Connection, NotFound, Unavailable
from membench_assets.types import Item, Passage, Query

_PAGE = 50
_FILE = "graph.json"


class ZepRecall(NoteRecall):
    reranker: Literal["cross_encoder", "rrf"] = "cross_encoder"  #: how Zep orders results


class Zep(Hosted):
    SAVES = True

    recall: ZepRecall = ZepRecall()
    base_url: Address = "https://api.getzep.com/api/v4"  #: the server's address
    api_key_env: str = "ZEP_API_KEY"  #: the API key's variable
    timeout: PositiveFloat = 1800  #: seconds to wait for one block

    def open(self, services: Services) -> Memory:
        return _ZepMemory(self)


class _SavedGraph(Struct):
    uuid: str
    sources: dict[str, tuple[int, ...]]  # by episode


class _ZepMemory(Memory):
    def __init__(self, system: Zep) -> None:
        self._system = system
        key = api_key(system.api_key_env, system.kind)
        self._connection = Connection("Zep", "zep", timeout=60)
        self._client = import_extra("zep_cloud.client", "zep").Zep(
            base_url=system.base_url, api_key=key, max_retries=0, httpx_client=self._connection.http
        )

    def _write(self, method: Callable[..., Any], *ids: str, **arguments: object) -> Any:
        """Every attempt has the same idempotency key, so Zep acts on only one."""
        return self._connection.call(partial(method, *ids, idempotency_key=str(uuid.uuid4()), **arguments))

    def reset(self) -> None:
        self._graph = _SavedGraph("", {})

    def ingest(self, items: Sequence[Item]) -> None:
        self._dated = False
        self._graph = _SavedGraph(self._write(self._client.graph.create, name="membench").uuid_, {})
        self.add(items)

    def add(self, items: Sequence[Item]) -> None:
        self._dated |= any(item.date for item in items)
        for block, added in [(block, self._queue(block)) for block in cut_blocks(items)]:
            self._graph.sources[self._processed(block, added)] = block.sources

    def _queue(self, block: Block) -> Any:
        return self._write(
            self._client.graph.episode.add,
            self._graph.uuid,
            data=block.text,
            type="message" if block.is_conversation else "text",
            **({"reference_time": in_utc(block.date).isoformat()} if block.date else {}),
        )

    def _processed(self, block: Block, added: Any) -> str:
        """Wait for the block's episode, and return its id. One that fails, wholly or in part, is replaced."""
        sends = 1
        while problem := self._problem_of(added.task):
            if sends == SENDS:
                raise RuntimeError(problem)
            with suppress(NotFound):  # nothing of it went in
                deleting = self._write(self._client.graph.episode.delete, self._graph.uuid, added.episode.uuid_)
                if deleting.task and (stuck := self._problem_of(deleting.task)):
                    raise RuntimeError(f"{problem}. Its episode could not be removed: {stuck}")
            added, sends = self._queue(block), sends + 1
        return str(added.episode.uuid_)

    def _problem_of(self, queued: Any) -> str | None:
        """Wait for a task. None if it succeeds."""
        task = wait_for(partial(self._ended, queued.uuid_), self._system.timeout, "Zep to process an episode")
        if task.status == "succeeded":
            return None
        return f"Zep task {queued.uuid_} ended as {task.status}: {task.error and task.error.message}"

    def _ended(self, task_uuid: str) -> Any:
        try:
            task = self._connection.call(partial(self._client.task.get, task_uuid))
        except Unavailable:  # the episode is in, so an outage is waited out
            return None
        return None if task.status in ("pending", "processing") else task

    def save(self, folder: Path) -> None:
        write_json(folder / _FILE, self._graph)

    def load(self, folder: Path, items: Sequence[Item]) -> None:
        self._dated = any(item.date for item in items)
        self._graph = read_json(folder / _FILE, _SavedGraph)
        try:
            self._connection.call(partial(self._client.graph.get, self._graph.uuid))
        except NotFound:
            raise MembenchError(
                f"Zep no longer has the graph {self._graph.uuid}. "
                f"Use the key of the project that holds it, or delete {folder} to ingest again."
            ) from None

    def query(self, question: Query, budget: int | None) -> Sequence[Passage]:
        recall, graph = self._system.recall, self._client.graph
        wanted = recall.wanted(budget)
        search = {"query": str(question), "page_size": min(wanted, _PAGE), "reranker": recall.reranker}
        call = self._connection.call
        edges = call(lambda: list(islice(graph.search_edges(self._graph.uuid, **search), wanted)))
        nodes = call(lambda: list(islice(graph.search_nodes(self._graph.uuid, **search), wanted // 3)))
        facts = [
            graph_fact(edge.fact, self._date(edge.valid_at), self._date(edge.invalid_at), self._sources(edge))
            for edge in edges
        ]
        return facts_and_entities(facts, nodes)

    def _date(self, written: str | None) -> datetime | None:
        """Zep dates an undated history by the clock, which would mislead a reader."""
        return datetime.fromisoformat(written) if written and self._dated else None

    def _sources(self, edge: Any) -> Iterable[int]:
        return (item for episode in edge.episode_uuids or () for item in self._graph.sources.get(episode, ()))

    def close(self) -> None:
        self._connection.http.close()
