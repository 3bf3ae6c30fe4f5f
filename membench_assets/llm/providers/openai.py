"""OpenAI's Chat Completions, which every compatible server speaks too."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import openai

from membench_assets.config import Workspace
from membench_assets.llm.credentials import private_url
from membench_assets.llm.faults import Cause, Fault, http_fault
from membench_assets.llm.providers.base import Call, Completion, Provider, api_key
from membench_assets.llm.settings import ModelSettings
from membench_assets.types import Status

_ENDINGS = {"length": Status.CUT_OFF, "content_filter": Status.REFUSED}


class OpenAI(Provider):
    def __init__(self, model: ModelSettings, workspace: Workspace) -> None:
        super().__init__(model, workspace)
        url = urlsplit(private_url(model.endpoint))
        self._official = model.base_url == model.service.url
        self._client = openai.AsyncOpenAI(
            api_key=api_key(model),
            base_url=url._replace(query="").geturl(),
            default_query=dict(parse_qsl(url.query)),
            timeout=openai.Timeout(model.timeout, connect=min(model.timeout, 10)),
            max_retries=0,
        )
        self._create = self._client.chat.completions.with_raw_response.create

    async def complete(self, call: Call) -> Completion:
        with _faults():
            response = await self._create(model=self.model.model_name, messages=[], extra_body=self._body(call))
        return _completion(json.loads(response.text))

    async def close(self) -> None:
        await self._client.close()

    def _body(self, call: Call) -> dict[str, Any]:
        body: dict[str, Any] = {
            "model": self.model.model_name,
            "messages": [{"role": message.role, "content": message.content} for message in call.messages],
        }
        if call.temperature is not None:
            body["temperature"] = call.temperature
        if call.max_tokens:
            body["max_completion_tokens" if self._official else "max_tokens"] = call.max_tokens
        if call.json:
            body["response_format"] = {"type": "json_object"}
        return body | self.model.extra_body


@contextmanager
def _faults() -> Iterator[None]:
    try:
        yield
    except openai.APIStatusError as error:
        raise http_fault(error.status_code, error.response.text, error.response.headers) from None
    except openai.APIConnectionError as error:
        raise Fault(Cause.PASSING, f"{error} {error.__cause__ or ''}") from None


def _completion(body: Any) -> Completion:
    choice, usage = body["choices"][0], body.get("usage") or {}
    return Completion(
        _ENDINGS.get(choice.get("finish_reason"), Status.OK),
        choice["message"].get("content") or "",
        model=body.get("model"),
        input_tokens=usage.get("prompt_tokens"),
        output_tokens=usage.get("completion_tokens"),
    )
