"""OpenAI's embeddings endpoint, which Ollama and other compatible servers have too."""

import json

from membench_assets.llm.embedding_served import EmbeddingModel
from membench_assets.llm.faults import Cause, Fault
from membench_assets.llm.providers.base import Call, Completion
from membench_assets.llm.providers.openai import OpenAI
from membench_assets.llm.providers.openai import _faults as faults


class OpenAIEmbeddings(OpenAI):
    model: EmbeddingModel

    async def complete(self, call: Call) -> Completion:
        texts = [message.content for message in call.messages]
        with faults():
            # The SDK would ask for base64, which not every compatible server can send.
            response = await self._client.embeddings.with_raw_response.create(
                model=self.model.model_name, input=texts, encoding_format="float"
            )
        try:
            body = json.loads(response.text)
            rows = [row["embedding"] for row in sorted(body["data"], key=lambda row: row.get("index") or 0)]
            tokens = (body.get("usage") or {}).get("prompt_tokens")
        except (ValueError, LookupError, TypeError, AttributeError):
            raise Fault(Cause.PASSING, f"the reply holds no embeddings: {response.text:.300}") from None
        return self.model.keep(call, rows, tokens)
