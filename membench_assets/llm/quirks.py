"""Adapts calls to a model that rejects a temperature or thinks. Both are learnt from its replies, as lists go stale."""

import dataclasses

from membench_assets.errors import MembenchError
from membench_assets.llm.cleaning import thinks
from membench_assets.llm.faults import Cause, Fault
from membench_assets.llm.providers.base import Call, Completion
from membench_assets.llm.settings import ModelSettings
from membench_assets.progress import say
from membench_assets.types import Status

THINKING_ROOM = 8192  # added to a task's limit for a model that thinks within it


class Quirks:
    """`original` is a call as the settings make it, and `sent` the same call after `adapt`."""

    def __init__(self, model: ModelSettings) -> None:
        self._model = model
        self._takes_temperature = True
        self._thinks = False

    def adapt(self, original: Call) -> Call:
        if not self._takes_temperature:
            original = dataclasses.replace(original, temperature=None)
        if self._thinks and original.max_tokens:
            original = dataclasses.replace(original, max_tokens=original.max_tokens + THINKING_ROOM)
        return original

    def learn_from_fault(self, sent: Call, fault: Fault) -> bool:
        """Return True to send the call again without a temperature. Only the default temperature is ever dropped."""
        if fault.cause is not Cause.TEMPERATURE or sent.temperature is None:
            return False
        name = self._model.model
        if sent.temperature:
            raise MembenchError(f"{name} does not take this `temperature`. Set it to null. {fault}") from None
        if self._takes_temperature:
            say(f"  {name} takes no temperature, so its replies may vary. Its usage rows say `unsupported`.")
        self._takes_temperature = False
        return True

    def learn_from_reply(self, original: Call, sent: Call, completion: Completion) -> bool:
        """Return True to send the call again with room to think. A user's own `max_tokens` is never raised."""
        ran_out = (
            completion.status is Status.CUT_OFF
            and (completion.thought or thinks(completion.text))
            and sent.max_tokens is not None
            and sent.max_tokens == original.max_tokens
            and self._model.max_tokens is None
            and self._model.service.url is not None
        )
        self._thinks |= ran_out
        return ran_out
