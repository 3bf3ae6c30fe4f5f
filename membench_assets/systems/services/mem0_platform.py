"""The hosted mem0 platform. Each case is a new user there."""

import uuid
from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

from msgspec import Struct

from membench_assets.errors import MembenchError
from membench_assets.llm.faults import Cause, Fault
from membench_assets.progress import say
from membench_assets.store.files import read_json, write_json
from membench_assets.systems.base import Memory
from membench_assets.systems.model_memories.blocks import Block, cut_blocks, in_utc
from membench_assets.systems.model_memories.notes import NoteRecall
from membench_assets.systems.services.hosted import wait_for
from membench_assets.systems.services.hosted_retries import SENDS, Connection, Unavailable
from membench_assets.systems.services.mem0_format import messages, passages
from membench_assets.types import Item, Passage, Query

_MAX_TOP_K = 1000
_EVENT_PAGES = 10  # of the whole project's events, in which one from a moment ago is looked for
_FILE = "user.json"


class _SavedUser(Struct):
    user_id: str
    memories: int


class PlatformMemory(Memory):
    def __init__(self, mem0: Any, base_url: str, key: str, timeout: float, recall: NoteRecall) -> None:
        self._timeout = timeout
        self._recall = recall
        self._connection = Connection("The mem0 platform", "mem0", timeout=300)
        try:  # it pings the service
            self._client = self._call(mem0.MemoryClient, api_key=key, host=base_url, client=self._connection.http)
        except Exception as error:
            self.close()
            raise MembenchError(f"Cannot use the mem0 platform at {base_url}: {error}") from error

    def reset(self) -> None:
        self._user = f"membench-{uuid.uuid4().hex}"

    def ingest(self, items: Sequence[Item]) -> None:
        self._blocks: list[Block] = []
        self.add(items)

    def add(self, items: Sequence[Item]) -> None:
        # One at a time: a session is read against the memories of those before it.
        for block in cut_blocks(items):
            self._blocks.append(block)
            self._process(len(self._blocks) - 1)

    def _process(self, number: int) -> None:
        failed: list[str] = []
        while True:
            event_id = self._queue(number, failed)
            event = wait_for(partial(self._ended, event_id), self._timeout, "mem0 to process a session")
            if event["status"] == "SUCCEEDED":
                return
            failed.append(event_id)
            if event.get("results") or len(failed) == SENDS:  # what it has stored would be stored twice
                raise RuntimeError(f"mem0 event {event_id} ended as {event['status']}")

    def _queue(self, number: int, failed: Collection[str]) -> str:
        """Queue a block, and return its event. mem0 takes no idempotency key, so a retry first looks for that."""
        block, may_have_arrived = self._blocks[number], False

        def attempt() -> str:
            nonlocal may_have_arrived
            if may_have_arrived and (found := self._find_event(number, failed)):
                return found
            may_have_arrived = True
            try:
                queued = self._client.add(
                    messages=messages(block),
                    user_id=self._user,
                    metadata={"block": number},
                    timestamp=int(in_utc(block.date).timestamp()) if block.date else None,
                )
            except Fault as fault:
                may_have_arrived = fault.cause is Cause.TRANSIENT
                raise
            return str(queued["event_id"])

        return self._connection.call(attempt)

    def _find_event(self, number: int, failed: Collection[str]) -> str | None:
        for page in range(1, _EVENT_PAGES + 1):
            try:
                listed = self._client.client.get("/v1/events/", params={"page": page}).json()
            except Fault as fault:
                if fault.cause in (Cause.TRANSIENT, Cause.RATE, Cause.QUOTA):
                    raise
                say("  mem0 does not list its events, so a block that may have arrived is sent again.")
                return None
            for event in listed["results"]:
                sent = event.get("payload") or {}
                block = (sent.get("metadata") or event.get("metadata") or {}).get("block")
                if (sent.get("user_id"), block) == (self._user, number) and event["id"] not in failed:
                    return str(event["id"])
            if not listed.get("next"):
                break
        return None

    def _ended(self, event_id: str) -> Any:
        try:  # the SDK has no method for it
            event = self._call(self._client.client.get, url=f"/v1/event/{quote(event_id, safe='')}/").json()
        except Unavailable:  # the block is in, so an outage is waited out
            return None
        return None if event["status"] in ("PENDING", "RUNNING") else event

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
        return self._connection.call(partial(method, **arguments))

    def close(self) -> None:
        self._connection.http.close()
