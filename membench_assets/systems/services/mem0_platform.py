"""The hosted mem0 platform. Each case is a new user there."""

import uuid
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

from msgspec import Struct

from membench_assets.errors import MembenchError
from membench_assets.store.files import read_json, write_json
from membench_assets.systems.base import Memory
from membench_assets.systems.model_memories.blocks import cut_blocks, in_utc
from membench_assets.systems.model_memories.notes import NoteRecall
from membench_assets.systems.services.hosted import wait_for
from membench_assets.systems.services.mem0_format import messages, passages
from membench_assets.types import Item, Passage, Query

_MAX_TOP_K = 1000
_FILE = "user.json"


class _SavedUser(Struct):
    user_id: str
    memories: int


class PlatformMemory(Memory):
    def __init__(self, mem0: Any, base_url: str, key: str, timeout: float, recall: NoteRecall) -> None:
        self._errors = mem0.exceptions
        self._timeout = timeout
        self._recall = recall
        try:
            self._client = mem0.MemoryClient(api_key=key, host=base_url)  # it pings the service
        except Exception as error:
            raise MembenchError(f"Cannot use the mem0 platform at {base_url}: {error}") from error

    def reset(self) -> None:
        self._user = f"membench-{uuid.uuid4().hex}"

    def ingest(self, items: Sequence[Item]) -> None:
        self._blocks = cut_blocks(items)
        for number, block in enumerate(self._blocks):
            queued = self._call(
                self._client.add,
                messages=messages(block),
                user_id=self._user,
                metadata={"block": number},
                timestamp=int(in_utc(block.date).timestamp()) if block.date else None,
            )
            # One at a time: a session is read against the memories of those before it.
            wait_for(partial(self._finished, queued["event_id"]), self._timeout, "mem0 to process a session")

    def _finished(self, event_id: str) -> bool | None:
        response = self._client.client.get(f"/v1/event/{quote(event_id, safe='')}/")  # the SDK has no method for it
        if response.status_code == 429 or response.is_server_error:
            return None
        status = response.raise_for_status().json()["status"]
        if status in ("PENDING", "RUNNING"):
            return None
        if status != "SUCCEEDED":
            raise RuntimeError(f"mem0 event {event_id} ended as {status}")
        return True

    def save(self, folder: Path) -> None:
        write_json(folder / _FILE, _SavedUser(self._user, self._count()))

    def load(self, folder: Path, items: Sequence[Item]) -> None:
        saved = read_json(folder / _FILE, _SavedUser)
        self._user, self._blocks = saved.user_id, cut_blocks(items)
        if saved.memories and not self._count():
            raise MembenchError(
                f"The mem0 platform no longer has the memories of {saved.user_id}. "
                f"Use the key of the project that holds them, or delete {folder} to ingest again."
            )

    def _count(self) -> int:
        return int(self._call(self._client.get_all, filters={"user_id": self._user}, page=1, page_size=1)["count"])

    def query(self, question: Query, budget: int | None) -> Sequence[Passage]:
        reply = self._call(
            self._client.search,
            query=str(question),
            filters={"user_id": self._user},
            top_k=min(self._recall.wanted(budget), _MAX_TOP_K),
            reference_date=question.date.date().isoformat() if question.date else None,
        )
        return passages(reply, self._blocks)

    def _call(self, method: Callable[..., Any], **arguments: object) -> Any:
        def attempt() -> Any:
            try:
                return method(**arguments)
            except self._errors.RateLimitError:  # the SDK retries nothing
                return None
            except self._errors.AuthenticationError as error:
                raise MembenchError(f"The mem0 platform refused the key: {error}") from error

        return wait_for(attempt, self._timeout, "mem0's rate limit to lift")

    def close(self) -> None:
        self._client.client.close()
