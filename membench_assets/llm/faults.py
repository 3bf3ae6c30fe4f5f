"""Classifies failed attempts, in the same way for every provider."""

import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from enum import Enum, auto

from membench_assets.llm.credentials import masked

_LONGEST_MESSAGE = 2000


class Cause(Enum):
    KEY = auto()
    QUOTA = auto()
    NO_MODEL = auto()
    RATE = auto()
    TRANSIENT = auto()  # a time-out, a lost connection, a server's own error
    OVERFLOW = auto()
    POLICY = auto()
    TEMPERATURE = auto()
    REJECTED = auto()


class Fault(Exception):
    def __init__(self, cause: Cause, message: str, retry_after: float | None = None) -> None:
        super().__init__(masked(message, strictly=True)[:_LONGEST_MESSAGE].encode(errors="replace").decode())
        self.cause = cause
        self.retry_after = retry_after


def _any_of(*phrases: str) -> re.Pattern[str]:
    return re.compile("|".join(phrases), re.IGNORECASE)


# Providers disagree on status codes: an empty quota is a 400, a 402 or a 429, and Google's bad key is a 400.
_QUOTA = _any_of("insufficient_quota", "credit balance", "usage limit", "spend_limit", "billing_hard_limit", "PerDay")
_KEY = _any_of("API_KEY_INVALID", "API key not valid", "API key expired")
_OVERFLOW = _any_of(
    "context_length_exceeded",
    "maximum context length",
    "prompt is too long",
    "input token count.{0,40}exceeds",
    "exceeds? (the )?(available |model's )?context",
    "longer than the (maximum model|model's context) length",
)
_POLICY = _any_of("content_filter", "content_policy", "content filtering policy", "usage policy", "moderation")
_TEMPERATURE = re.compile("temperature", re.IGNORECASE)
_RETRY_DELAY = re.compile(r"retryDelay\W+(\d+(?:\.\d+)?)s")


def http_fault(code: int, body: str, headers: Mapping[str, str] | None = None) -> Fault:
    return Fault(_cause(code, body), f"HTTP {code}: {body.strip()}", _retry_after(headers or {}, body))


def _cause(code: int, body: str) -> Cause:
    if code == 402 or (code in (400, 403, 429) and _QUOTA.search(body)):
        return Cause.QUOTA
    if code == 429:
        # OpenAI's answer to a prompt larger than the account's tokens a minute: no wait can mend it.
        return Cause.REJECTED if "Request too large" in body else Cause.RATE
    if code == 413 or _OVERFLOW.search(body):
        return Cause.OVERFLOW
    if code in (408, 409) or code >= 500:
        return Cause.TRANSIENT
    if _POLICY.search(body):
        return Cause.POLICY
    if code in (401, 403) or _KEY.search(body):
        return Cause.KEY
    if code == 404:
        return Cause.NO_MODEL
    return Cause.TEMPERATURE if _TEMPERATURE.search(body) else Cause.REJECTED


def _retry_after(headers: Mapping[str, str], body: str) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"\d+(\.\d+)?", headers.get(name, "")):
            return float(headers[name]) * unit
    if delay := _RETRY_DELAY.search(body):
        return float(delay[1])
    try:
        return max(0.0, parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time())
    except ValueError:
        return None
