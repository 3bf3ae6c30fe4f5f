"""Adapters that send DSPy's reader and proposer calls through membench's client. Importing this imports DSPy."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import dspy
from dspy.adapters.base import prompt_to_openai_messages
from dspy.utils.exceptions import AdapterParseError

from membench_assets.llm import Message, ModelSettings, Request
from membench_assets.store.files import fingerprint
from membench_assets.tuning.optimize.layout import Demo, Layout
from membench_assets.tuning.optimize.scoring import Scoring, unbatched
from membench_assets.tuning.optimize.stopping import stopped
from membench_assets.types import Status

Fields = dict[str, Any]

_ATTEMPTS = 3  # at a proposal in the form that DSPy asks for
_DRAWS_PER_SEED = 1_000_000


def demos_of(examples: Iterable[Mapping[str, str]]) -> list[Demo]:
    return [Demo(one["context"], one["question"], one["answer"]) for one in examples if one["answer"]]


# SIMBA puts this class's source, name included, in its prompts: any edit misses the cached replies.
class Reading(dspy.Module):  # type: ignore[misc]
    """Answers a question from a context. Only an excerpt of that context is shown here."""

    def __init__(self, instruction: str, adapter_for: Callable[[int], Any]) -> None:
        super().__init__()
        self.reader = dspy.Predict(dspy.Signature("context, question -> answer", instruction))
        self.adapter_for = adapter_for

    def forward(self, number: int, context: str, question: str) -> Any:
        adapter = self.adapter_for(number)
        with dspy.context(adapter=adapter):
            answer = self.reader(context=context, question=question).answer
        return dspy.Prediction(answer=answer, **adapter.outcome)


class ReaderAdapter(dspy.Adapter):  # type: ignore[misc]
    """Answers one question. In place of DSPy's own format, the reader is sent what the prompt file would give."""

    def __init__(self, scoring: Scoring, layout: Layout, question_id: str) -> None:
        super().__init__()
        self.outcome: Fields = {}
        self._scoring = scoring
        self._layout = layout
        self._question_id = question_id

    def __call__(self, lm: Any, lm_kwargs: Fields, signature: Any, demos: list[Fields], inputs: Fields) -> list[Fields]:
        template = self._layout.template(signature.instructions, demos_of(demos))
        answer = self._scoring.score(template, self._question_id, lm.kwargs.get("rollout_id"))
        self.outcome = {"status": answer.status.value, "graded": answer.score, "reason": answer.reason}
        return [{"answer": answer.reply}]


class ProposerAdapter(dspy.XMLAdapter):  # type: ignore[misc]
    """Asks the prompt model, in DSPy's own format."""

    def __init__(self, scoring: Scoring, model: ModelSettings, seed: int) -> None:
        super().__init__()
        self._scoring = scoring
        self._model = unbatched(model)
        self._seed = seed
        self._draws: Counter[str] = Counter()

    def __call__(self, lm: Any, lm_kwargs: Fields, signature: Any, demos: list[Fields], inputs: Fields) -> list[Fields]:
        with self._scoring.stop_on_failure.call():
            written = prompt_to_openai_messages(self.format(signature, demos, inputs))
            messages = tuple(Message(one["role"], one["content"]) for one in written)
            readable = partial(self._readable, signature)
            requests = [
                Request(messages, trial=self._draw(messages), readable=readable) for _ in range(lm_kwargs.get("n") or 1)
            ]
            replies = list(self._scoring.calls.ask(self._model, requests))
            for index, request in enumerate(requests):
                for _ in range(_ATTEMPTS - 1):
                    if replies[index].status is Status.UNREADABLE:
                        replies[index] = self._scoring.calls.ask_one(self._model, request)
                if replies[index].status is not Status.OK:
                    raise stopped("The prompt model", replies[index].status, replies[index].error)
            return [self.parse(signature, reply.text) for reply in replies]

    def _draw(self, messages: tuple[Message, ...]) -> int:
        """A request's trial: a repeated prompt gets a new reply, and a repeated search gets the cached ones in turn."""
        key = fingerprint(messages)
        self._draws[key] += 1
        return self._seed * _DRAWS_PER_SEED + self._draws[key]

    def _readable(self, signature: Any, text: str) -> bool:
        try:
            self.parse(signature, text)
        except AdapterParseError:
            return False
        return True
