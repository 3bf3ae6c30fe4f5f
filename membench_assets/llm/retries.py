"""The one retry policy. The SDKs' own are off, since each differs."""

import random

from membench_assets.errors import MembenchError, RunStopped
from membench_assets.llm.faults import Cause, Fault
from membench_assets.llm.settings import ModelSettings

FIRST_DELAY = 0.5
_LONGEST_DELAY = 30
_LONGEST_RETRY_AFTER = 300
_RATE_PATIENCE = 2  # a rate limit always ends, but may take a minute: it gets this many times the retries


def delay(fault: Fault, retried: int, retries: int) -> float | None:
    """Seconds to wait before the next attempt, or None to give up."""
    allowed = {Cause.TRANSIENT: retries, Cause.RATE: retries * _RATE_PATIENCE}.get(fault.cause, 0)
    if retried >= allowed or (fault.retry_after or 0) > _LONGEST_RETRY_AFTER:
        return None
    backoff = min(FIRST_DELAY * 2.0 ** min(retried, 16), _LONGEST_DELAY) * random.uniform(0.75, 1)
    return backoff if fault.retry_after is None else fault.retry_after


def fatal(model: ModelSettings, fault: Fault) -> MembenchError | None:
    """The error to stop with, if every later call would fail in the same way."""
    where = f"{model.model} at {model.endpoint}"
    if fault.cause is Cause.KEY:
        names = model.api_key_env or " or ".join(model.service.key_variables) or "the login of `claude`"
        return RunStopped(f"{where} refused the key. Check {names}. {fault}")
    if fault.cause is Cause.QUOTA:
        return RunStopped(f"{where} has no quota or credit left. The replies so far are kept. {fault}")
    if fault.cause is Cause.NO_MODEL:
        return MembenchError(f"{where} was not found. Check the model's name and `base_url`. {fault}")
    if fault.cause in (Cause.RATE, Cause.TRANSIENT) and (fault.retry_after or 0) > _LONGEST_RETRY_AFTER:
        return RunStopped(f"{where} asks for a wait of {fault.retry_after:,.0f} s. Run again then. {fault}")
    return None
