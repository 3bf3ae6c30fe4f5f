"""The providers, by the prefix of a model's name. Each is imported only when a call is really sent to it."""

import pkgutil
from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

if TYPE_CHECKING:
    from membench_assets.llm.providers.base import Provider


@dataclass(frozen=True)
class Service:
    """What is known of a provider without importing its SDK."""

    code: str
    url: str | None = None  # the vendor's own; None for one that is not reached by a URL
    url_variables: tuple[str, ...] = ()
    key_variables: tuple[str, ...] = ()
    vendor: str | None = None  # its id in genai-prices

    def load(self) -> "type[Provider]":
        return cast("type[Provider]", pkgutil.resolve_name(f"{__name__}.{self.code}"))


SERVICES = {
    "openai": Service(
        "openai:OpenAI",
        "https://api.openai.com/v1",
        ("OPENAI_BASE_URL", "OPENAI_API_BASE"),
        ("OPENAI_API_KEY",),
        "openai",
    ),
    "anthropic": Service(
        "anthropic:Anthropic", "https://api.anthropic.com", ("ANTHROPIC_BASE_URL",), ("ANTHROPIC_API_KEY",), "anthropic"
    ),
    "google": Service(
        "google:Google",
        "https://generativelanguage.googleapis.com",
        ("GOOGLE_GEMINI_BASE_URL",),
        ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
        "google",
    ),
    "claude-cli": Service("claude_cli:ClaudeCli", vendor="anthropic"),
    "local": Service("local:Local"),
}
