"""Servers, and memories that a model writes, along a timeline."""

import json

import pytest
from msgspec.structs import replace

from membench_assets.stages.chain import run_stages
from membench_assets.stages.load import index_cases
from membench_assets.stages.question_set import QuestionSet
from membench_assets.systems import create_system
from membench_assets.types import Case, Forget, Gold, Item, Question, Status
from membench_assets_tests.systems.hosted_servers import KEY, Mem0Platform, ZepCloud
from membench_assets_tests.systems.kit import HISTORY
from membench_assets_tests.systems.memory_servers import AddSearchServer, HttpServer, McpServer
from membench_assets_tests.systems.model_memories import test_entity, test_triples
from membench_assets_tests.systems.services import test_graphiti, test_mem0

ASKED = [Question(str(after), "Ines lives in what city?", after=after) for after in (2, 1)]
WRITERS = {
    "entity": test_entity.write_facts,
    "triples": test_triples.write,
    "mem0": test_mem0.extract,
    "graphiti": test_graphiti.extract,
}


def run(system, services, history=HISTORY, questions=ASKED, forgets=()):
    gold = tuple(Gold(one.id, "any") for one in questions)
    [(entry, case)] = index_cases([Case("case", history, tuple(questions), gold, forgets=forgets)], "x")
    return run_stages(system, None, {}, QuestionSet([entry], case.gold, lambda _: history), services, label="test")


def shown(result):
    """The items behind each recall."""
    return [
        sorted({item for one in row.passages for item in (one.sources if one.item is None else [one.item])})
        if row.status is Status.OK
        else row.status
        for row in result.recalls.rows
    ]


@pytest.mark.parametrize("kind", WRITERS)
def test_pieces_that_end_with_a_session_give_the_same_recalls_and_prompts(kind, services, model_server):
    model_server.reply = WRITERS[kind]
    pieces = run(create_system(kind, {"ingest": model_server.ingest, "incremental": True}), services)
    assert shown(pieces) == [[0, 1, 2], [0, 1]]

    made = len(model_server.requests)
    assert run(create_system(kind, {"ingest": model_server.ingest}), services).recalls.rows == pieces.recalls.rows
    assert len(model_server.requests) - made == (kind == "triples")  # which looks for aliases in the longer opening


@pytest.mark.parametrize("kind", ["mem0", "zep"])
def test_a_service_is_sent_each_block_once(kind, services, monkeypatch):
    monkeypatch.setenv("SERVICE_KEY", KEY)
    with {"mem0": Mem0Platform, "zep": ZepCloud}[kind]() as server:
        settings = {"base_url": server.url, "api_key_env": "SERVICE_KEY", "incremental": True}
        system = create_system(kind, settings | ({"platform": True} if kind == "mem0" else {}))
        assert shown(run(system, services)) == [[0, 1, 2], [0, 1]]
        assert len(server.writes) == 2


@pytest.mark.parametrize("kind", [HttpServer, AddSearchServer, McpServer])
def test_a_server_gets_each_item_once_and_is_not_asked_what_it_does_not_support(kind, services):
    sent, forgets = [], (Forget(2, (0,)),)
    questions = [Question("late", "?"), Question("own", "?", after=1, user="ana")]
    questions += [Question(str(after), "?", after=after) for after in (1, 0, 2)]
    with kind() as server:
        add = server.store.add
        server.store.add = lambda *entry: sent.append(entry) or add(*entry)
        result = run(server.system(incremental=True), services, HISTORY, questions, forgets)
    assert shown(result) == [Status.UNSUPPORTED, Status.UNSUPPORTED, [0, 1], [0], [0, 1, 2]]
    assert len(sent) == 3 and len({space for space, *_ in sent}) == 1


SHARED = tuple(
    Item(number, text, user=user)
    for number, (user, text) in enumerate(
        [("ana", "Thanks!"), ("ben", "Thanks!"), ("ben", "I row."), (None, "We shut at six."), ("ben", "I swim.")]
    )
)
OF_USERS = [
    Question("ana", "?", after=2, user="ana"),
    Question("ben", "?", after=2, user="ben"),
    Question("forgotten", "?", after=3, forgets=1, user="ben"),
    Question("end", "?", user="ben"),
]
FORGETS = (Forget(3, (2,)),)


class Tenants(HttpServer):
    def on_ingest(self, body):
        self.store.spaces[body["memory"]] += body["items"]

    def on_delete(self, body):
        space = self.store.spaces[body["memory"]]
        space[:] = [item for item in space if item["id"] not in body["ids"]]

    def on_query(self, body):
        if body["question"] == "crash":
            self.store.spaces.clear()
            raise ConnectionError
        items = self.store.spaces[body["memory"]]
        return {"passages": [item["id"] for item in items if item.get("user") in (None, body["user"])]}


@pytest.mark.parametrize("incremental", [True, False])
def test_an_http_server_forgets_keeps_users_apart_and_is_refilled(services, incremental):
    questions = [*OF_USERS[:2], replace(OF_USERS[2], id="crash", text="crash"), *OF_USERS[2:]]
    with Tenants() as server:
        system = server.system(incremental=incremental, supports=["forgetting", "users"])
        result = run(system, services, SHARED, questions, FORGETS)
    assert shown(result) == [[0], [1, 2], Status.FAILED, [1, 3], [1, 3, 4]]


def test_an_mcp_server_deletes_by_its_own_ids_and_an_equal_text_is_no_leak(services):
    notes = {}
    with McpServer() as server:

        @server.tools.tool()
        def keep(space: str, text: str, owner: str = "") -> dict[str, int]:
            notes[number := 100 + len(notes)] = space, owner, text
            return {"number": number}

        @server.tools.tool()
        def find(space: str, query: str, owner: str = "") -> str:
            own = [text for at, whose, text in notes.values() if at == space and whose in ("", owner)]
            return json.dumps(own)

        @server.tools.tool()
        def drop(number: int) -> None:
            notes[number] = None, None, None

        named = {"space": "{namespace}", "owner": "{user}"}
        system = server.system(
            incremental=True,
            ingest={"tool": "keep", "arguments": named | {"text": "{text}"}, "id": "number"},
            recall={"tool": "find", "arguments": named | {"query": "{question}"}},
            delete={"tool": "drop", "arguments": {"number": "{stored_id}"}},
        )
        assert shown(run(system, services, SHARED, OF_USERS, FORGETS)) == [[0], [1, 2], [1, 3], [1, 3, 4]]
