"""Runs one artifact's step. Any step is safe to launch: it decides here whether there is work to do."""

import time
import traceback
import uuid
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock

from membench_assets.clock import now
from membench_assets.config import Workspace
from membench_assets.engine.artifact import HERE, Artifact, BuildContext, BuildResult
from membench_assets.engine.state import States
from membench_assets.errors import MembenchError, RunStopped
from membench_assets.llm import Cap, ModelClient, interrupt
from membench_assets.progress import detailed_by, say
from membench_assets.store.faults import full_disk
from membench_assets.store.files import fingerprint, write_json
from membench_assets.store.git import commit_of
from membench_assets.store.manifest import Manifest, Stamp, manifest_path
from membench_assets.store.overwrites import begin_overwrite, end_overwrite, unfinished_overwrite
from membench_assets.store.provenance import Provenance
from membench_assets.types import Status, Usage

Connect = Callable[[Path], AbstractContextManager[Any]]  # opens a DuckDB file


@dataclass(frozen=True)
class StepOutcome:
    manifest: Manifest | None  # None for a part of a round that is lost
    why: str | None = None  # it was built; None if there was nothing to do
    usage: Usage = field(default_factory=lambda: Usage(""))
    seconds: float = field(default=0.0, compare=False)

    def summary(self, artifact: Artifact) -> str:
        if not self.manifest:
            return f"{artifact}: not run, as its round is closed or ran elsewhere"
        if not self.why:
            return f"{artifact}: up to date"
        parts = [f"{self.manifest.rows:,} rows"]
        if self.usage.calls or self.usage.reused:
            parts.append(f"{self.usage.calls:,} calls made, {self.usage.reused:,} reused")
        parts += [f"{count:,} {status}" for status, count in self.manifest.gaps.items()]
        return f"{artifact}: {', '.join(parts)}"


@dataclass
class Launch:
    """What the steps of one `membench run`, or of one Dagster run, share."""

    overwrite: bool = False
    max_calls: int | None = None
    max_cost: float | None = None
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    reveal: bool = False  # whether errors on held-out questions may be shown, which counts as a look
    stopped: str | None = None  # why no further step may start
    outcomes: dict[Artifact, StepOutcome] = field(default_factory=dict)
    errors: dict[Artifact, str] = field(default_factory=dict)
    spent: dict[Artifact, Usage] = field(default_factory=dict)  # by steps in this process, also those that failed
    commit: Callable[[Workspace], tuple[str | None, bool | None]] = field(default_factory=lambda: cache(commit_of))
    allowance: str | None = None  # names what the caps are counted against, if that is not `id`
    selected: Collection[Artifact] = ()  # what this process is to build
    ahead: dict[Artifact, ModelClient] = field(default_factory=dict)  # with calls for steps that have not begun

    @property
    def cap(self) -> Cap:
        return Cap(self.allowance or self.id, self.max_calls, self.max_cost)

    def usage(self) -> list[Usage]:
        """Of each step. The calls of one that ended in an error were paid for too."""
        return list((self.spent | {artifact: outcome.usage for artifact, outcome in self.outcomes.items()}).values())

    def stop(self, why: str) -> None:
        """Start no further step, and end the model calls of those that are running. The first reason stands."""
        self.stopped = self.stopped or why
        interrupt()

    def calls(self, workspace: Workspace, output: Path, repeat: int = 1) -> ModelClient:
        """The client for making `output`. It goes on with an overwrite that an earlier launch left unfinished."""
        unfinished = unfinished_overwrite(output)
        overwrite = unfinished.run if unfinished else self.overwrite and self.id
        return ModelClient(workspace, cap=self.cap, overwrite=overwrite, repeat=repeat)

    def calls_for(self, artifact: Artifact) -> ModelClient:
        return self.calls(artifact.workspace, artifact.output, artifact.repeat)

    def children_elsewhere(self, parent: Artifact) -> dict[Artifact, ModelClient]:
        """The selected children whose endpoints would be idle meanwhile, each with the client for its step."""
        clients = {}
        for child in self.selected:
            if parent in child.parents and child.endpoint not in (HERE, parent.endpoint) and not child.refusal:
                if self.overwrite:
                    begin_overwrite(child.output, self.id)
                clients[child] = self.ahead[child] = self.calls_for(child)
        return clients

    def close(self) -> None:
        """End the calls that were started for steps that did not run. Their replies so far are in the cache."""
        while self.ahead:
            self.ahead.popitem()[1].close()


def try_step(artifact: Artifact, launch: Launch, connect: Connect) -> None:
    """Run the step, and note in the launch what became of it."""
    with noting_errors(artifact, launch):
        launch.outcomes[artifact] = outcome = run_step(artifact, launch, connect)
        say(outcome.summary(artifact))


@contextmanager
def noting_errors(artifact: Artifact, launch: Launch) -> Iterator[None]:
    """Note an error in the launch, in place of raising it. A bad key also stops the steps beside this one."""
    try:
        yield
    except Exception as error:
        if stop := error if isinstance(error, RunStopped) else full_disk(error):
            launch.stop(str(stop))
            launch.errors[artifact] = launch.stopped or str(stop)
        elif isinstance(error, MembenchError | OSError):
            launch.errors[artifact] = str(error) if isinstance(error, MembenchError) else f"{artifact}: {error}"
        else:
            launch.errors[artifact] = f"{artifact} crashed. {traceback.format_exc()}"


def step_guard(artifact: Artifact) -> FileLock:
    """Held by whoever writes the artifact's files."""
    return FileLock(artifact.workspace.guard(fingerprint(str(artifact))[:32]))


def run_step(artifact: Artifact, launch: Launch, connect: Connect) -> StepOutcome:
    if artifact.refusal:
        raise MembenchError(f"{artifact} cannot be built: {artifact.refusal}")
    if launch.stopped and not artifact.ACCEPTS_OUTDATED_PARENTS:
        raise RunStopped(launch.stopped)
    # Another run may be building this very artifact; once it has, there is nothing left to do.
    with step_guard(artifact):
        states = States(overwrite=launch.overwrite)
        state = states[artifact]
        if artifact.closed or state.lost:
            return StepOutcome(None if state.lost else state.manifest)
        for parent in () if artifact.ACCEPTS_OUTDATED_PARENTS else artifact.parents:
            if why := states[parent].outdated:
                raise MembenchError(f"{artifact} needs {parent}, which is outdated ({why}). Materialize that first.")
        why = state.build_reason
        if launch.overwrite and artifact.asks_again:
            begin_overwrite(artifact.output, launch.id)
            why = why or "asked again"
        if not why:
            return StepOutcome(state.manifest)

        started, inputs = time.monotonic(), states.parent_versions(artifact)
        sources = stamps_of(artifact, [path for path in artifact.sources if path.is_file()])
        with artifact.keeper.building(artifact, reveal=launch.reveal):
            calls = launch.ahead.pop(artifact, None) or launch.calls_for(artifact)
            with calls, detailed_by(calls.progress):
                children = partial(launch.children_elsewhere, artifact)
                try:
                    built = artifact.build(BuildContext(calls, states, connect, children))
                finally:
                    launch.spent[artifact] = calls.spent
            if not artifact.ACCEPTS_OUTDATED_PARENTS and States().parent_versions(artifact) != inputs:
                raise MembenchError(
                    f"An edit or another run changed the inputs of {artifact} while it was being built. Run again."
                )
            built = replace(built, facts={**built.facts, **artifact.keeper.finish(artifact)})
            manifest = _manifest(artifact, built, inputs | artifact.live_inputs(), sources, launch)
            write_json(manifest_path(artifact.output), manifest)
        if calls.overwrite and artifact.asks_again:
            # The gaps above it reach it later, and must not be filled with old replies then.
            above = [unfinished_overwrite(one.output) for one in artifact.ancestors]
            cut_short = Status.NOT_ASKED in manifest.gaps or any(one and one.cut_short for one in above)
            end_overwrite(
                artifact.output, calls.overwrite, gaps=bool(manifest.retry or any(above)), cut_short=cut_short
            )
        return StepOutcome(manifest, why, built.usage or calls.spent, time.monotonic() - started)


def _manifest(
    artifact: Artifact, built: BuildResult, inputs: dict[str, str | None], sources: dict[str, Stamp], launch: Launch
) -> Manifest:
    files = stamps_of(artifact, [artifact.output, *built.files])
    return Manifest(
        asset=artifact.name,
        benchmark=artifact.benchmark,
        recipe=artifact.recipe,
        recipe_hash=artifact.recipe_hash,
        inputs=inputs,
        sources=sources,
        files=files,
        side_files=stamps_of(artifact, list(built.side_files)),
        version=fingerprint([stamp.sha256 for stamp in files.values()]),
        rows=built.rows,
        gaps=dict(built.gaps),
        made=now(),
        membench=version("membench"),
        facts=dict(built.facts),
        provenance=Provenance(*launch.commit(artifact.workspace), artifact.libraries()),
    )


def stamps_of(artifact: Artifact, paths: list[Path]) -> dict[str, Stamp]:
    return {artifact.workspace.shown(path): Stamp.of(path) for path in paths}
