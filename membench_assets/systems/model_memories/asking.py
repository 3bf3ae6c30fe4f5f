"""A system's own model calls. A reply that is missing or unreadable raises, so it never becomes an empty memory."""

from collections.abc import Callable, Iterable
from typing import Annotated, TypeVar

import msgspec
from pydantic import BeforeValidator

from membench_assets.llm import Message, ModelClient, ModelSettings, Reply, Request
from membench_assets.systems.base import CallFailed
from membench_assets.types import Status

T = TypeVar("T")

# `model: "openai:name"` is short for `model: {model: "openai:name"}`.
Model = Annotated[ModelSettings, BeforeValidator(lambda value: {"model": value} if isinstance(value, str) else value)]


def text_of(reply: Reply) -> str:
    if reply.status is not Status.OK:
        raise CallFailed(reply)
    return reply.text


def ask_all(calls: ModelClient, model: ModelSettings, requests: Iterable[Request]) -> list[str]:
    # Every reply is awaited before a failure is raised, so that the next run pays only for those that failed.
    return [text_of(reply) for reply in list(calls.ask(model, requests))]


def readable_as(shape: type) -> Callable[[str], bool]:
    def readable(text: str) -> bool:
        try:
            msgspec.json.decode(text, type=shape)
        except msgspec.DecodeError:
            return False
        return True

    return readable


def json_request(prompt: str, shape: type, max_tokens: int) -> Request:
    return Request((Message("user", prompt),), json=True, max_tokens=max_tokens, readable=readable_as(shape))


def ask_json(calls: ModelClient, model: ModelSettings, requests: Iterable[Request], shape: type[T]) -> list[T]:
    return [msgspec.json.decode(text, type=shape) for text in ask_all(calls, model, requests)]
