"""Which calls are the same call, and which replies are kept."""

from typing import Any

import msgspec

from membench_assets.llm.cleaning import clean
from membench_assets.llm.database import Database
from membench_assets.llm.messages import Request
from membench_assets.llm.providers.base import Call, Completion
from membench_assets.llm.settings import ModelSettings
from membench_assets.llm.truncation import EDGE, RecentPrompts
from membench_assets.store.files import fingerprint
from membench_assets.types import Status

# The statuses that are cached. The others are failures.
_KEPT = (Status.OK, Status.REFUSED, Status.CUT_OFF)
_KEPT_FOR_A_WINDOW = (Status.OVER_WINDOW, Status.TRUNCATED)  # until `max_context` says that the server has changed

# Settings that never reach the model.
_NOT_IN_KEY = ModelSettings.OPERATIONAL | {"price", "max_context"}


def identity(model: ModelSettings) -> dict[str, Any]:
    """The model's part of a key. It works by exclusion, and omits defaults so that a new setting keeps old keys."""
    fields = ModelSettings.model_fields
    values = {name: getattr(model, name) for name in fields.keys() - _NOT_IN_KEY}
    return {name: value for name, value in values.items() if value != fields[name].default}


def call_for(model: ModelSettings, request: Request) -> Call:
    limit = model.max_tokens or request.max_tokens
    form = request.named_schema or request.schema or request.json
    # What format 1 had no place for is left out unless it is used, so that its keys stay as they were.
    content = [
        each if each.tool_calls or each.tool_call_id or each.name else (each.role, each.content)
        for each in request.messages
    ]
    tools = [request.tools] if request.tools else []
    return Call(
        key=fingerprint([identity(model), content, form, request.trial, limit, *tools]),
        messages=tuple(request.messages),
        json=bool(form),
        schema=request.schema,
        max_tokens=limit,
        temperature=model.temperature,
        shared_chars=request.shared_chars,
        readable=request.readable,
        tools=request.tools,
        named_schema=request.named_schema,
        max_context=model.max_context,
        may_be_empty=model.provider == "local",
    )


def readable(completion: Completion, call: Call) -> bool:
    if completion.status is not Status.OK or completion.tool_calls:
        return True
    if is_empty(completion, call):  # one that an earlier release stored may be nothing but reasoning
        return False
    return call.readable is None or call.readable(clean(completion.text))


def is_empty(completion: Completion, call: Call) -> bool:
    return not (call.may_be_empty or completion.tool_calls or clean(completion.text))


def filled_window(call: Call, completion: Completion) -> bool:
    """Whether it was the window that cut the reply off, and not the call's own limit."""
    if completion.status is not Status.CUT_OFF or call.max_context is None or completion.ending is None:
        return False
    return max(completion.input_tokens or 0, call.tokens) + (completion.output_tokens or 0) >= call.max_context - EDGE


class Cache:
    """Stored replies. With `run`, only those of that run are read, and older ones are replaced."""

    def __init__(self, database: Database, run: str | None) -> None:
        self.database = database
        self.recent = RecentPrompts()
        self._run = run

    def get(self, call: Call) -> Completion | None:
        for key in stored_keys(call):
            stored = self.database.reply(key, self._run)
            if stored and readable(completion := self.decode(stored), call):
                return completion
        return None

    def decode(self, stored: str) -> Completion:
        try:
            return msgspec.json.decode(stored, type=Completion)
        except msgspec.DecodeError:
            raise self.database.damaged("a stored reply cannot be read") from None

    def put(self, model: ModelSettings, call: Call, completion: Completion) -> None:
        for_a_window = completion.status in _KEPT_FOR_A_WINDOW or filled_window(call, completion)
        if not (for_a_window or completion.status in _KEPT) or not readable(completion, call):
            return
        key = _in_window(call) if for_a_window else call.key
        self.database.store_reply(key, msgspec.json.encode(completion).decode(), self._run)
        # A count that leaves out a cached prefix says nothing about the tokenizer.
        whole = completion.status in _KEPT and call.tokens - (completion.input_tokens or 0) < max(256, call.tokens / 2)
        if whole and completion.input_tokens and model.provider != "local":
            self.database.add_counts(_counted_as(model), call.tokens, completion.input_tokens)

    def token_ratio(self, model: ModelSettings) -> float:
        """The provider's prompt tokens for each o200k token, as its replies so far have shown."""
        sent, read = self.database.counts(_counted_as(model)) or (1, 1)
        return read / sent


def stored_keys(call: Call) -> tuple[str, str]:
    return call.key, _in_window(call)


def _in_window(call: Call) -> str:
    return f"{call.key} {call.max_context or 0}"


def _counted_as(model: ModelSettings) -> str:
    return f"{model.model} {model.endpoint}"
