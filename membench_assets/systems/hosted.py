"""What the memory services have in common: a key, and work that finishes some time after it is accepted."""

import time
from collections.abc import Callable
from typing import Annotated, TypeVar
from urllib.parse import urlsplit

from pydantic import AfterValidator

from membench_assets.errors import MembenchError
from membench_assets.llm.credentials import read_key

T = TypeVar("T")

_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 10.0


def _address(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError(f"expected an address such as http://127.0.0.1:8765, not {url!r}")
    if parts.username or parts.password:
        raise ValueError("an address is stored with the results, so it cannot hold a password; use `api_key_env`")
    return url.rstrip("/")


Address = Annotated[str, AfterValidator(_address)]


def api_key(variable: str, kind: str) -> str:
    if not (key := read_key(variable)):
        raise MembenchError(f"`{kind}` needs a key. Set {variable} in the environment or in the project's .env.")
    return key


def wait_for(attempt: Callable[[], T | None], timeout: float, what: str) -> T:
    """Try again, less and less often, until there is a result."""
    deadline = time.monotonic() + timeout
    pause = _FIRST_PAUSE
    while (result := attempt()) is None:
        left = deadline - time.monotonic()
        if left <= 0:
            raise TimeoutError(f"waited {timeout:g} s for {what}; raise the system's `timeout` to wait longer")
        time.sleep(min(pause, left))
        pause = min(pause * 2, _LONGEST_PAUSE)
    return result
