"""`http`: a system in any language, behind the four routes that docs/own-system.md describes."""

import uuid
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import asdict
from pydantic import PositiveFloat

from membench_assets.errors import MembenchError
from membench_assets.llm.credentials import masked
from membench_assets.systems.base import Memory, Recalled, Services
from membench_assets.systems.services.hosted import Address, Hosted, api_key
from membench_assets.systems.worker.plugin import OwnIngest, OwnRecall
from membench_assets.systems.worker.recall_parser import RecallParser
from membench_assets.types import Item, Query

PROTOCOL = 1
MAX_REPLY_BYTES = 64 << 20
_CONNECT_SECONDS = 10


class Remote(Hosted):
    """Every key under `ingest` and `recall` is sent to the server."""

    base_url: Address
    ingest: OwnIngest = OwnIngest()
    recall: OwnRecall = OwnRecall()
    api_key_env: str | None = None
    timeout: PositiveFloat = 600

    def open(self, services: Services) -> Memory:
        return _RemoteMemory(self)


class _RemoteMemory(Memory):
    def __init__(self, system: Remote) -> None:
        import requests

        self._system = system
        self._memory: str | None = None
        self._session = requests.Session()
        if system.api_key_env:
            self._session.headers["Authorization"] = f"Bearer {api_key(system.api_key_env, system.kind)}"
        try:
            self._check_version()
        except OSError as error:
            self._session.close()
            raise MembenchError(f"No system answers at {system.base_url}/version. Is it running? ({error})") from None

    def _check_version(self) -> None:
        about = self._send("version")
        url, expected, reported = self._system.base_url, self._system.version, about.get("version")
        if about.get("protocol") != PROTOCOL or not isinstance(reported, str):
            raise MembenchError(f'{url}/version sent {about!r:.200}, not {{"protocol": {PROTOCOL}, "version": "..."}}.')
        if reported != expected:
            found = f"the config says `{expected}`" if expected else "the config gives none"
            raise MembenchError(
                f'{url} reports version `{reported}`, but {found}. Set `version: "{reported}"` to measure this one: '
                "results are kept by version."
            )

    def reset(self) -> None:
        memory, self._memory = self._memory, None
        if memory:
            with suppress(OSError):  # it only frees the server's space: no id is ever used again
                self._send("forget", {"memory": memory})

    def ingest(self, items: Sequence[Item]) -> None:
        self._check_version()  # the server may have been replaced since the last case
        self._memory = uuid.uuid4().hex  # steps that run side by side share the server
        self._parser = RecallParser(self._system.base_url, self._system.returns, items)
        settings = self._system.ingest.model_dump(mode="json")
        self._send("ingest", {"memory": self._memory, "items": list(map(asdict, items)), "settings": settings})

    def query(self, question: Query, budget: int | None) -> Recalled:
        settings = self._system.recall.model_dump(mode="json", exclude={"budget_tokens"}, exclude_none=True)
        fields = {"question": str(question), "date": question.date, "budget": budget, "settings": settings}
        reply = self._send("query", {"memory": self._memory, **fields})
        returns = self._system.returns
        if returns not in reply:
            raise MembenchError(
                f"{self._system.base_url}/query sent {reply!r:.200}. With `returns: {returns}`, it needs `{returns}`."
            )
        return self._parser.read(reply[returns])

    def close(self) -> None:
        try:
            self.reset()
        finally:
            self._session.close()

    def _send(self, route: str, body: dict[str, Any] | None = None) -> dict[str, Any]:
        url = f"{self._system.base_url}/{route}"
        with self._session.request(
            "POST" if body else "GET",
            url,
            data=msgspec.json.encode(body) if body else None,
            headers={"Content-Type": "application/json"} if body else None,
            timeout=(_CONNECT_SECONDS, self._system.timeout),
            allow_redirects=False,
            stream=True,
        ) as response:
            content = bytearray()
            for piece in response.iter_content(1 << 16):
                content += piece
                if len(content) > MAX_REPLY_BYTES:
                    raise MembenchError(f"{url} sent more than the limit of {MAX_REPLY_BYTES >> 20} MiB.")
        status, opening = response.status_code, masked(content[:1000].decode(errors="replace"), strictly=True)[:300]
        if status in (401, 403):
            raise MembenchError(f"{url} answered {status}. Name the variable that holds its key in `api_key_env`.")
        if not 200 <= status < 300:
            raise OSError(f"{url} answered {status}: {opening}")
        try:
            return msgspec.json.decode(content or b"{}", type=dict[str, Any])
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            raise MembenchError(f"{url} sent {opening!r}, which is not a JSON object.") from None
