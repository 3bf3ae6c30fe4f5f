"""Runs a cell as a Dagster step, and says what Dagster shows of it."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import dagster as dg

from membench_assets.assets.turns import outside_dagster
from membench_assets.errors import MembenchError, RunStopped
from membench_assets.graph.cells import Cell, Markdown
from membench_assets.graph.steps import Launch, Outcome, run_step
from membench_assets.llm import interrupt
from membench_assets.progress import say
from membench_assets.store.manifest import Manifest


def step(cell: Cell | None, launch: Launch) -> tuple[dict[str, Any], dg.DataVersion]:
    """The metadata and data version of the materialization. `cell` is None where the asset does not apply."""
    if cell:
        with failing_plainly(cell, launch), outside_dagster():
            launch.outcomes[cell] = outcome = run_step(cell, launch, _connect)
        say(outcome.summary(cell))
        if outcome.manifest:
            return _metadata(cell, outcome, outcome.manifest), dg.DataVersion(outcome.manifest.version)
    return {"work": "none: it does not apply to this benchmark, or its round is closed"}, dg.DataVersion("none")


@contextmanager
def failing_plainly(cell: Cell, launch: Launch) -> Iterator[None]:
    """What a user can mend fails the step with one message. A bad key also stops the steps beside it."""
    try:
        yield
    except RunStopped as error:
        launch.stopped = launch.stopped or str(error)
        interrupt()
        launch.errors[cell] = launch.stopped
        raise dg.Failure(launch.stopped, allow_retries=False) from None
    except (MembenchError, OSError) as error:
        launch.errors[cell] = str(error) if isinstance(error, MembenchError) else f"{cell}: {error}"
        raise dg.Failure(launch.errors[cell], allow_retries=False) from None


def _connect(path: Path) -> AbstractContextManager[Any]:
    from dagster_duckdb import DuckDBResource

    return DuckDBResource(database=str(path)).get_connection()


def _metadata(cell: Cell, outcome: Outcome, manifest: Manifest) -> dict[str, Any]:
    shown: dict[str, Any] = {
        "work": f"built ({outcome.why})" if outcome.why else "none: the recipe and the inputs are unchanged",
        "dagster/row_count": manifest.rows,
        "path": dg.MetadataValue.path(str(cell.output)),
        "calls_made": outcome.usage.calls,
        "calls_reused": outcome.usage.reused,
    }
    if outcome.usage.calls or outcome.usage.reused:
        shown["cost_usd"] = "unknown" if outcome.usage.cost is None else float(outcome.usage.cost)
    if manifest.gaps:
        shown["gaps"] = {str(status): count for status, count in manifest.gaps.items()}
    for name, value in cell.metadata(manifest).items():
        shown[name] = dg.MetadataValue.md(str(value)) if isinstance(value, Markdown) else value
    return shown
