"""Runs async work in other threads, since a notebook's thread already has an event loop and cannot start another."""

import asyncio
import inspect
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

from membench_assets.llm import interrupt, resume

T = TypeVar("T")


@cache
def _loop() -> asyncio.AbstractEventLoop:
    """The process's one loop: an async client is tied to its loop, and outlives an evaluation."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="membench's async systems", daemon=True).start()
    return loop


def awaited(result: Any) -> Any:
    """The result of a user's method, awaited if the method is `async`."""
    if not inspect.isawaitable(result):
        return result

    async def wait() -> Any:
        return await result

    future = asyncio.run_coroutine_threadsafe(wait(), _loop())
    try:
        return future.result()
    finally:
        future.cancel()


def in_a_thread(work: Callable[[], T]) -> T:
    """Run `work` in a new thread, where a system can start an event loop of its own."""
    try:
        with ThreadPoolExecutor(1) as thread:
            try:
                return thread.submit(work).result()
            except KeyboardInterrupt:
                interrupt()
                raise
    finally:
        resume()


def outside_the_loop(work: Callable[[], T]) -> T:
    """Run `work` on this thread, unless that has an event loop running."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return work()
    return in_a_thread(work)
