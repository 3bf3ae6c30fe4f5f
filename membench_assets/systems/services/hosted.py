"""What the memory services have in common: a key, and work that finishes some time after it is accepted."""

import time
from collections.abc import Callable
from typing import Annotated, TypeVar
from urllib.parse import urlsplit

from pydantic import AfterValidator

from membench_assets.config import Workspace
from membench_assets.errors import MembenchError
from membench_assets.llm.credentials import read_key
from membench_assets.systems.base import System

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


class Hosted(System):
    """A system that can run on a server. What it spends there cannot be estimated or counted."""

    COSTLY_RECALL = True
    OPERATIONAL = System.OPERATIONAL | {"api_key_env", "timeout"}

    def metered(self) -> bool:
        return False

    def predictable(self, workspace: Workspace) -> bool:
        return self.metered()


def api_key(variable: str, kind: str) -> str:
    if not (key := read_key(variable)):
        raise MembenchError(f"`{kind}` needs a key. Set {variable} in the environment or in the project's .env.")
    return key


def wait_for(attempt: Callable[[], T | None], timeout: float, what: str) -> T:
    """Call `attempt`, with growing pauses, until it returns something other than None."""
    deadline = time.monotonic() + timeout
    pause = _FIRST_PAUSE
    while (result := attempt()) is None:
        left = deadline - time.monotonic()
        if left <= 0:
            raise TimeoutError(f"waited {timeout:g} s for {what}; raise the system's `timeout` to wait longer")
        time.sleep(min(pause, left))
        pause = min(pause * 2, _LONGEST_PAUSE)
    return result
