"""Open-source mem0 on an embedded Qdrant, with the harness's model and embedder in place of its own clients."""

import re
import shutil
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from msgspec import Struct

from membench_assets.errors import MembenchError
from membench_assets.progress import say
from membench_assets.systems.base import Memory
from membench_assets.systems.code.packages import installed_version
from membench_assets.systems.model_memories.asking import readable_as
from membench_assets.systems.model_memories.blocks import Block, cut_blocks
from membench_assets.systems.model_memories.notes import NoteRecall
from membench_assets.systems.services.library_models import LibraryModels
from membench_assets.systems.services.mem0_format import messages, passages
from membench_assets.types import Item, Passage, Query

OPTIONAL = {"spacy": "entity search", "fastembed": "keyword search"}  # mem0 uses each if it is installed
_USER = "membench"
_TODAY = re.compile(r"## Observation Date\n\S+\n\n## Current Date\n\S+(?=\n\n# Output:$)")


class _Extracted(Struct):
    text: str


class _Extraction(Struct):
    memory: list[_Extracted]


class _Mem0Client:
    """Has the methods that mem0 calls on its model and on its embedder."""

    def __init__(self, models: LibraryModels) -> None:
        self._models = models
        self.day = ""

    def generate_response(self, messages: list[dict[str, str]], **_: object) -> str:
        # mem0 tells its model that the conversation took place today, and `add` accepts no other date.
        *before, last = ((message["role"], message["content"]) for message in messages)
        prompt, replaced = _TODAY.subn(f"## Observation Date\n{self.day}\n\n## Current Date\n{self.day}", last[1])
        with self._models.noting_failure():
            if not replaced:
                raise MembenchError("This mem0ai words its prompt anew, so it cannot be given dates. Install 2.2.")
        return self._models.ask([*before, (last[0], prompt)], readable_as(_Extraction))

    def embed(self, text: str, memory_action: str | None = None) -> list[float]:
        return self.embed_batch([text], memory_action)[0]

    def embed_batch(self, texts: list[str], memory_action: str | None = None) -> list[list[float]]:
        return self._models.embed(texts, query=memory_action == "search")


class LibraryMemory(Memory):
    def __init__(self, mem0: Any, models: LibraryModels, recall: NoteRecall) -> None:
        self._mem0 = mem0
        self._models = models
        self._recall = recall
        self._client = _Mem0Client(models)
        self._dimensions = len(self._client.embed(_USER))
        self._scratch = TemporaryDirectory(prefix="membench-mem0-")
        self._folder = Path(self._scratch.name) / "store"
        self._store: Any = None
        if missing := [f"{part} (install {name})" for name, part in OPTIONAL.items() if not installed_version(name)]:
            say(f"mem0 runs without its {' and '.join(missing)}.")

    def reset(self) -> None:
        self._stop()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _stop(self) -> None:
        if self._store:
            self._store.vector_store.client.close()
            self._store.close()
            self._store = None

    def _start(self) -> None:
        unused = {"provider": "openai", "config": {"api_key": "unused"}}  # mem0 takes no other kind of object
        qdrant = {"path": str(self._folder), "embedding_model_dims": self._dimensions}
        config = {"llm": unused, "embedder": unused, "vector_store": {"provider": "qdrant", "config": qdrant}}
        self._store = self._mem0.Memory.from_config({**config, "history_db_path": ":memory:"})
        self._store.llm = self._store.embedding_model = self._client
        loaders = (import_module("mem0.utils.spacy_models").get_nlp_full, self._store.vector_store._get_bm25_encoder)
        for name, load_model in zip(OPTIONAL, loaders, strict=True):
            if installed_version(name) and load_model() is None:  # mem0 would only log it, and search with less
                raise MembenchError(f"mem0 cannot load the model that {name} needs. Download it, or uninstall {name}.")

    def ingest(self, items: Sequence[Item]) -> None:
        self._blocks: list[Block] = []
        self._start()
        self.add(items)

    def add(self, items: Sequence[Item]) -> None:
        for block in cut_blocks(items):
            self._client.day = block.date.date().isoformat() if block.date else "unknown"
            with self._models.watch():
                self._store.add(messages(block), user_id=_USER, metadata={"block": len(self._blocks)})
            self._blocks.append(block)

    def save(self, folder: Path) -> None:
        # Vectors come back from disk with other last digits, so a new memory would rank ties unlike a loaded one.
        self._stop()
        self._start()
        shutil.copytree(self._folder, folder / "qdrant", ignore=shutil.ignore_patterns(".lock"))

    def load(self, folder: Path, items: Sequence[Item]) -> None:
        shutil.copytree(folder / "qdrant", self._folder)  # Qdrant locks the folder that it opens
        self._blocks = cut_blocks(items)
        self._start()

    def expect(self, questions: Sequence[Query]) -> None:
        self._models.embed([question.strip() for question in questions], query=True)

    def query(self, question: Query, budget: int | None) -> Sequence[Passage]:
        with self._models.watch():
            reply = self._store.search(str(question), filters={"user_id": _USER}, top_k=self._recall.wanted(budget))
        return passages(reply, self._blocks)

    def close(self) -> None:
        self.reset()
        self._scratch.cleanup()
