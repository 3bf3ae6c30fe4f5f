"""Runs that are killed at seeded points and run again must end in a clean run's bytes, and lose no stored reply.

A run of the sample benchmark gets SIGKILL, up to 0.5 s after a seeded step or at a seeded call. Once it has been run
again, its recalls, answers and grades are compared with a clean run's. That makes 95 calls, 4 at a time, so a kill may
cost the 4 in flight and no more. Nothing is timed.
"""

import random
import signal
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from bench.measuring import Figure, check, run
from membench_assets_tests.faults import AT_ONCE, configure, kill_at_random, outputs, reply
from membench_assets_tests.projects import Project
from membench_assets_tests.servers import OpenAIServer

ROUNDS = 50
ROUNDS_AT_A_CALL = 10
LAST_CALL = 90
TOGETHER = 3  # a run after a kill spends seconds waiting for the dead one's leases

Kill = Callable[[Project, OpenAIServer, int], bool]


class Round(NamedTuple):
    killed: bool
    calls_before: int
    calls: int
    outputs: dict[str, bytes]


def measure(quick: bool) -> Iterator[Figure]:
    yield from _figures("Killed after a step", _after_a_step, 2 if quick else ROUNDS)
    yield from _figures("Killed at a call", _at_a_call, 2 if quick else ROUNDS_AT_A_CALL)


def _after_a_step(project: Project, server: OpenAIServer, seed: int) -> bool:
    return kill_at_random(project, seed)


def _at_a_call(project: Project, server: OpenAIServer, seed: int) -> bool:
    """Calls are a small part of so short a run, and few kills that are timed by steps land among them."""
    number = random.Random(seed).randint(1, LAST_CALL)
    with project.start("run") as process:
        while len(server.requests) < number and process.poll() is None:
            time.sleep(0.002)
        process.kill()
    return process.returncode == -signal.SIGKILL


def _figures(name: str, kill: Kill, count: int) -> Iterator[Figure]:
    with ThreadPoolExecutor(TOGETHER) as pool:
        clean, *rounds = pool.map(partial(_round, kill), [None, *range(count)])
    killed = sum(one.killed for one in rounds)
    check(killed, "Every run ended before it could be killed.")
    midway = sum(0 < one.calls_before < clean.calls for one in rounds)
    detail = f"{count} rounds; {killed} were killed, {midway} of them between the first call and the last"
    differing = sum(one.outputs != clean.outputs for one in rounds)
    yield Figure(f"{name}: rounds with other bytes", differing, detail, at_most=0)
    repeated = [one.calls - clean.calls for one in rounds]
    detail = f"{sum(repeated)} in all; a clean run makes {clean.calls}, {AT_ONCE} at once"
    yield Figure(f"{name}: most calls repeated", max(repeated), detail, at_most=AT_ONCE)


def _round(kill: Kill, seed: int | None) -> Round:
    with TemporaryDirectory(prefix="membench-bench-") as folder, OpenAIServer(reply, latency=0.02) as server:
        project = configure(Project(Path(folder)), server)
        project.save()
        killed = seed is not None and kill(project, server, seed)
        calls_before = len(server.requests)
        run(project.root)
        return Round(killed, calls_before, len(server.requests), outputs(project))
