"""The settings of a model, the same for readers, judges and systems."""

import os
import re
from collections.abc import Mapping
from typing import Any, Self
from urllib.parse import urlsplit

from pydantic import (
    ConfigDict,
    JsonValue,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from membench_assets.config import Settings
from membench_assets.llm.credentials import key_variables, public_url
from membench_assets.llm.services import SERVICES, Service
from membench_assets.registry import unknown


class Price(Settings):
    """US dollars for a million tokens."""

    input: NonNegativeFloat  #: US dollars for a million tokens
    output: NonNegativeFloat  #: US dollars for a million tokens
    cached_input: NonNegativeFloat | None = None  #: US dollars for a million tokens

    def cost(self, input_tokens: int, output_tokens: int, cached_tokens: int) -> float:
        cached = min(cached_tokens, input_tokens)
        cached_price = self.input if self.cached_input is None else self.cached_input
        return ((input_tokens - cached) * self.input + cached * cached_price + output_tokens * self.output) / 1e6


class ModelSettings(Settings):
    model_config = ConfigDict(hide_input_in_errors=True)  # a URL can hold a password

    OPERATIONAL = frozenset(
        {"api_key_env", "batch", "concurrency", "requests_per_minute", "retries", "timeout", "tokens_per_minute"}
    )

    model: str  #: `PROVIDER:NAME`
    # Always filled in for a served model, so that a lock holds its endpoint.
    base_url: str | None = None  #: the endpoint; by default the provider's
    temperature: NonNegativeFloat | None = 0  #: `null` leaves it to the provider
    # With no limit from the task, any other provider's server decides.
    #: the reply's limit, thinking included; by default the task's, or 8,192 for `anthropic:` and 256 for `local:`
    max_tokens: PositiveInt | None = None
    # A local model knows its own.
    #: the window, in the model's tokens. The reply's limit, or 256, is kept free
    max_context: PositiveInt | None = None
    # For Google, these are fields of `GenerateContentConfig`.
    #: more fields for the request. `null` removes one
    extra_body: dict[str, JsonValue] = {}  # noqa: RUF012  (pydantic copies it)
    trial: NonNegativeInt = 0  #: another number asks the same prompts anew
    version: str | None = None  #: change it when a name's model changes
    # A proxy's smaller token count is not taken for truncation.
    proxy: bool = False  #: the endpoint compresses prompts, so it gets the whole context
    # Tables use the present price. Calls of a user's class, or of a system with a served embedder, keep their own.
    price: Price | None = None  #: for costs and caps; by default from genai-prices
    api_key_env: str | None = None  #: the API key's variable; by default the provider's
    batch: bool = False  #: use the provider's batch API
    concurrency: PositiveInt = 8  #: calls at once
    # Calls are spaced evenly. Tokens are the prompt plus the reply's limit. A prompt above the limit is sent, and the
    # next call waits for longer.
    requests_per_minute: PositiveInt | None = None  #: limits on the endpoint, across the project's processes
    tokens_per_minute: PositiveInt | None = None  #: limits on the endpoint, across the project's processes
    retries: NonNegativeInt = 4  #: further attempts at a call
    timeout: PositiveFloat = 600  #: seconds for one attempt

    @model_validator(mode="before")
    @classmethod
    def _resolve_endpoint(cls, data: Any) -> Any:
        if not isinstance(data, Mapping):
            return data
        service = SERVICES.get(_provider(str(data.get("model"))))
        if service is None or service.url is None:
            return data
        # Read even when the settings name a URL: a lock's has lost the credentials that the variable has.
        found = [_checked_url(os.environ[name], name) for name in service.url_variables if os.environ.get(name)]
        written = data.get("base_url")
        return {**data, "base_url": _checked_url(str(written), "base_url") if written else [*found, service.url][0]}

    @field_validator("model")
    @classmethod
    def _known_provider(cls, model: str) -> str:
        provider, name = _provider(model), model.partition(":")[2].strip()
        if not name:
            raise ValueError(f"write a model as PROVIDER:NAME, where PROVIDER is one of {', '.join(SERVICES)}")
        if provider not in SERVICES:
            raise ValueError(unknown("provider", provider, SERVICES))
        return f"{provider}:{name}"

    @field_validator("api_key_env")
    @classmethod
    def _variable_name(cls, name: str | None) -> str | None:
        if name is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]*|[a-z_][a-z0-9_]{0,29}", name):
            raise ValueError("give the name of a variable, such as MY_API_KEY, and put the key itself in .env")
        if name:
            key_variables.add(name)
        return name

    @model_validator(mode="after")
    def _fits_provider(self) -> Self:
        if self.service.url is None:
            for key in ("base_url", "api_key_env", "batch", "extra_body"):
                if getattr(self, key):
                    raise ValueError(f"`{key}` does not apply to a `{self.provider}:` model")
        if self.max_context and self.max_tokens and self.max_tokens >= self.max_context:
            raise ValueError("`max_tokens` leaves no room for a prompt in `max_context`")
        return self

    @property
    def provider(self) -> str:
        return _provider(self.model)

    @property
    def model_name(self) -> str:
        return self.model.partition(":")[2]

    @property
    def service(self) -> Service:
        return SERVICES[self.provider]

    @property
    def endpoint(self) -> str:
        """What limits are counted against: a URL without credentials, `claude-cli` or `local`."""
        return self.base_url or self.provider


def _provider(model: str) -> str:
    return model.partition(":")[0].strip().lower()


def _checked_url(url: str, source: str) -> str:
    # Neither the URL nor the parser's message is repeated: they may hold a password.
    try:
        parts = urlsplit(url.strip())
        valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise ValueError(f"{source} must be a URL such as http://127.0.0.1:8080/v1")
    return public_url(url)
