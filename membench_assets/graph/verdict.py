"""Says what a run left undone."""

from collections.abc import Sequence

from membench_assets.graph.cells import Cell, RowsCell
from membench_assets.graph.steps import Launch
from membench_assets.store.files import iter_rows
from membench_assets.types import Failure, Status


def problems(due: Sequence[Cell], launch: Launch) -> list[str]:
    """One message for each cause. None means that everything is up to date."""
    found = list(dict.fromkeys(launch.errors.values()))
    if skipped := [cell for cell in due if cell not in launch.outcomes and cell not in launch.errors]:
        found.append(f"Steps that did not run because of that: {len(skipped):,}.")
    not_asked = 0
    for cell, outcome in launch.outcomes.items():
        if not outcome.manifest:
            continue
        capped = outcome.manifest.gaps.get(Status.NOT_ASKED, 0)
        not_asked += capped
        if outcome.manifest.retry > capped:
            found.append(f"{cell}: {outcome.manifest.retry - capped:,} left for the next run to retry.{_example(cell)}")
    if not_asked:
        found.append(f"The cap was reached with {not_asked:,} left to ask. Run again to go on.")
    return found


def _example(cell: Cell) -> str:
    if not isinstance(cell, RowsCell) or not cell.errors_path.exists():
        return ""
    errors = (row.error for row in iter_rows(cell.errors_path, Failure) if row.status.retryable)
    return f" See {cell.workspace.shown(cell.errors_path)}, which starts: {next(errors, ''):.300}"
