"""Runs that are killed at seeded points and run again must end in a clean run's bytes, and lose no stored reply."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from bench.measuring import Figure, check, run
from membench_assets_tests.faults import AT_ONCE, configure, kill_at_random, outputs, reply
from membench_assets_tests.projects import Project
from membench_assets_tests.servers import OpenAIServer

ROUNDS = 50
TOGETHER = 3  # a run after a kill spends seconds waiting for the dead one's leases


class Round(NamedTuple):
    killed: bool
    calls_before: int
    calls: int
    outputs: dict[str, bytes]


def measure(quick: bool) -> Iterator[Figure]:
    with ThreadPoolExecutor(TOGETHER) as pool:
        clean, *rounds = pool.map(_round, [None, *range(2 if quick else ROUNDS)])
    killed = sum(one.killed for one in rounds)
    check(killed, "Every run ended before it could be killed.")
    midway = sum(0 < one.calls_before < clean.calls for one in rounds)
    detail = f"{len(rounds)} rounds; {killed} were killed, {midway} of them between the first call and the last"
    yield Figure("Rounds with other bytes", sum(one.outputs != clean.outputs for one in rounds), detail, at_most=0)
    repeated = [one.calls - clean.calls for one in rounds]
    detail = f"{sum(repeated)} in all; a clean run makes {clean.calls}, {AT_ONCE} at once"
    yield Figure("Most calls repeated in a round", max(repeated), detail, at_most=AT_ONCE)


def _round(seed: int | None) -> Round:
    with TemporaryDirectory(prefix="membench-bench-") as folder, OpenAIServer(reply, latency=0.02) as server:
        project = configure(Project(Path(folder)), server)
        project.save()
        killed = seed is not None and kill_at_random(project, seed)
        calls_before = len(server.requests)
        run(project.root)
        return Round(killed, calls_before, len(server.requests), outputs(project))
