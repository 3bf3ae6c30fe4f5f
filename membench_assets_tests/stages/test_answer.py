from datetime import datetime

import pytest

from membench_assets.config import Workspace
from membench_assets.llm import ModelClient, ModelSettings
from membench_assets.stages.answer import Answering, answer_questions
from membench_assets.stages.prompts import render_prompt
from membench_assets.stages.question_set import QuestionSet
from membench_assets.types import CaseEntry, Item, Passage, Question, Recall, Status
from membench_assets_tests.servers import OpenAIServer

TEMPLATE = "Read this.\n\n{context}\n\nToday is {date}.\n{question}"
HISTORY = [Item(n, f"turn number {n} " + "word " * 20, speaker="Ada") for n in range(60)]
NEWEST_FIRST = tuple(Passage(item.id) for item in reversed(HISTORY))


@pytest.fixture
def server():
    with OpenAIServer("an answer") as running:
        yield running


@pytest.fixture
def answer(tmp_path, server):
    def run(questions, passages=NEWEST_FIRST, status=Status.OK, model=(), **options):
        whole = QuestionSet([CaseEntry("case", "", len(HISTORY), 0, tuple(questions))], [], lambda case: HISTORY)
        recalls = [Recall(question.id, status, passages=passages) for question in questions]
        settings = ModelSettings(model="openai:m", base_url=server.url, concurrency=1, **dict(model))
        with ModelClient(Workspace(tmp_path)) as calls:
            return answer_questions(Answering(settings, TEMPLATE, 20, **options), whole, recalls, calls, "").rows

    return run


def test_the_lowest_ranked_passages_make_way_and_the_question_stays(answer, server):
    [row] = answer([Question("q", "Who spoke?")], model={"max_context": 500})
    [prompt] = server.prompts
    assert (row.status, row.prompt_chars) == (Status.OK, len(prompt))
    assert 440 < row.prompt_tokens <= 480
    assert prompt.count("turn number") == len(HISTORY) - row.dropped
    assert "turn number 59 " in prompt
    assert prompt.endswith("Who spoke?")


def test_where_overflow_is_reported_nothing_is_cut_or_sent(answer, server):
    [row] = answer([Question("q", "Who?")], model={"max_context": 500}, drop=False)
    assert (row.status, row.hypothesis, server.requests) == (Status.OVER_WINDOW, None, [])


def test_a_proxy_gets_the_whole_context(answer, server):
    answer([Question("q", "Who?")], model={"proxy": True})
    assert server.prompts[0].count("turn number") == len(HISTORY)


def test_the_prompts_of_a_whole_history_share_their_context(answer, server):
    rows = answer([Question("a", "Who?"), Question("b", "Why " * 40)], model={"max_context": 800}, shared=True)
    assert rows[0].dropped == rows[1].dropped > 0
    first, second = (prompt.rpartition("\n\n")[0] for prompt in server.prompts)
    assert first == second
    assert "turn number 59 " in first


def test_a_failed_recall_is_not_asked_and_keeps_its_status(answer, server):
    [row] = answer([Question("q", "Who?")], (), Status.FAILED)
    assert (row.status, server.requests) == (Status.FAILED, [])


def test_an_empty_recall_shows_the_reader_nothing_of_the_history(answer, server):
    answer([Question("q", "Who?")], ())
    assert server.prompts == ["Read this.\n\nWho?"]


def test_a_follow_up_comes_after_the_first_reply(answer, server):
    rows = answer([Question("a", "Who?", follow_ups=("Sure?",)), Question("b", "Why?")], ())
    assert [row.follow_ups for row in rows] == [("an answer",), ()]
    assert [message["content"] for message in server.requests[-1]["messages"]][1:] == ["an answer", "Sure?"]


def test_slots_in_the_data_stay_text():
    question = Question("q", "What is {context}?", datetime(2023, 5, 30))
    assert render_prompt(TEMPLATE, "{question}", question).split("\n\n")[1:] == [
        "{question}",
        "Today is 30 May 2023.\nWhat is {context}?",
    ]
