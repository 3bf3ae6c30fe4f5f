import json

from membench_assets.tokens import count_tokens
from membench_assets_tests.servers.base import Response, Server, texts_of


class OpenAIServer(Server):
    PREFIX = "/v1"

    def route(self, method, path, headers, content):
        if path.partition("?")[0] == "/v1/chat/completions":
            return self._complete(json.loads(content), path, headers)
        return Response(404, {"error": {"message": f"Invalid URL ({method} {path})"}})

    def _complete(self, body, path="", headers=None):
        reply = self.answer(body, [texts_of(message["content"]) for message in body["messages"]], path, headers)
        if isinstance(reply, Response):
            return reply
        output = count_tokens(reply.text or "") + reply.thinking_tokens
        message = {"role": "assistant", "content": reply.text}
        return Response(
            200,
            {
                "id": "chatcmpl-1",
                "object": "chat.completion",
                "created": 0,
                "model": reply.model or body["model"],
                "choices": [{"index": 0, "message": message, "finish_reason": reply.finish or "stop"}],
                "usage": {
                    "prompt_tokens": reply.input_tokens,
                    "completion_tokens": output,
                    "total_tokens": reply.input_tokens + output,
                    "prompt_tokens_details": {"cached_tokens": reply.cached_tokens},
                    "completion_tokens_details": {"reasoning_tokens": reply.thinking_tokens},
                },
            },
        )
