"""The keys of `kind: mcp`: how to reach the server, and which tools and fields stand for what."""

import shlex
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, PositiveFloat, model_validator

from membench_assets.config import Names, Settings, Workspace
from membench_assets.systems.base import EVERY_FEATURE, IngestSettings, RecallSettings
from membench_assets.systems.code.watch import watched_hashes
from membench_assets.systems.services.hosted import Auth, checked_address
from membench_assets.systems.services.mcp import placeholders
from membench_assets.systems.worker.process_settings import InOwnProcess
from membench_assets.types import Feature

TEXT_NAMES = frozenset({"text", "line"})  # the placeholders that carry the history's words

_OF_AN_ITEM = TEXT_NAMES | {"namespace", "id", "kind", "session", "speaker", "role", "date", "user"}
_OF_A_HISTORY = frozenset({"namespace", "items", "text"})
_INGEST_NAMES = {"item": _OF_AN_ITEM, "session": _OF_A_HISTORY | {"session", "date"}, "history": _OF_A_HISTORY}
_RECALL_NAMES = frozenset({"namespace", "question", "date", "k", "budget", "user"})
_MESSAGE: JsonValue = {"role": "{role}", "content": "{line}"}
_SCRIPTS = frozenset({".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".rb", ".jar"})

Command = Annotated[tuple[str, ...], BeforeValidator(lambda line: shlex.split(line) if isinstance(line, str) else line)]


class ToolCall(Settings):
    tool: str  #: the tool's name
    arguments: dict[str, JsonValue] = Field(default_factory=dict)  #: its arguments, with placeholders


class McpIngest(ToolCall, IngestSettings):
    #: one call for each `item`, each `session` or the whole `history`
    per: Literal["item", "session", "history"] = "item"
    item: JsonValue = Field(default_factory=lambda: _MESSAGE)  #: the form of each entry of `{items}`
    # Without it, `recall.id` holds the `{id}` that was sent.
    id: str | None = None  #: the reply's field with the server's id, or an id for each item
    before: ToolCall | None = None  #: a call before each case
    after: ToolCall | None = None  #: a call after each history, or piece of one


class McpRecall(ToolCall, RecallSettings):
    # Where the reply has several content blocks, each is a result by default.
    results: str | None = None  #: the reply's field with the results, best first; by default the whole reply
    # Without `text`, results are strings or ids. Without `id`, they are traced by their text. `date` is for text that
    # the server wrote.
    text: str | None = None  #: that field of each result
    id: str | None = None  #: that field of each result
    date: str | None = None  #: that field of each result
    split: Annotated[str, Field(min_length=1)] | None = None  #: what separates results in plain text
    empty: Annotated[str, Field(min_length=1)] | None = None  #: how a reply starts that found nothing


class McpSettings(InOwnProcess):
    OPERATIONAL = InOwnProcess.OPERATIONAL | {"api_key_env", "auth", "pass_env"}

    # `python` in the command means the interpreter that the keys `python` and `requires` give.
    command: Command = ()  #: starts a server on stdio, in the project's folder, with no shell
    #: variables for `command`. Stored with the results, so no secrets
    env: dict[str, str] = Field(default_factory=dict)
    pass_env: Names = ()  #: your variables to pass on to `command`, such as keys
    #: in place of `command`, a server on streamable HTTP
    url: Annotated[str, AfterValidator(checked_address)] | None = None
    headers: dict[str, str] = Field(default_factory=dict)  #: for `url`. Stored with the results
    api_key_env: str | None = None  #: the API key's variable
    auth: Auth = "bearer"  #: how the key is sent
    # Blank items are not sent.
    ingest: McpIngest  #: the call that adds to the memory
    # No search is made for an empty history.
    recall: McpRecall  #: the call that searches
    forget: ToolCall | None = None  #: a call after each case. Its failure is ignored
    delete: ToolCall | None = None  #: a call for each item that a history says to forget. Needs `per: item`
    # Many servers report a failure without setting `isError`.
    error: str | None = "error"  #: a reply's field that means failure. `null` turns this off
    # A start may take 60 seconds or `timeout`, whichever is more.
    timeout: PositiveFloat = 600

    @model_validator(mode="after")
    def _one_transport(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("give either `command`, which starts the server, or `url`, where it already runs")
        for_a_process, for_an_address = ("env", "pass_env", "python", "requires", "gateway"), ("headers", "api_key_env")
        for key in for_a_process if self.url else for_an_address:
            if getattr(self, key):
                raise ValueError(f"`{key}` goes with `{'command' if self.url else 'url'}`")
        return self

    @model_validator(mode="after")
    def _known_placeholders(self) -> Self:
        of_a_process = {"namespace", "scratch", *(("gateway_url", "gateway_key") if self.gateway else ())}
        placeholders.check([self.command, self.env], of_a_process, "`command` and `env`")
        placeholders.check([self.url, self.headers], {"namespace"}, "`url` and `headers`")
        placeholders.check(self.ingest.arguments, _INGEST_NAMES[self.ingest.per], "ingest.arguments")
        placeholders.check(self.ingest.item, _OF_AN_ITEM, "ingest.item")
        placeholders.check(self.recall.arguments, _RECALL_NAMES, "recall.arguments")
        for key, call in self.namespace_calls.items():
            placeholders.check(call.arguments, {"namespace"}, f"{key}.arguments")
        stored = {"stored_id"} if self.ingest.id else set()
        placeholders.check(self.delete and self.delete.arguments, _OF_AN_ITEM | stored, "delete.arguments")
        return self

    @model_validator(mode="after")
    def _complete_mapping(self) -> Self:
        sent, asked = self.sent_names, placeholders.names_in(self.recall.arguments)
        if not sent & TEXT_NAMES:
            wanted = '"{line}" or "{text}"' if self.ingest.per == "item" else '"{items}" or "{text}"'
            raise ValueError(f"ingest.arguments sends none of the history; give one of them {wanted}")
        if "question" not in asked:
            raise ValueError('recall.arguments does not send the question; give one of them "{question}"')
        if "k" in asked and self.recall.k is None:
            raise ValueError('recall.arguments has "{k}", so set recall.k')
        if self.recall.id and not (self.ingest.id or "id" in sent):
            raise ValueError('recall.id needs ids to look up: send "{id}", or name the reply\'s field in ingest.id')
        if self.recall.split and (self.recall.text or self.recall.id):
            raise ValueError("recall.split is for plain text, and recall.text and recall.id are for JSON")
        return self

    @model_validator(mode="after")
    def _items_and_users_named(self) -> Self:
        if "user" in placeholders.names_in(self.recall.arguments) and "user" not in self.sent_names:
            raise ValueError('recall.arguments has "{user}", so each item needs it too')
        if self.delete and self.ingest.per != "item":
            raise ValueError("`delete` removes one item, so it needs `ingest.per: item`")
        known = TEXT_NAMES | {"stored_id"} | self.sent_names & {"id"}
        if self.delete and not placeholders.names_in(self.delete.arguments) & known:
            raise ValueError(
                'delete.arguments must name the item: by its text, "{stored_id}", or an "{id}" that was sent'
            )
        return self

    @model_validator(mode="after")
    def _cases_kept_apart(self) -> Self:
        if self._namespace_in_connection:
            return self
        searched = "namespace" in placeholders.names_in(self.recall.arguments)
        if searched and "namespace" not in self.sent_names:
            raise ValueError('recall.arguments has "{namespace}", so ingest.arguments needs it too')
        if self.url and not searched:
            raise ValueError(
                'cases share the server at `url`, so each needs "{namespace}": in the arguments of `ingest` and '
                "`recall`, in `url` or in `headers`. A server without one can be started for each case by `command`"
            )
        return self

    @property
    def sent_names(self) -> set[str]:
        names = placeholders.names_in(self.ingest.arguments)
        return names | placeholders.names_in(self.ingest.item) if "items" in names else names

    @property
    def namespace_calls(self) -> dict[str, ToolCall]:
        """The calls that are made once for a case, by their keys."""
        calls = {"ingest.before": self.ingest.before, "ingest.after": self.ingest.after, "forget": self.forget}
        return {key: call for key, call in calls.items() if call}

    @property
    def _namespace_in_connection(self) -> bool:
        return "namespace" in placeholders.names_in([self.command, self.env, self.url, self.headers])

    @property
    def connects_per_case(self) -> bool:
        return self._namespace_in_connection or "namespace" not in placeholders.names_in(self.recall.arguments)

    def features(self, workspace: Workspace) -> Collection[Feature]:
        mapped = {"forgetting": self.delete, "users": "user" in placeholders.names_in(self.recall.arguments)}
        return [feature for feature in EVERY_FEATURE if mapped[feature]]

    def needs_version(self, workspace: Workspace) -> bool:
        """Whether nothing but `version` says which server this is."""
        return not (self.requires or self.watch or self._scripts(workspace))

    def code(self, workspace: Workspace) -> dict[str, Any]:
        code = super().code(workspace)
        if scripts := self._scripts(workspace):
            code["scripts"] = watched_hashes(scripts, workspace)
        return code

    def _scripts(self, workspace: Workspace) -> list[str]:
        return [word for word in self.command if Path(word).suffix in _SCRIPTS and workspace.path(word).is_file()]

    def metered(self) -> bool:
        return self.gateway is not None

    def predictable(self, workspace: Workspace) -> bool:
        return False
