"""A search's folder. `state.json` is replaced whole after each iteration, and the others are derived from it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from filelock import FileLock, Timeout
from msgspec import Struct, field

from membench_assets.clock import now
from membench_assets.config import Workspace
from membench_assets.progress import say
from membench_assets.store.files import fingerprint, read_stored, read_text, write_json, write_rows, write_text
from membench_assets.systems.worker.evolved_file import with_heading, without_heading
from membench_assets.tuning.evolve.stops import Busy, Reason

FORMAT = 1

_LOCK_SECONDS = 5


class Stored(Struct, kw_only=True):
    format: int = FORMAT


class SearchFlags(Stored):
    """`search.json`: the flags that the search was given, which override the config's `evolve`."""

    id: str
    benchmark: str
    flags: dict[str, Any]


class QuestionScore(Struct, frozen=True, omit_defaults=True):
    score: float | None
    tokens: int | None
    failure: str | None = None  # what went wrong, for the proposer; never set for an unseen question


class ScoredPipeline(Struct, frozen=True):
    source: str
    shown: list[QuestionScore]
    unseen: list[QuestionScore]


class Iteration(Struct, kw_only=True):
    """A row of `loop_log.jsonl`."""

    iteration: int
    mutation: str = ""
    accepted: bool = False
    reason: Reason | None = None
    error: str | None = None
    n: int = 0  # shown questions that it was tried on
    score: float | None = None
    delta: float | None = None
    p: float | None = None
    mean_input_tokens: float | None = None
    best_score: float | None = None
    confirmation_level: float | None = None  # set for every candidate that met the unseen questions
    confirmation_score: float | None = None
    confirmation_delta: float | None = None
    confirmation_p: float | None = None
    calls: int = 0
    reused: int = 0
    cost: float | None = 0.0
    elapsed_s: float = 0.0
    restarts: int = 0  # of the search so far
    sandboxed: bool = True
    format: int = FORMAT


class SearchState(Stored):
    fixed_inputs: dict[str, Any] = field(name="terms")  # what the scores depend on
    metric: str
    baseline: ScoredPipeline
    best: ScoredPipeline
    sandboxed: bool  # whether every candidate ran in the sandbox
    log: list[Iteration] = []
    tried: list[str] = []  # the hashes of the programs that were evaluated
    outages: int = 0  # in the evaluation of the present candidate
    prompt_version: int = 1  # of the proposer's prompt when the last step ended

    @property
    def failed_confirmations(self) -> int:
        """How many candidates have failed on the unseen questions since the last one was kept."""
        since = max((row.iteration for row in self.log if row.accepted), default=0)
        return sum(row.confirmation_level is not None for row in self.log[since:])


class Session(Stored):
    """`session.json`. If it says `running` when a process takes the search's lock, the last process was broken off."""

    running: bool = False
    restarts: int = 0


def mean_score(results: list[QuestionScore]) -> float | None:
    scores = [result.score for result in results if result.score is not None]
    return round(fmean(scores), 6) if scores else None


def mean_tokens(results: list[QuestionScore]) -> float | None:
    tokens = [result.tokens for result in results if result.tokens is not None]
    return round(fmean(tokens), 1) if tokens else None


def summary(scored: ScoredPipeline) -> dict[str, Any]:
    return {
        "score": mean_score(scored.shown),
        "n": len(scored.shown),
        "n_scored": sum(result.score is not None for result in scored.shown),
        "mean_input_tokens": mean_tokens(scored.shown),
        "confirmation_score": mean_score(scored.unseen),
        "confirmation_n": len(scored.unseen),
        "confirmation_n_scored": sum(result.score is not None for result in scored.unseen),
    }


@dataclass(frozen=True)
class SearchFolder:
    workspace: Workspace
    folder: Path

    @property
    def shown(self) -> str:
        return self.workspace.shown(self.folder)

    @property
    def log(self) -> Path:
        return self.folder / "loop_log.jsonl"

    @property
    def best(self) -> Path:
        return self.folder / "best_pipeline.py"

    @property
    def chart(self) -> Path:
        return self.folder / "progress.svg"

    def flags(self) -> SearchFlags | None:
        return read_stored(self.folder / "search.json", SearchFlags, FORMAT)

    def state(self) -> SearchState | None:
        return read_stored(self.folder / "state.json", SearchState, FORMAT)

    @contextmanager
    def session(self) -> Iterator[int]:
        """Hold the search's lock, and yield how often the search has been restarted."""
        try:
            held = FileLock(self.workspace.guard(fingerprint(["evolve", str(self.folder)])[:32])).acquire(_LOCK_SECONDS)
        except Timeout:
            raise Busy(f"Another process is running the search in {self.folder}.") from None
        with held:
            before = read_stored(path := self.folder / "session.json", Session, FORMAT) or Session()
            restarts = before.restarts + before.running
            write_json(path, Session(running=True, restarts=restarts))
            if before.running:
                done = len(state.log) if (state := self.state()) else 0
                self.report(f"Restart {restarts}: the search was broken off. Iterations done: {done}.")
            try:
                yield restarts
            except BaseException as error:
                self.report(f"Stopped: {str(error) or type(error).__name__}")
                raise
            write_json(path, Session(restarts=restarts))

    def put_flags(self, flags: SearchFlags) -> None:
        write_json(self.folder / "search.json", flags)

    def put_state(self, state: SearchState) -> None:
        write_json(self.folder / "state.json", state)
        self.publish(state)

    def publish(self, state: SearchState) -> None:
        """Write the files that are derived from the state."""
        write_rows(self.log, state.log)
        write_text(self.best, with_heading(state.best.source, self.shown, sandboxed=state.sandboxed))
        header = {"format": FORMAT, "metric": state.metric, "sandboxed": state.sandboxed}
        write_json(self.folder / "baseline_score.json", header | summary(state.baseline))

    def candidate(self, iteration: int) -> str | None:
        path = self._candidate_path(iteration)
        return without_heading(read_text(path)) if path.exists() else None

    def _candidate_path(self, iteration: int) -> Path:
        return self.folder / "candidates" / f"{iteration:04}.py"

    def put_candidate(self, iteration: int, source: str, *, sandboxed: bool) -> None:
        write_text(self._candidate_path(iteration), with_heading(source, self.shown, sandboxed=sandboxed))

    def report(self, message: str) -> None:
        """Print a line, and add it to `run.log`."""
        # A candidate's own words may be in it, and must not steer a terminal or pass for a line of the log.
        line = "".join(letter if letter.isprintable() else " " for letter in message)
        say(line)
        self.folder.mkdir(parents=True, exist_ok=True)
        with (self.folder / "run.log").open("a", encoding="utf-8") as file:
            file.write(f"{now()} {line}\n")
