"""A system's own model calls. A reply that is missing or unreadable raises, so it never becomes an empty memory."""

from collections.abc import Iterable
from typing import Annotated, TypeVar

import msgspec
from pydantic import BeforeValidator

from membench_assets.llm import Calls, Message, ModelSettings, Reply, Request
from membench_assets.types import Status

T = TypeVar("T")

# `model: "openai:name"` is short for `model: {model: "openai:name"}`.
Model = Annotated[ModelSettings, BeforeValidator(lambda value: {"model": value} if isinstance(value, str) else value)]


class CallFailed(Exception):
    """Fails one case or question, with the reply's status."""

    def __init__(self, reply: Reply) -> None:
        super().__init__(f"the system's model call ended as `{reply.status}`: {reply.error or reply.raw!r:.300}")
        self.status = reply.status


def ask_all(calls: Calls, model: ModelSettings, requests: Iterable[Request]) -> list[str]:
    # Every reply is awaited before a failure is raised, so that the next run pays only for those that failed.
    replies = list(calls.ask(model, requests))
    if failed := [reply for reply in replies if reply.status is not Status.OK]:
        raise CallFailed(next((reply for reply in failed if reply.status.retryable), failed[0]))
    return [reply.text for reply in replies]


def json_request(prompt: str, shape: type[T], max_tokens: int) -> Request:
    def readable(text: str) -> bool:
        try:
            msgspec.json.decode(text, type=shape)
        except msgspec.DecodeError:
            return False
        return True

    return Request((Message("user", prompt),), json=True, max_tokens=max_tokens, readable=readable)


def ask_json(calls: Calls, model: ModelSettings, prompts: Iterable[str], shape: type[T], max_tokens: int) -> list[T]:
    texts = ask_all(calls, model, (json_request(prompt, shape, max_tokens) for prompt in prompts))
    return [msgspec.json.decode(text, type=shape) for text in texts]
