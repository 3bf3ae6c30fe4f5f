"""graphiti-core on an embedded Kuzu, with the harness's model and embedder in place of its own clients."""

import asyncio
import json
import re
import shutil
import warnings
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from graphiti_core import Graphiti
from graphiti_core.cross_encoder.client import CrossEncoderClient
from graphiti_core.driver.kuzu_driver import KuzuDriver
from graphiti_core.embedder.client import EmbedderClient
from graphiti_core.graph_queries import get_fulltext_indices
from graphiti_core.llm_client.client import LLMClient
from graphiti_core.nodes import EpisodeType
from graphiti_core.search.search_config import SearchConfig
from graphiti_core.search.search_config_recipes import EDGE_HYBRID_SEARCH_RRF, NODE_HYBRID_SEARCH_RRF
from graphiti_core.search.search_utils import MAX_QUERY_LENGTH

from membench_assets.store.files import read_json, write_json
from membench_assets.systems.base import Memory
from membench_assets.systems.model_memories.blocks import cut_blocks, in_utc
from membench_assets.systems.model_memories.notes import NoteRecall, facts_and_entities, graph_fact
from membench_assets.systems.services.library_models import LibraryModels
from membench_assets.types import Item, Passage, Query

# An episode must have a time. For an undated history the clock's would make every prompt new, and so paid again.
_UNDATED = datetime(2000, 1, 1, tzinfo=UTC)
_GRAPH, _ARCHIVE, _SOURCES = "graph.kuzu", "graph.zip", "sources.json"


class _GraphitiModel(LLMClient):  # type: ignore[misc]
    def __init__(self, models: LibraryModels) -> None:
        super().__init__(config=None)
        self._models = models

    async def _generate_response(self, messages: list[Any], response_model: Any = None, *_: Any, **__: Any) -> Any:
        def readable(text: str) -> bool:
            try:
                (response_model.model_validate_json if response_model else json.loads)(text)
            except ValueError:
                return False
            return True

        sent = [(message.role, message.content) for message in messages]
        return json.loads(await asyncio.to_thread(self._models.ask, sent, readable))


class _GraphitiEmbedder(EmbedderClient):  # type: ignore[misc]
    def __init__(self, models: LibraryModels) -> None:
        self._models = models

    async def create(self, input_data: str | list[str]) -> list[float]:
        return (await self.create_batch([input_data] if isinstance(input_data, str) else input_data))[0]

    async def create_batch(self, input_data_list: list[str]) -> list[list[float]]:
        return self._models.embed(input_data_list, query=False)


class _NoReranker(CrossEncoderClient):  # type: ignore[misc]
    """Rank fusion needs none, but without one graphiti builds a client for OpenAI."""

    async def rank(self, query: str, passages: list[str]) -> list[tuple[str, float]]:
        raise NotImplementedError


class GraphMemory(Memory):
    def __init__(self, models: LibraryModels, recall: NoteRecall) -> None:
        self._models = models
        self._recall = recall
        self._loop = asyncio.Runner()
        self._scratch = TemporaryDirectory(prefix="membench-graphiti-")
        self._folder = Path(self._scratch.name) / "store"
        self._graph: Any = None

    def reset(self) -> None:
        self._disconnect()
        shutil.rmtree(self._folder, ignore_errors=True)
        self._folder.mkdir()
        self._sources: dict[str, tuple[int, ...]] = {}  # by episode

    def _connect(self, items: Sequence[Item]) -> None:
        self._dated = any(item.date for item in items)
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            driver = KuzuDriver(str(self._folder / _GRAPH))
        clients = {"llm_client": _GraphitiModel(self._models), "embedder": _GraphitiEmbedder(self._models)}
        self._graph = Graphiti(graph_driver=driver, cross_encoder=_NoReranker(), **clients)

    def _disconnect(self) -> None:
        if self._graph:
            self._graph.driver.client.close()
            self._graph.driver.db.close()
            self._graph = None

    def ingest(self, items: Sequence[Item]) -> None:
        self._connect(items)
        for statement in get_fulltext_indices(self._graph.driver.provider):  # the Kuzu driver leaves them out
            self._loop.run(self._graph.driver.execute_query(statement))
        self.add(items)

    def add(self, items: Sequence[Item]) -> None:
        self._dated |= any(item.date for item in items)
        for number, block in enumerate(cut_blocks(items), start=len(self._sources)):
            adding = self._graph.add_episode(
                name=f"episode {number}",
                episode_body=block.text,
                source=EpisodeType.message if block.is_conversation else EpisodeType.text,
                source_description="conversation" if block.is_conversation else "document",
                # Earlier episodes are looked up by time, so the blocks of one session must not tie.
                reference_time=in_utc(block.date or _UNDATED) + timedelta(microseconds=number),
            )
            with self._models.watch():
                self._sources[self._loop.run(adding).episode.uuid] = block.sources

    def save(self, folder: Path) -> None:
        self._loop.run(self._graph.driver.execute_query("CHECKPOINT"))
        with ZipFile(folder / _ARCHIVE, "w", ZIP_DEFLATED, compresslevel=1) as archive:  # the file is mostly padding
            archive.write(self._folder / _GRAPH, _GRAPH)
        write_json(folder / _SOURCES, self._sources)

    def load(self, folder: Path, items: Sequence[Item]) -> None:
        shutil.unpack_archive(folder / _ARCHIVE, self._folder)
        self._sources = read_json(folder / _SOURCES, dict[str, tuple[int, ...]])
        self._connect(items)

    def expect(self, questions: Sequence[Query]) -> None:
        self._models.embed(questions, query=True)

    def query(self, question: Query, budget: int | None) -> Sequence[Passage]:
        search = SearchConfig(
            edge_config=EDGE_HYBRID_SEARCH_RRF.edge_config,
            node_config=NODE_HYBRID_SEARCH_RRF.node_config,
            limit=self._recall.wanted(budget),
        )
        # Kuzu reads `?` as a wildcard, so a question's last word would match nothing; nor would a longer query.
        keywords = " ".join(re.findall(r"\w+", question)[:MAX_QUERY_LENGTH])
        [vector] = self._models.embed([question], query=True)
        found = self._loop.run(self._graph.search_(keywords, search, query_vector=vector))
        return facts_and_entities([self._fact(edge) for edge in found.edges], found.nodes)

    def _fact(self, edge: Any) -> Passage:
        since, until = (edge.valid_at, edge.invalid_at) if self._dated else (None, None)
        return graph_fact(edge.fact, since, until, (item for uuid in edge.episodes for item in self._sources[uuid]))

    def close(self) -> None:
        self._disconnect()
        self._loop.close()
        self._scratch.cleanup()
