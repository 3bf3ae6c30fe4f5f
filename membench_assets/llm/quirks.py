"""What a model's first replies show about it. It is learnt, since a list of models would be out of date in a month."""

import dataclasses

from msgspec.structs import replace

from membench_assets.errors import MembenchError
from membench_assets.llm.cleaning import thinks
from membench_assets.llm.faults import Cause, Fault
from membench_assets.llm.providers.base import Call, Completion
from membench_assets.llm.settings import ModelSettings
from membench_assets.progress import say
from membench_assets.types import Status

THINKING_ROOM = 8192  # added to a task's limit for a model that thinks within it


class Quirks:
    """`asked` is a call as the settings make it, and `sent` the same call after `adapt`."""

    def __init__(self, model: ModelSettings) -> None:
        self._model = model
        self._takes_temperature = True
        self._thinks = False

    def adapt(self, asked: Call) -> Call:
        if not self._takes_temperature:
            asked = dataclasses.replace(asked, temperature=None)
        if self._thinks and asked.max_tokens:
            asked = dataclasses.replace(asked, max_tokens=asked.max_tokens + THINKING_ROOM)
        return asked

    def mends_fault(self, sent: Call, fault: Fault) -> bool:
        """Whether the call is worth sending again, adapted anew. Only the default temperature is ever dropped."""
        if fault.cause is not Cause.TEMPERATURE or sent.temperature is None:
            return False
        name = self._model.model
        if sent.temperature:
            raise MembenchError(f"{name} does not take this `temperature`. Set it to null. {fault}") from None
        if self._takes_temperature:
            say(f"  {name} takes no temperature, so its replies may vary. Its usage rows say `unsupported`.")
        self._takes_temperature = False
        return True

    def mends_reply(self, asked: Call, sent: Call, completion: Completion) -> bool:
        """The same for a reply. A task's limit is meant for the answer; a user's own `max_tokens` stands."""
        starved = (
            completion.status is Status.CUT_OFF
            and (completion.thought or thinks(completion.text))
            and sent.max_tokens is not None
            and sent.max_tokens == asked.max_tokens
            and self._model.max_tokens is None
            and self._model.service.url is not None
        )
        self._thinks |= starved
        return starved


def with_temperature(asked: Call, sent: Call, completion: Completion) -> Completion:
    if completion.temperature is not None:
        return completion
    return replace(completion, temperature=sent.temperature if sent.temperature == asked.temperature else "unsupported")
