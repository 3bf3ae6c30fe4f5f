"""Runs one cell's step. Any step is safe to launch: it decides here whether there is work to do."""

import uuid
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock

from membench_assets.config import Workspace
from membench_assets.errors import MembenchError, RunStopped
from membench_assets.graph.cells import Built, Cell, Step
from membench_assets.graph.state import States
from membench_assets.hygiene.ledger import now
from membench_assets.llm import Calls, Cap
from membench_assets.store.files import fingerprint, write_json
from membench_assets.store.manifest import Manifest, Stamp, manifest_path
from membench_assets.types import Usage


@dataclass(frozen=True)
class Outcome:
    manifest: Manifest | None  # None for a part of a closed round that is not there
    why: str | None = None  # it was built; None if there was nothing to do
    usage: Usage = field(default_factory=lambda: Usage(""))

    def summary(self, cell: Cell) -> str:
        if not (self.manifest and self.why):
            return f"{cell}: up to date"
        parts = [f"{self.manifest.rows:,} rows"]
        if self.usage.calls or self.usage.reused:
            parts.append(f"{self.usage.calls:,} calls made, {self.usage.reused:,} reused")
        parts += [f"{count:,} {status}" for status, count in self.manifest.gaps.items()]
        return f"{cell}: {', '.join(parts)}"


@dataclass
class Launch:
    """What the steps of one `membench run`, or of one Dagster run, share."""

    overwrite: bool = False
    max_calls: int | None = None
    max_cost: float | None = None
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    stopped: str | None = None  # why no further step may start
    outcomes: dict[Cell, Outcome] = field(default_factory=dict)
    errors: dict[Cell, str] = field(default_factory=dict)

    def calls(self, workspace: Workspace) -> Calls:
        return Calls(workspace, cap=Cap(self.id, self.max_calls, self.max_cost), overwrite=self.overwrite and self.id)


def run_step(cell: Cell, launch: Launch, connect: Callable[[Path], AbstractContextManager[Any]]) -> Outcome:
    if launch.stopped and not cell.TOLERANT:
        raise RunStopped(launch.stopped)
    # Another run may be building this very cell; once it has, there is nothing left to do.
    with FileLock(cell.workspace.guard(fingerprint(str(cell))[:32])):
        states = States()
        state = states[cell]
        if cell.closed or state.lost:
            return Outcome(None if state.lost else state.manifest)
        for parent in () if cell.TOLERANT else cell.parents:
            if why := states[parent].outdated:
                raise MembenchError(f"{cell} needs {parent}, which is outdated ({why}). Materialize that first.")
        why = states.own_fault(cell, state.manifest)
        if not why and state.manifest and state.manifest.retry:
            why = state.pending
        why = why or ("asked again" if launch.overwrite and cell.asks_again else None)
        if not why:
            return Outcome(state.manifest)

        inputs = states.parent_versions(cell)
        sources = _stamps(cell, [path for path in cell.sources if path.is_file()])
        with launch.calls(cell.workspace) as calls:
            built = cell.build(Step(calls, states, connect, launch.overwrite, launch.id))
        if not cell.TOLERANT and States().parent_versions(cell) != inputs:
            raise MembenchError(f"Another run changed the inputs of {cell} while it was being built. Run again.")
        manifest = _manifest(cell, built, inputs | cell.live_inputs(), sources)
        write_json(manifest_path(cell.output), manifest)
        return Outcome(manifest, why, built.usage or calls.spent)


def _manifest(cell: Cell, built: Built, inputs: dict[str, str | None], sources: dict[str, Stamp]) -> Manifest:
    files = _stamps(cell, [cell.output, *built.files])
    return Manifest(
        asset=cell.name,
        benchmark=cell.benchmark,
        recipe=cell.recipe,
        recipe_hash=cell.recipe_hash,
        inputs=inputs,
        sources=sources,
        files=files,
        side_files=_stamps(cell, list(built.side_files)),
        version=fingerprint([stamp.sha256 for stamp in files.values()]),
        rows=built.rows,
        gaps=dict(built.gaps),
        made=now(),
        membench=version("membench"),
        facts=dict(built.facts),
    )


def _stamps(cell: Cell, paths: list[Path]) -> dict[str, Stamp]:
    return {cell.workspace.shown(path): Stamp.of(path) for path in paths}
