"""`zep`: Zep Cloud. Each case is a new graph there."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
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
from membench_assets.systems.model_memories.blocks import cut_blocks, in_utc
from membench_assets.systems.model_memories.notes import NoteRecall, facts_and_entities, graph_fact
from membench_assets.systems.services.hosted import Address, Hosted, api_key, wait_for
from membench_assets.types import Item, Passage, Query

_PAGE = 50
_RETRIES = 5  # by the SDK, which obeys Retry-After and repeats a write under one idempotency key
_FILE = "graph.json"


class ZepRecall(NoteRecall):
    reranker: Literal["cross_encoder", "rrf"] = "cross_encoder"


class Zep(Hosted):
    SAVES = True

    recall: ZepRecall = ZepRecall()
    base_url: Address = "https://api.getzep.com/api/v4"
    api_key_env: str = "ZEP_API_KEY"
    timeout: PositiveFloat = 1800

    def open(self, services: Services) -> Memory:
        return _ZepMemory(self)


class _SavedGraph(Struct):
    uuid: str
    sources: dict[str, tuple[int, ...]]  # by episode


class _ZepMemory(Memory):
    def __init__(self, system: Zep) -> None:
        self._system = system
        self._api_error = import_extra("zep_cloud.core.api_error", "zep").ApiError
        key = api_key(system.api_key_env, system.kind)
        self._http = import_extra("httpx", "zep").Client(timeout=60)
        self._client = import_extra("zep_cloud.client", "zep").Zep(
            base_url=system.base_url, api_key=key, max_retries=_RETRIES, httpx_client=self._http
        )

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except self._api_error as error:
            if error.status_code in (401, 402, 403):
                raise MembenchError(f"Zep refused the key in {self._system.api_key_env}: {error.body}") from None
            raise RuntimeError(f"Zep answered {error.status_code}: {error.body}") from None

    def reset(self) -> None:
        self._graph = _SavedGraph("", {})

    def ingest(self, items: Sequence[Item]) -> None:
        self._dated = any(item.date for item in items)
        tasks = []
        with self._plain_errors():
            self._graph = _SavedGraph(self._client.graph.create(name="membench").uuid_, {})
            for block in cut_blocks(items):
                added = self._client.graph.episode.add(
                    self._graph.uuid,
                    data=block.text,
                    type="message" if block.is_conversation else "text",
                    **({"reference_time": in_utc(block.date).isoformat()} if block.date else {}),
                )
                self._graph.sources[added.episode.uuid_] = block.sources
                tasks.append(added.task.uuid_)
            for task in tasks:
                wait_for(partial(self._finished, task), self._system.timeout, "Zep to process an episode")

    def _finished(self, task_uuid: str) -> bool | None:
        task = self._client.task.get(task_uuid)
        if task.status in ("pending", "processing"):
            return None
        if task.status != "succeeded":
            raise RuntimeError(f"Zep task {task_uuid} ended as {task.status}: {task.error and task.error.message}")
        return True

    def save(self, folder: Path) -> None:
        write_json(folder / _FILE, self._graph)

    def load(self, folder: Path, items: Sequence[Item]) -> None:
        self._dated = any(item.date for item in items)
        self._graph = read_json(folder / _FILE, _SavedGraph)
        with self._plain_errors():
            try:
                self._client.graph.get(self._graph.uuid)
            except self._api_error as error:
                if error.status_code != 404:
                    raise
                raise MembenchError(
                    f"Zep no longer has the graph {self._graph.uuid}. "
                    f"Use the key of the project that holds it, or delete {folder} to ingest again."
                ) from None

    def query(self, question: Query, budget: int | None) -> Sequence[Passage]:
        recall, graph = self._system.recall, self._client.graph
        wanted = recall.wanted(budget)
        search = {"query": str(question), "page_size": min(wanted, _PAGE), "reranker": recall.reranker}
        with self._plain_errors():
            edges = list(islice(graph.search_edges(self._graph.uuid, **search), wanted))
            nodes = list(islice(graph.search_nodes(self._graph.uuid, **search), wanted // 3))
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
        self._http.close()
