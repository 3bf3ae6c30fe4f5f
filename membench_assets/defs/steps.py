"""Runs an artifact as a Dagster step, and says what Dagster shows of it."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import dagster as dg

from membench_assets.engine.artifact import Artifact, Markdown
from membench_assets.engine.steps import Launch, StepOutcome, run_step
from membench_assets.errors import MembenchError, RunStopped
from membench_assets.progress import say
from membench_assets.store.manifest import Manifest


def step(artifact: Artifact | None, launch: Launch) -> tuple[dict[str, Any], dg.DataVersion]:
    """The metadata and data version of the materialization. `artifact` is None where the asset does not apply."""
    if artifact:
        ahead = launch.built_ahead.get(artifact)
        outcome = ahead.result() if ahead else build(artifact, launch)
        if outcome.manifest:
            return _metadata(artifact, outcome, outcome.manifest), dg.DataVersion(outcome.manifest.version)
    return {
        "work": "none: it does not apply to this benchmark, or its round is closed or ran elsewhere"
    }, dg.DataVersion("none")


def build(artifact: Artifact, launch: Launch) -> StepOutcome:
    """A step's work. It touches no Dagster run or instance, so any thread may do it."""
    with noting_errors(artifact, launch):
        launch.outcomes[artifact] = outcome = run_step(artifact, launch, _connect)
    say(outcome.summary(artifact))
    return outcome


@contextmanager
def errors_as_failures() -> Iterator[None]:
    """Fail the op with the message of an error that a user can mend, with no traceback and no retry."""
    try:
        yield
    except MembenchError as error:
        raise dg.Failure(str(error), allow_retries=False) from None


@contextmanager
def noting_errors(artifact: Artifact, launch: Launch) -> Iterator[None]:
    """Like `errors_as_failures`, and note the message in the launch. A bad key also stops the steps beside it."""
    try:
        yield
    except RunStopped as error:
        launch.stop(str(error))
        launch.errors[artifact] = launch.stopped or str(error)
        raise dg.Failure(launch.stopped, allow_retries=False) from None
    except (MembenchError, OSError) as error:
        launch.errors[artifact] = str(error) if isinstance(error, MembenchError) else f"{artifact}: {error}"
        raise dg.Failure(launch.errors[artifact], allow_retries=False) from None


def _connect(path: Path) -> AbstractContextManager[Any]:
    from dagster_duckdb import DuckDBResource

    return DuckDBResource(database=str(path)).get_connection()


def _metadata(artifact: Artifact, outcome: StepOutcome, manifest: Manifest) -> dict[str, Any]:
    shown: dict[str, Any] = {
        "work": f"built ({outcome.why})" if outcome.why else "none: the recipe and the inputs are unchanged",
        "dagster/row_count": manifest.rows,
        "path": dg.MetadataValue.path(str(artifact.output)),
        "calls_made": outcome.usage.calls,
        "calls_reused": outcome.usage.reused,
    }
    if outcome.usage.calls or outcome.usage.reused:
        shown["cost_usd"] = "unknown" if outcome.usage.cost is None else float(outcome.usage.cost)
    if manifest.gaps:
        shown["gaps"] = {str(status): count for status, count in manifest.gaps.items()}
    for name, value in artifact.metadata(manifest).items():
        shown[name] = dg.MetadataValue.md(str(value)) if isinstance(value, Markdown) else value
    return shown
