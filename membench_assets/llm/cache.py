"""Which calls are the same call, and which replies are kept."""

from typing import Any

import msgspec

from membench_assets.llm.cleaning import clean
from membench_assets.llm.database import Database
from membench_assets.llm.messages import Request
from membench_assets.llm.providers.base import Call, Completion
from membench_assets.llm.settings import ModelSettings
from membench_assets.store.files import fingerprint
from membench_assets.types import Status

# What a model said. All else is a failure, or depends on how the server was set up that day.
_KEPT = (Status.OK, Status.REFUSED, Status.CUT_OFF)

# With the other settings that never reach the model.
_NOT_IN_KEY = ModelSettings.OPERATIONAL | {"price", "max_context"}


def identity(model: ModelSettings) -> dict[str, Any]:
    """The model's part of a key. It works by exclusion, and omits defaults so that a new setting keeps old keys."""
    fields = ModelSettings.model_fields
    values = {name: getattr(model, name) for name in fields.keys() - _NOT_IN_KEY}
    return {name: value for name, value in values.items() if value != fields[name].default}


def call_for(model: ModelSettings, request: Request) -> Call:
    limit = model.max_tokens or request.max_tokens
    content = [(message.role, message.content) for message in request.messages]
    form = request.schema or request.json
    key = fingerprint([identity(model), content, form, request.trial, limit])
    return Call(
        key, tuple(request.messages), bool(form), request.schema, limit, model.temperature, request.shared_chars
    )


def readable(completion: Completion, request: Request) -> bool:
    return completion.status is not Status.OK or request.readable is None or request.readable(clean(completion.text))


class Cache:
    """With `run`, replies stored before that run are passed over, and replaced as they are asked again."""

    def __init__(self, database: Database, run: str | None) -> None:
        self._database = database
        self._run = run

    def get(self, key: str, request: Request) -> Completion | None:
        stored = self._database.reply(key, self._run)
        if stored is None:
            return None
        completion = msgspec.json.decode(stored, type=Completion)
        return completion if readable(completion, request) else None

    def put(self, model: ModelSettings, call: Call, completion: Completion, request: Request) -> None:
        if completion.status not in _KEPT or not readable(completion, request):
            return
        self._database.store_reply(call.key, msgspec.json.encode(completion).decode(), self._run)
        if completion.input_tokens and model.provider != "local":
            self._database.add_counts(_counted_as(model), call.tokens, completion.input_tokens)

    def token_ratio(self, model: ModelSettings) -> float:
        """The provider's prompt tokens for each o200k token, as its replies so far have shown."""
        sent, read = self._database.counts(_counted_as(model)) or (1, 1)
        return read / sent


def _counted_as(model: ModelSettings) -> str:
    return f"{model.model} {model.endpoint}"
