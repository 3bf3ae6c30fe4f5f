"""A small history, a loopback model, and a way to run a system as the stages do."""

import json
import re
import textwrap
import zlib
from contextlib import closing
from datetime import datetime

from membench_assets.stages.playback import Playback
from membench_assets.stages.recall import recall_case
from membench_assets.stages.timeline import timelines
from membench_assets.store.files import fingerprint
from membench_assets.store.memories import MemoryStore
from membench_assets.systems import create_system
from membench_assets.types import CaseEntry, Item, Question
from membench_assets_tests.servers import OpenAIServer, Response

MAY, JUNE = datetime(2023, 5, 8, 13, 56), datetime(2023, 6, 9, 0, 9)
HISTORY = (
    Item(0, "I adopted a greyhound called Biscuit.", speaker="Ines", date=MAY),
    Item(1, "I bought a kayak.", speaker="Tobias", date=MAY),
    Item(2, "I moved to Porto.", session=1, speaker="Ines", date=JUNE),
)
OTHER_HISTORY = (Item(0, "I play the oboe.", speaker="Noor", date=JUNE),)


class ModelServer(OpenAIServer):
    """Also embeds: a text's vector counts its words, so that tests can tell which texts are near."""

    embedding_error = None

    @property
    def model(self):
        return {"model": "openai:writer", "base_url": self.url}

    @property
    def embedder(self):
        return {"model": "openai:words", "base_url": self.url}

    @property
    def ingest(self):
        return {"model": self.model, "embedder": self.embedder}

    def route(self, method, path, headers, content):
        if path != "/v1/embeddings":
            return super().route(method, path, headers, content)
        texts = json.loads(content)["input"]
        if self.embedding_error and any(self.embedding_error in text for text in texts):
            return Response(400, {"error": {"message": "cannot embed that"}})
        data = [{"object": "embedding", "index": i, "embedding": _vector(text)} for i, text in enumerate(texts)]
        usage = {"prompt_tokens": len(texts), "total_tokens": len(texts)}
        return Response(200, {"object": "list", "model": "words", "data": data, "usage": usage})


def _vector(text):
    vector = [0.01] + [0.0] * 255
    for word in re.findall(r"\w+", text.lower()):
        vector[zlib.crc32(word.encode()) % 256] += 1
    return vector


def ingest(system, services, memory, history):
    workspace = services.workspace
    store = MemoryStore(workspace.cache, system.ingest_recipe(workspace)) if system.saves(workspace) else None
    case = CaseEntry("case", fingerprint(history), len(history), 0, (Question("q", "?"),))
    list(playback := Playback(memory, *timelines([case], incremental=False), history, services.calls, store))
    return playback


def ask(system, services, memory, history, *questions):
    questions = [Question(text, text, JUNE) for text in questions]
    return list(recall_case(system, memory, history, questions, services.calls))


def results(system, services, *questions, history=HISTORY):
    """Start the system, give it the history (or load its saved memory), and ask."""
    with closing(system.open(services)) as memory:
        failure = ingest(system, services, memory, history).failure
        assert failure is None, failure.raw
        return ask(system, services, memory, history, *questions)


def recall(system, services, question, history=HISTORY):
    [result] = results(system, services, question, history=history)
    assert result.failure is None, result.failure.raw or result.failure.error
    return result.recall


def texts(recalled):
    return [passage.text for passage in recalled.passages]


def ingest_failure(system, services, history=HISTORY):
    with closing(system.open(services)) as memory:
        return ingest(system, services, memory, history).failure


def own_system(services, source, name="Mine", **settings):
    """A user's class, saved as `mine.py` in the project."""
    (services.workspace.root / "mine.py").write_text(textwrap.dedent(source), encoding="utf-8")
    return create_system("mine", {"kind": f"mine:{name}", **settings})


def returning(expression, more=""):
    """The source of the smallest class whose query returns this."""
    return (
        "class Mine:\n"
        "    def reset(self): self.items = []\n"
        "    def ingest(self, items): self.items += items\n"
        f"    def query(self, question, budget): return {expression}\n"
    ) + textwrap.indent(textwrap.dedent(more), "    ")
