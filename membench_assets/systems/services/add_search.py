"""`add-search`: a server that speaks the Agent Memory Leaderboard's contract; see docs/guides/servers.md."""

import re
import uuid
from collections.abc import Iterator, Sequence
from itertools import count, groupby
from time import sleep
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace
from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt

from membench_assets.batching import pack
from membench_assets.errors import MembenchError
from membench_assets.llm import ModelClient
from membench_assets.llm.credentials import masked
from membench_assets.systems.base import IngestSettings, InvalidRecall, Memory, Recalled, RecallSettings, Services
from membench_assets.systems.model_memories.blocks import in_utc
from membench_assets.systems.services.hosted import Address, Auth, Hosted, key_header, once_it_is_back
from membench_assets.systems.services.json_http import BadStatus, JsonClient
from membench_assets.systems.services.sent_texts import Hit, SentTexts, chat_role, date_in, line_of
from membench_assets.systems.services.server_memory import ServerMemory
from membench_assets.types import Item, Passage, Query

TOP_K = 100  # the leaderboard's

_SEARCH_AGAIN = frozenset({408, 425, 429, 500, 502, 503, 504})
_ADD_AGAIN = _SEARCH_AGAIN | {409, 524}
_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 60.0
_ECHOED = ("request_id", "user_id", "session_id")
_WORD = re.compile(r"\S+")


def _route(path: str) -> str:
    if not path.startswith("/"):
        raise ValueError(f"expected a path below `base_url`, such as /v1/add, not {path!r}")
    return path


Route = Annotated[str, AfterValidator(_route)]


class Chunking(IngestSettings):
    """The most that one request holds."""

    max_messages: PositiveInt = 20  #: the most in one request
    max_words: PositiveInt = 2000  #: the most in one request


class AddSearch(Hosted):
    OPERATIONAL = Hosted.OPERATIONAL | {"auth", "health_path", "retries"}
    LIBRARIES = ()

    base_url: Address  #: the server's address
    add_path: Route = "/add"  #: routes below `base_url`
    search_path: Route = "/search"  #: routes below `base_url`
    health_path: Route | None = "/health"  #: `null` skips the health check
    ingest: Chunking = Chunking()
    recall: RecallSettings = RecallSettings()  #: its `k` is sent as `top_k`, which is otherwise 100
    returns: Literal["passages"] = "passages"
    api_key_env: str | None = None  #: the API key's variable
    auth: Auth = "bearer"  #: how the key is sent
    timeout: PositiveFloat = 1800  #: seconds to wait for a reply
    # After 408, 425, 429, 500, 502, 503 or 504, and for an add also 409 or 524. `Retry-After` is obeyed up to 60
    # seconds.
    retries: Annotated[int, Field(ge=0, le=31)] = 3  #: further attempts after a temporary HTTP error

    def open(self, services: Services) -> Memory:
        return _AddSearchMemory(self, services.calls)


class _Message(NamedTuple):
    item: Item
    span: tuple[int, int]
    content: str
    words: int

    def body(self) -> dict[str, Any]:
        date = self.item.date
        timestamp = {"timestamp": round(in_utc(date).timestamp() * 1000)} if date else {}
        return {"role": chat_role(self.item), "content": self.content, **timestamp}


class _Result(Struct):
    id: str | int
    content: str
    created_at: Any = None


class _SearchReply(Struct):
    data: list[_Result]


def _messages(item: Item, max_words: int) -> Iterator[_Message]:
    """One for an item, several for one that is too long for a request, and none for a blank one."""
    starts = [word.start() for word in _WORD.finditer(item.text)]
    cuts = [0, *starts[max_words::max_words], len(item.text)]
    for first, start, end in zip(range(0, len(starts), max_words), cuts, cuts[1:], strict=False):
        content = line_of(replace(item, text=item.text[start:end], role=None))  # the role has a field of its own
        yield _Message(item, (start, end), content, min(max_words, len(starts) - first))


class _AddSearchMemory(ServerMemory):
    def __init__(self, system: AddSearch, calls: ModelClient) -> None:
        self._system = system
        self._calls = calls
        self._http = JsonClient(key_header(system.api_key_env, system.kind, system.auth), system.timeout)
        try:
            self._check_health()
        except OSError as error:
            self._http.close()
            where = f"{system.base_url}{system.health_path}"
            raise MembenchError(f"No system answers at {where}. Is it running? ({error})") from None

    def _check_health(self) -> None:
        if self._system.health_path:
            self._http.request(self._system.base_url + self._system.health_path)

    def reset(self) -> None:
        self._user = f"membench-{uuid.uuid4().hex}"  # the contract has no way to forget

    def begin(self) -> None:
        self._sent, self._requests = SentTexts(()), count()

    def send(self, items: Sequence[Item]) -> None:
        self._sent.extend_history(items)
        limits = self._system.ingest
        for session, group in groupby(items, lambda item: item.session):
            messages = (message for item in group for message in _messages(item, limits.max_words))
            for chunk in pack(messages, lambda message: message.words, limits.max_words, limits.max_messages):
                self._calls.raise_if_stopped()
                self._store(f"{self._user}:chunk-{next(self._requests)}", f"{self._user}:session-{session}", chunk)

    def _store(self, request: str, session: str, chunk: Sequence[_Message]) -> None:
        ids = dict(zip(_ECHOED, (request, self._user, session), strict=True))
        url = self._system.base_url + self._system.add_path
        reply = self._post(url, {**ids, "messages": [message.body() for message in chunk]}, _ADD_AGAIN)
        shown = masked(repr(reply), strictly=True)[:300]
        if reply.get("success") is False:
            raise OSError(f"{url} did not store the messages: {shown}")
        if reply.get("success") is not True or any(reply.get(name) != sent for name, sent in ids.items()):
            raise MembenchError(
                f'{url} sent {shown}. The contract asks for `"success": true` and the request\'s own '
                f"{', '.join(_ECHOED)}, once the messages can be searched."
            )
        for message in chunk:
            self._sent.add(message.content, [Passage(message.item.id, message.span)])

    def query(self, question: Query, budget: int | None) -> Recalled:
        url, top_k = self._system.base_url + self._system.search_path, self._system.recall.k or TOP_K
        reply = self._post(url, {"query": str(question), "user_id": self._user, "top_k": top_k}, _SEARCH_AGAIN)
        try:
            results = msgspec.convert(reply, _SearchReply).data
        except msgspec.ValidationError as error:
            raise InvalidRecall(f"{url} must send `data`, a list of `id` and `content`: {error}") from None
        if len(results) > top_k:
            raise InvalidRecall(f"{url} sent {len(results)} results for a `top_k` of {top_k}.")
        return self._sent.passages(Hit(result.content, date=date_in(result.created_at)) for result in results)

    def recover(self) -> None:
        """A server that restarted empty would find nothing, and that would pass for a score."""
        if self._http.was_down:
            once_it_is_back(self._check_health)
            self.refill()

    def _post(self, url: str, body: dict[str, Any], again: frozenset[int]) -> dict[str, Any]:
        for attempt in range(self._system.retries):
            try:
                return self._http.send(url, body)
            except BadStatus as refusal:
                if refusal.status not in again:
                    raise
                self._calls.raise_if_stopped()
                asked = refusal.retry_after
                sleep(min(float(asked) if asked.isdecimal() else _FIRST_PAUSE * 2**attempt, _LONGEST_PAUSE))
        return self._http.send(url, body)

    def close(self) -> None:
        self._http.close()
