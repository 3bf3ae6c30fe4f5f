"""Builds due artifacts in order, so that a slow endpoint holds up no other.

Each endpoint has a thread, and takes one step at a time. The calling thread, which is the one that gets signals, does
this machine's work and reports each step that has ended.
"""

import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Self

from membench_assets.engine.artifact import HERE, Artifact
from membench_assets.engine.steps import Connect, Launch, try_step
from membench_assets.llm import resume

INTERRUPTED = "The run was interrupted."

_HEAD_START = 5.0  # seconds after which no further step begins in it
_TO_FIRST_CALLS = 1.5  # seconds in which a step imports its SDK and fills its endpoint
# A call gives up the interpreter at each read and write. At the default of 5 ms, it waits so long for its next turn
# beside this machine's work that the endpoint runs half empty.
_SWITCH_INTERVAL = 0.0005


class Queue:
    """What becomes of each artifact is noted in the launch. Whatever is below a failure is skipped."""

    def __init__(self, artifacts: Sequence[Artifact], launch: Launch, connect: Connect) -> None:
        self._launch = launch
        self._connect = connect
        self._unfinished = dict.fromkeys(artifacts)
        served = [artifact for artifact in artifacts if artifact.endpoint != HERE]
        self._awaited = frozenset[Artifact]().union(*(artifact.ancestors for artifact in served))  # by an endpoint
        self._busy: dict[str, Artifact] = {}  # by endpoint
        self._ended: deque[Artifact] = deque()  # and not yet reported
        self._threads = ThreadPoolExecutor(len({artifact.endpoint for artifact in served}) or 1)
        self._changed = threading.Condition()
        self._interrupted = False

    def __enter__(self) -> Self:
        resume()
        self._launch.selected = list(self._unfinished)
        self._switch_interval = sys.getswitchinterval()
        sys.setswitchinterval(_SWITCH_INTERVAL)
        return self

    def __exit__(self, *error: object) -> None:
        if self._unfinished:
            self.interrupt()
        self._threads.shutdown()
        self._launch.close()
        sys.setswitchinterval(self._switch_interval)
        resume()

    def head_start(self, *, to_the_end: bool = False) -> None:
        """Get an endpoint working, if only brief steps stand before that. Whatever ends is reported by `run`.

        With `to_the_end`, any step of this machine's may stand before that.
        """
        deadline = time.monotonic() + _HEAD_START
        while to_the_end or time.monotonic() < deadline:
            with self._changed:
                self._advance()
                if self._busy:
                    self._changed.wait_for(lambda: not self._busy, _TO_FIRST_CALLS)
                    return
                here = self._next_here()
                if not (here and (to_the_end or (here.brief and here in self._awaited))):
                    return
                self._busy[HERE] = here
            self._build(here)

    def run(self, report: Callable[[Artifact], None]) -> None:
        """Build all that is left. An interruption is raised once the steps that it cut short are reported."""
        try:
            self._drain(report)
        except BaseException:
            self.interrupt()
            self._drain(report)
            raise

    def interrupt(self) -> None:
        """Start nothing more, not even a table, and end the calls under way."""
        with self._changed:
            self._interrupted = True
            self._busy.pop(HERE, None)
        self._launch.stop(INTERRUPTED)

    def _drain(self, report: Callable[[Artifact], None]) -> None:
        while True:
            with self._changed:
                self._advance()
                if not (self._unfinished or self._ended):
                    return
                self._changed.wait_for(lambda: self._ended or self._next_here())
                ended = self._ended.popleft() if self._ended else None
                if here := None if ended else self._next_here():
                    self._busy[HERE] = here
            if ended:
                report(ended)
            elif here:
                self._build(here)

    def _build(self, artifact: Artifact) -> None:
        try:
            try_step(artifact, self._launch, self._connect)
        finally:
            with self._changed:
                if artifact not in self._launch.outcomes:
                    self._launch.errors.setdefault(artifact, INTERRUPTED)
                    for below in [one for one in self._unfinished if artifact in one.ancestors]:
                        del self._unfinished[below]
                del self._unfinished[artifact]
                self._busy.pop(artifact.endpoint, None)
                self._ended.append(artifact)
                self._advance()
                self._changed.notify()

    def _advance(self) -> None:
        """Drop what will not run, and give each idle endpoint its next step."""
        for artifact in list(self._unfinished):
            if self._busy.get(artifact.endpoint) is artifact:
                continue
            if self._interrupted or (self._launch.stopped and not artifact.ACCEPTS_OUTDATED_PARENTS):
                del self._unfinished[artifact]
            elif artifact.endpoint not in (HERE, *self._busy) and self._ready(artifact):
                self._busy[artifact.endpoint] = artifact
                self._threads.submit(self._build, artifact)

    def _next_here(self) -> Artifact | None:
        """What an endpoint waits for goes first, unless it is slow because it asks a model itself."""
        ready = (artifact for artifact in self._unfinished if artifact.endpoint == HERE and self._ready(artifact))
        return min(ready, key=lambda artifact: (artifact.asks_again, artifact not in self._awaited), default=None)

    def _ready(self, artifact: Artifact) -> bool:
        return not any(parent in self._unfinished for parent in artifact.parents)
