"""`http`: a system in any language, behind the routes that docs/guides/servers.md describes."""

import uuid
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

from pydantic import PositiveFloat

from membench_assets.config import Workspace
from membench_assets.errors import MembenchError
from membench_assets.systems.base import Memory, Recalled, Services
from membench_assets.systems.services.hosted import Address, Hosted, check_version, key_header, once_it_is_back
from membench_assets.systems.services.json_http import JsonClient
from membench_assets.systems.services.server_memory import ServerMemory
from membench_assets.systems.worker.plugin import OwnIngest, OwnRecall
from membench_assets.systems.worker.recall_parser import RecallParser
from membench_assets.types import Feature, Item, Query

PROTOCOL = 1


class Remote(Hosted):
    """Every key under `ingest` and `recall` is sent to the server."""

    base_url: Address  #: the server's address
    ingest: OwnIngest = OwnIngest()  #: any keys, sent as `settings`
    recall: OwnRecall = OwnRecall()  #: any keys, sent as `settings`
    api_key_env: str | None = None  #: the bearer token's variable
    timeout: PositiveFloat = 600  #: seconds to wait for a reply
    supports: tuple[Feature, ...] = ()  #: lists its features

    def features(self, workspace: Workspace) -> Collection[Feature]:
        return self.supports

    def open(self, services: Services) -> Memory:
        return _RemoteMemory(self)


class _RemoteMemory(ServerMemory):
    def __init__(self, system: Remote) -> None:
        self._system = system
        self._memory: str | None = None
        self._http = JsonClient(key_header(system.api_key_env, system.kind), system.timeout)
        try:
            self._check_version()
        except OSError as error:
            self._http.close()
            raise MembenchError(f"No system answers at {system.base_url}/version. Is it running? ({error})") from None

    def _check_version(self) -> None:
        about = self._request("version")
        url, reported = self._system.base_url, about.get("version")
        if about.get("protocol") != PROTOCOL or not isinstance(reported, str):
            raise MembenchError(f'{url}/version sent {about!r:.200}, not {{"protocol": {PROTOCOL}, "version": "..."}}.')
        check_version(url, self._system.version, reported)

    def reset(self) -> None:
        memory, self._memory = self._memory, None
        if memory:
            with suppress(OSError):  # it only frees the server's space: no id is ever used again
                self._request("forget", {"memory": memory})

    def begin(self) -> None:
        self._check_version()  # the server may have been replaced since the last case
        self._memory = uuid.uuid4().hex  # steps that run side by side share the server
        self._parser = RecallParser(self._system.base_url, self._system.returns, ())

    def send(self, items: Sequence[Item]) -> None:
        self._parser.add(items)
        body = {"items": list(map(Item.fields, items)), "settings": self._system.ingest.model_dump(mode="json")}
        self._request("ingest", {"memory": self._memory, **body})

    def delete(self, ids: Sequence[int]) -> None:
        self._request("delete", {"memory": self._memory, "ids": ids})

    def query(self, question: Query, budget: int | None) -> Recalled:
        settings = self._system.recall.model_dump(mode="json", exclude={"budget_tokens"}, exclude_none=True)
        fields = {"question": str(question), "date": question.date, "budget": budget, "settings": settings}
        user = {} if question.user is None else {"user": question.user}
        reply = self._request("query", {"memory": self._memory, **fields, **user})
        returns = self._system.returns
        if returns not in reply:
            raise MembenchError(
                f"{self._system.base_url}/query sent {reply!r:.200}. With `returns: {returns}`, it needs `{returns}`."
            )
        return self._parser.read(reply[returns])

    def recover(self) -> None:
        if self._http.was_down:
            once_it_is_back(self._check_version)
            self.refill()

    def close(self) -> None:
        try:
            self.reset()
        finally:
            self._http.close()

    def _request(self, route: str, body: dict[str, Any] | None = None) -> dict[str, Any]:
        return self._http.send(f"{self._system.base_url}/{route}", body)
