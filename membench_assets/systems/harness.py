"""What a user's class gets when its constructor has an argument named `harness`."""

from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import TypeAdapter, ValidationError

from membench_assets.config.file import first_problem
from membench_assets.errors import MembenchError
from membench_assets.llm import Message, Request
from membench_assets.systems.asking import Model, ask_all
from membench_assets.systems.base import Services
from membench_assets.tokens import count_tokens

Choice = str | Mapping[str, Any]  # a name, or settings as the config writes them


class Harness:
    """Model calls and embeddings that are cached, limited and counted like membench's own."""

    count_tokens = staticmethod(count_tokens)

    def __init__(self, services: Services) -> None:
        self._services = services

    def ask(self, model: Choice, prompt: str, *, json: bool = False) -> str:
        return self.ask_all(model, [prompt], json=json)[0]

    def ask_all(self, model: Choice, prompts: Iterable[str], *, json: bool = False) -> list[str]:
        """Ask concurrently. Replies come in the order of the prompts."""
        requests = (Request((Message("user", prompt),), json=json) for prompt in prompts)
        return ask_all(self._services.calls, _settings(Model, model), requests)


def _settings(shape: Any, written: Choice) -> Any:
    try:
        return TypeAdapter(shape).validate_python(written)
    except ValidationError as error:
        place, problem = first_problem(error)
        raise MembenchError(": ".join(("The settings given to `harness`", *map(str, place), problem))) from None
