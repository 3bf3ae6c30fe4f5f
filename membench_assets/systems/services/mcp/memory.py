"""Takes each case through an MCP server's tools."""

import uuid
from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from typing import TYPE_CHECKING, Any

from membench_assets.clock import untimed
from membench_assets.errors import MembenchError, import_extra
from membench_assets.systems.base import Memory, Recalled, Services
from membench_assets.systems.services.hosted import once_it_is_back
from membench_assets.systems.services.mcp.additions import additions, values_of
from membench_assets.systems.services.mcp.placeholders import fill
from membench_assets.systems.services.mcp.replies import Reply, ToolFailed
from membench_assets.systems.services.mcp.settings import McpSettings, ToolCall
from membench_assets.systems.services.mcp.tool_check import check_tools
from membench_assets.systems.services.sent_texts import SentTexts
from membench_assets.systems.services.server_memory import ServerMemory
from membench_assets.types import Item, OwnAnswer, Prompt, Query

if TYPE_CHECKING:
    from membench_assets.systems.services.mcp.connection import Connection


class Mcp(McpSettings):
    def open(self, services: Services) -> Memory:
        import_extra("mcp", "mcp")
        return _McpMemory(self, services)


class _McpMemory(ServerMemory):
    def __init__(self, system: Mcp, services: Services) -> None:
        from membench_assets.systems.gateway.server import Gateway
        from membench_assets.systems.services.mcp.launcher import Launcher

        self._system = system
        self._calls = services.calls
        self._namespace = _new_namespace()
        self._used = False  # the namespace has had calls
        self._connection: Connection | None = None
        self._connected = ExitStack()
        with ExitStack() as stack:
            self._gateway = stack.enter_context(Gateway(system.gateway, services)) if system.gateway else None
            self._launcher = Launcher(system, services, self._gateway)
            stack.callback(self._disconnect)
            try:
                check_tools(system, self._connect().tools())
            except (OSError, ToolFailed) as error:
                raise MembenchError(f"No MCP server answers as {self._launcher.name}. {error}") from None
            self._stack = stack.pop_all()

    def _connect(self) -> "Connection":
        if self._connection is None:
            with untimed():  # as no system is timed for its start
                self._connection = self._connected.enter_context(self._launcher.connected(self._namespace))
        return self._connection

    def _disconnect(self) -> None:
        self._connection = None
        with untimed():
            self._connected.close()

    def reset(self) -> None:
        if not self._used:
            return
        try:
            with suppress(OSError, ToolFailed), untimed():  # it only frees the server's space: no namespace is reused
                if self._connection and not self._connection.broken:
                    self._call_for_case(self._system.forget)
        finally:
            if self._system.connects_per_case or (self._connection and self._connection.broken):
                self._disconnect()
            self._namespace, self._used = _new_namespace(), False

    def begin(self) -> None:
        self._sent, self._used, self._empty = SentTexts(()), True, True
        self._deletions: dict[int, dict[str, Any]] = {}  # the arguments that would delete each item
        with self._watched():
            self._call_for_case(self._system.ingest.before)

    def send(self, items: Sequence[Item]) -> None:
        ingest, delete = self._system.ingest, self._system.delete
        self._sent.extend_history(items)
        with self._watched():
            for addition in additions(ingest, items, self._namespace):
                self._calls.raise_if_stopped()
                reply = self._call(ingest.tool, addition.arguments)
                addition.note_in(self._sent, reply.id(ingest.id) if ingest.id else None)
                self._empty = False
                if delete:
                    [item] = addition.own
                    stored = reply.value(ingest.id) if ingest.id else None
                    values = values_of(items[item - items[0].id], self._namespace)
                    values["stored_id"] = stored[0] if isinstance(stored, list) else stored
                    self._deletions[item] = fill(delete.arguments, values)
            if not self._empty:
                self._call_for_case(ingest.after)

    def delete(self, ids: Sequence[int]) -> None:
        assert self._system.delete
        self._sent.forget(ids)
        with self._watched():
            for item in filter(self._deletions.__contains__, ids):  # a blank one was never sent
                self._call(self._system.delete.tool, self._deletions.pop(item))

    def query(self, question: Query, budget: int | None) -> Recalled:
        recall, returns = self._system.recall, self._system.returns
        if self._empty and returns == "passages":
            return []  # many servers fail a search in a namespace that was never written to
        date = question.date and question.date.isoformat()
        values = {"namespace": self._namespace, "question": str(question), "date": date, "k": recall.k}
        with self._watched():
            reply = self._call(recall.tool, fill(recall.arguments, values | {"budget": budget, "user": question.user}))
        if returns == "passages":
            return self._sent.passages(reply.hits(recall), question.user)
        return Prompt(reply.text(recall)) if returns == "prompt" else OwnAnswer(reply.text(recall))

    def recover(self) -> None:
        if self._connection and not self._connection.broken:
            return
        self.reset()
        if self._system.url:
            once_it_is_back(self._connect)
        self.refill()

    def close(self) -> None:
        with self._stack:
            self.reset()

    def _call_for_case(self, call: ToolCall | None) -> None:
        if call:
            self._call(call.tool, fill(call.arguments, {"namespace": self._namespace}))

    def _call(self, tool: str, arguments: dict[str, Any]) -> Reply:
        return self._connect().call(tool, arguments, self._system.error)

    def _watched(self) -> AbstractContextManager[None]:
        return self._gateway.watch() if self._gateway else nullcontext()


def _new_namespace() -> str:
    """Letters and digits, starting with a letter, since it may become the name of a table or a folder."""
    return f"membench{uuid.uuid4().hex}"
