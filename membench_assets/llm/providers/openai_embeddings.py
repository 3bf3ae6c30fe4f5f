"""OpenAI's embeddings endpoint, which Ollama and other compatible servers have too."""

from typing import Any

from membench_assets.llm.providers import http
from membench_assets.llm.providers.base import Call, Completion
from membench_assets.llm.providers.embeddings import EmbeddingModel
from membench_assets.llm.providers.openai import OpenAI, faults


class OpenAIEmbeddings(OpenAI):
    model: EmbeddingModel

    async def complete(self, call: Call) -> Completion:
        def keep(reply: Any) -> Completion:
            rows = [row["embedding"] for row in sorted(reply["data"], key=lambda row: row.get("index") or 0)]
            return self.model.keep(call, rows, (reply.get("usage") or {}).get("prompt_tokens"))

        with faults():
            # The SDK would ask for base64, which not every compatible server can send.
            response = await self._client.embeddings.with_raw_response.create(
                model=self.model.model_name,
                input=[message.content for message in call.messages],
                encoding_format="float",
            )
        return http.parsed(response.text, keep)
