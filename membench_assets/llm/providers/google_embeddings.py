"""Google's embeddings."""

from google.genai import types

from membench_assets.llm.providers.base import Call, Completion
from membench_assets.llm.providers.embeddings import EmbeddingModel
from membench_assets.llm.providers.google import Google, faults


class GoogleEmbeddings(Google):
    model: EmbeddingModel

    async def complete(self, call: Call) -> Completion:
        # Given plain strings, the SDK would have a multimodal model make one vector of them all.
        contents: types.ContentListUnion = [
            types.Content(parts=[types.Part(text=message.content)]) for message in call.messages
        ]
        config = types.EmbedContentConfig.model_validate(self.model.extra_body)
        with faults():
            response = await self._client.models.embed_content(
                model=self.model.model_name, contents=contents, config=config
            )
        # Not every model reports its tokens; the cost then rests on our own count.
        tokens = (response.usage_metadata and response.usage_metadata.prompt_token_count) or call.tokens
        return self.model.keep(call, [row.values for row in response.embeddings or ()], tokens)
