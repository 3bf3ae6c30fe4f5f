"""Builds due artifacts in order, so that a slow endpoint holds up no other.

Each endpoint has a thread, and takes one step at a time. The calling thread, which is the one that gets signals, does
this machine's work and reports each step that has ended.
"""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from membench_assets.engine.artifact import HERE, Artifact
from membench_assets.engine.steps import Connect, Launch, try_step

INTERRUPTED = "The run was interrupted."


class Queue:
    """What becomes of each artifact is noted in the launch. Whatever is below a failure is skipped."""

    def __init__(self, artifacts: Sequence[Artifact], launch: Launch, connect: Connect) -> None:
        launch.selected = artifacts
        self._launch = launch
        self._connect = connect
        self._unfinished = dict.fromkeys(artifacts)
        self._busy: dict[str, Artifact] = {}  # by endpoint
        self._ended: deque[Artifact] = deque()  # and not yet reported
        self._threads = ThreadPoolExecutor(len({artifact.endpoint for artifact in artifacts}) or 1)
        self._changed = threading.Condition()
        self._interrupted = False

    def run(self, report: Callable[[Artifact], None]) -> None:
        """Build all that is left. An interruption is raised once the steps that it cut short are reported."""
        try:
            self._drain(report)
        except BaseException:
            self.interrupt()
            self._drain(report)
            raise
        finally:
            self._threads.shutdown(wait=False)
            self._launch.close()

    def interrupt(self) -> None:
        """Start nothing more, not even a table, and end the calls under way."""
        self._interrupted = True
        self._busy.pop(HERE, None)
        self._launch.stop(INTERRUPTED)

    def _drain(self, report: Callable[[Artifact], None]) -> None:
        while True:
            with self._changed:
                self._advance()
                while not (here := self._next_here()) and self._unfinished and not self._ended:
                    self._changed.wait()
                ended = self._ended.popleft() if self._ended else None
                if here and not ended:
                    self._busy[HERE] = here
            if ended:
                report(ended)
            elif here:
                self._build(here)
            else:
                return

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
        """A step that asks a model is slow, so it goes after the others: what waits for them then starts sooner."""
        ready = [artifact for artifact in self._unfinished if artifact.endpoint == HERE and self._ready(artifact)]
        return min(ready, key=lambda artifact: artifact.asks_again, default=None)

    def _ready(self, artifact: Artifact) -> bool:
        return not any(parent in self._unfinished for parent in artifact.parents)
