"""A server under test."""

from typing import Any

from membench_assets.adhoc.shorthand import host_of, model_entry
from membench_assets.config import blaming


class OpenAIProxy:
    """An OpenAI-compatible server that gets each question with its whole context.

    `settings` are a model's, as in the config: `concurrency`, `timeout`, `api_key_env`, `version` and so on.
    """

    def __init__(self, base_url: str, model: str = "gpt-4", name: str | None = None, **settings: Any) -> None:
        self._prompt = settings.pop("prompt", None)
        with blaming("OpenAIProxy"):
            self._model = model_entry(model, base_url or "", **{"proxy": True, **settings})
        self.name = name or host_of(self._model)

    def __repr__(self) -> str:
        return f"OpenAIProxy({self._model['base_url']!r}, {self._model['model']!r}, {self.name!r})"
