"""Small answers to grade, and a judge that is a script behind the real OpenAI SDK."""

import json
from contextlib import contextmanager

from membench_assets.config import Workspace
from membench_assets.grading.base import Attempt
from membench_assets.grading.judge import Judge, JudgeSettings
from membench_assets.llm import ModelClient
from membench_assets.types import Answer, Gold, Question, Status
from membench_assets_tests.servers import OpenAIServer


def attempt(reply, gold="Lisbon", *, id="q", type="single-hop", status=Status.OK, history="", **fields):
    answers = (gold,) if gold else ()
    answer = Answer(id, reply, None, status)
    return Attempt(Question(id, f"Where is {id}?"), Gold(id, type, answers, **fields), answer, lambda: history)


def label(verdict):
    return json.dumps({"reason": "Compared.", "label": verdict})


class Bench:
    def __init__(self, server, folder):
        self.server = server
        self.workspace = Workspace(folder)

    def judge(self, protocol, options=None, default=None, **settings):
        settings = JudgeSettings(model="openai:judge", base_url=self.server.url, **settings)
        return Judge(settings, self.workspace, protocol, default, options or {})

    def judgements(self, protocol, attempts, options=None, **settings):
        with ModelClient(self.workspace) as calls:
            return list(self.judge(protocol, options, **settings).grade(attempts, calls))

    def grades(self, protocol, attempts, options=None, **settings):
        return [judgement.grade for judgement in self.judgements(protocol, attempts, options, **settings)]

    @property
    def prompts(self):
        return self.server.prompts


@contextmanager
def judging(folder, reply):
    """`reply` takes the prompt."""
    with OpenAIServer(reply) as server:
        yield Bench(server, folder)
