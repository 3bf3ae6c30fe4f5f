import json

from membench_assets_tests.servers import GoogleServer, OpenAIServer, Response


def vector(text):
    return [len(text), 1.0]


class OpenAIEmbedder(OpenAIServer):
    """Sends its rows in reverse, which their `index` allows."""

    def route(self, method, path, headers, content):
        body = json.loads(content)
        assert path == "/v1/embeddings"
        if isinstance(reply := self.answer(body, body["input"]), Response):
            return reply
        rows = [{"index": index, "embedding": vector(text)} for index, text in enumerate(body["input"])]
        return Response(200, {"data": rows[::-1], "usage": {"prompt_tokens": 1000 * len(rows)}})


class GoogleEmbedder(GoogleServer):
    def route(self, method, path, headers, content):
        body = json.loads(content)
        assert path.endswith(":batchEmbedContents")
        texts = [" ".join(part["text"] for part in row["content"]["parts"]) for row in body["requests"]]
        self.answer(body, texts)
        return Response(200, {"embeddings": [{"values": vector(text)} for text in texts]})
