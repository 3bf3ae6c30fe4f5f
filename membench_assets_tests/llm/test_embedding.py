import shutil

import numpy as np
import pytest
from pydantic import ValidationError

from membench_assets.config import Workspace
from membench_assets.errors import MembenchError, RunStopped
from membench_assets.llm import Cap, ModelClient
from membench_assets.llm.embedding import MINILM, Embedder, Embeddings
from membench_assets_tests.servers import Response
from membench_assets_tests.servers.embedders import GoogleEmbedder, OpenAIEmbedder, vector


def unit(*texts):
    return np.array([vector(text) / np.linalg.norm(vector(text)) for text in texts])


@pytest.fixture
def embeddings(tmp_path):
    with ModelClient(Workspace(tmp_path)) as shared:

        def create(model, server=None, calls=shared, **settings):
            embedder = Embedder(model=model, **({"base_url": server.url} if server else {}), **settings)
            return Embeddings(embedder, Workspace(tmp_path), calls)

        create.calls = shared
        yield create


def test_each_text_is_embedded_once_and_its_cost_is_counted(embeddings):
    with OpenAIEmbedder() as server:
        first = embeddings("openai:mine", server, price={"input": 1, "output": 0}).documents(["bbb", "a", "bbb"])
        second = embeddings("openai:mine", server).documents(["cc", "a"])
    assert np.allclose(first, unit("bbb", "a", "bbb"))
    assert np.allclose(second, unit("cc", "a"))
    assert [request["input"] for request in server.requests] == [["a", "bbb"], ["cc"]]
    assert (embeddings.calls.spent.calls, embeddings.calls.spent.input_tokens) == (2, 3000)


def test_a_models_own_prefixes_are_sent_unless_others_are_set(embeddings):
    with OpenAIEmbedder() as server:
        embeddings("openai:nomic-embed-text:latest", server).documents(["a"])
        embeddings("openai:nomic-embed-text:latest", server).queries(["a"])
        embeddings("openai:nomic-embed-text:latest", server, document_prefix="").documents(["a"])
    assert server.prompts == ["search_document: a", "search_query: a", "a"]


def test_requests_stay_within_the_providers_limits(embeddings):
    texts = ["", *(str(n) for n in range(150)), *(f"{n} " * 9000 for n in range(20))]
    with OpenAIEmbedder() as server:
        planned = embeddings("openai:mine", server).estimate(texts)
        assert len(embeddings("openai:mine", server).documents(texts)) == len(texts)
    batches = [request["input"] for request in server.requests]
    assert len(batches) == planned.calls
    assert max(map(len, batches)) == 100
    assert all(0 < len(text) <= 8000 for batch in batches for text in batch)
    assert all(sum(map(len, batch)) <= 100_000 for batch in batches)


@pytest.mark.parametrize("model", ["gemini-embedding-001", "gemini-embedding-2"])
def test_google_gets_each_text_apart_with_its_task(model, embeddings):
    with GoogleEmbedder() as server:
        google = embeddings(f"google:{model}", server)
        assert np.allclose(google.documents(["a", "bbb"]), unit("a", "bbb"))
        google.queries(["a"])
    tasks = [[row["taskType"] for row in request["requests"]] for request in server.requests]
    assert tasks == [["RETRIEVAL_DOCUMENT"] * 2, ["RETRIEVAL_QUERY"]]


@pytest.mark.parametrize(
    "fault",
    [
        Response(500, {"error": {"message": "busy"}}),
        Response(200, "<html>Sign in</html>"),
        Response(200, {"data": []}),
        Response(200, {"data": [{"index": 0, "embedding": None}]}),
    ],
)
def test_a_failed_call_is_an_error_and_the_other_vectors_are_kept(fault, embeddings):
    texts = [*(f"{n:03}" for n in range(100)), "the last"]
    with OpenAIEmbedder(lambda prompt: fault if "last" in prompt else "ok") as server:
        with pytest.raises(MembenchError, match="did not embed 1 texts"):
            embeddings("openai:mine", server, retries=0).documents(texts)
        server.reply = "ok"
        embeddings("openai:mine", server).documents(texts)
    assert [len(request["input"]) for request in server.requests[2:]] == [1]


def test_a_bad_key_and_a_cap_stop_it(embeddings, tmp_path):
    with OpenAIEmbedder(Response(401, {"error": {"message": "no"}})) as server:
        with pytest.raises(RunStopped, match="refused the key"):
            embeddings("openai:mine", server).documents(["a"])
        with (
            ModelClient(Workspace(tmp_path), cap=Cap("run", 0)) as calls,
            pytest.raises(MembenchError, match="the cap"),
        ):
            embeddings("openai:mine", server, calls).documents(["a"])
    assert len(server.requests) == 1


def test_vectors_are_asked_for_again_after_a_new_version_or_a_deleted_cache(embeddings, tmp_path):
    with OpenAIEmbedder() as server:
        embeddings("openai:mine", server).documents(["a"])
        embeddings("openai:mine", server, version="2").documents(["a"])
        shutil.rmtree(tmp_path / "data" / "cache" / "vectors")
        assert np.allclose(embeddings("openai:mine", server).documents(["a"]), unit("a"))
    assert len(server.requests) == 3


def test_settings():
    assert Embedder.model_validate(f"local:{MINILM.model}") == MINILM
    served = Embedder.model_validate(
        {"model": "OpenAI:m", "base_url": "http://me:password@127.0.0.1:1/v1/", "retries": 9}
    )
    assert served.recipe() == {"model": "openai:m", "base_url": "http://127.0.0.1:1/v1"}
    with pytest.raises(ValidationError, match="`ollama:` serves no embeddings"):
        Embedder.model_validate("ollama:nomic-embed-text")
    with pytest.raises(ValidationError, match="write the model as `openai:m`"):
        Embedder(model="m", base_url="http://127.0.0.1:1/v1")


def test_a_local_model_knows_meaning_and_its_vectors_do_not_depend_on_the_batch(embeddings):
    texts = ["My puppy chewed a shoe.", "The tax return is due in April, they say.", "A cat slept on the mat."]
    vectors = embeddings(MINILM.model).documents(texts)
    assert (vectors @ embeddings(MINILM.model).queries(["dog"])[0]).argmax() == 0
    assert np.allclose(embeddings(MINILM.model, version="2").documents(texts[:1]), vectors[:1], atol=1e-6)


def test_a_folder_that_holds_no_model_is_a_clear_error(embeddings, tmp_path):
    (tmp_path / "empty").mkdir()
    with pytest.raises(MembenchError, match="Cannot load the embedder"):
        embeddings("empty").documents(["a"])
