"""Runs an artifact as a Dagster step."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import dagster as dg

from membench_assets.assets.gaps import cap_reached, explain, gaps_of
from membench_assets.assets.grades import Grades
from membench_assets.defs import connect
from membench_assets.defs.checks import completeness
from membench_assets.defs.layout import Asset
from membench_assets.defs.metadata import materialization_metadata
from membench_assets.engine.artifact import Artifact
from membench_assets.engine.steps import Launch, try_step
from membench_assets.errors import MembenchError
from membench_assets.progress import listening
from membench_assets.types import Status
from membench_assets.workflows.unscored import has_no_score

# A step that skips its output skips its children too, though they may apply to the benchmark. With this in an
# output's metadata, Dagster goes on to them and records no materialization.
_NO_MATERIALIZATION = {"__source_asset_observation__": True}


def step(
    context: dg.OpExecutionContext, asset: Asset, calls_elsewhere: int = 0
) -> Iterator[dg.Output[None] | dg.AssetCheckResult]:
    """Build the asset on the run's benchmark. `calls_elsewhere` were made for it by earlier steps of the run."""
    launch = asset.mount.launch(context)
    artifact = asset.artifact_in(context)
    if artifact:
        with listening(context.log.info):
            try_step(artifact, launch, connect)
    checks = completeness(asset, launch)
    if artifact and (why := failure_of(artifact, launch) or _stopped_at_cap(artifact, launch)):
        yield from checks
        raise dg.Failure(why, allow_retries=False)
    outcome = launch.outcomes.get(artifact) if artifact else None
    if artifact and outcome and outcome.manifest:
        metadata = materialization_metadata(artifact, outcome, outcome.manifest)
        # This step found the results of those calls in a store, and counted them as reused.
        metadata["calls_made"] += calls_elsewhere
        metadata["calls_reused"] = max(0, metadata["calls_reused"] - calls_elsewhere)
        with warnings.catch_warnings(action="ignore", category=dg.BetaWarning):
            output = dg.Output(None, metadata=metadata, data_version=dg.DataVersion(outcome.manifest.version))
        yield output
    else:
        if not artifact:
            context.log.info(f"{asset.first.name} does not apply to {context.partition_key}.")
        yield dg.Output(None, metadata=_NO_MATERIALIZATION)
    yield from checks


def failure_of(artifact: Artifact, launch: Launch) -> str | None:
    """Why a step that has ended counts as failed: it raised an error, or none of its rows has a result."""
    if artifact in launch.errors:
        return launch.errors[artifact]
    manifest = launch.outcomes[artifact].manifest
    gaps = manifest and gaps_of(artifact, manifest)
    if gaps and (gaps.is_failure or (isinstance(artifact, Grades) and has_no_score(artifact, gaps))):
        return f"{artifact}: {explain(artifact, gaps, reveal=launch.reveal)}"
    return None


def job_of(
    op: dg.OpDefinition, name: str, description: str, tags: Mapping[str, object] | None = None
) -> dg.JobDefinition:
    """A job of one op, which runs in the run's own process."""

    @dg.job(name=name, description=description, tags=tags, executor_def=dg.in_process_executor)
    def job() -> None:
        op()

    return job


@contextmanager
def errors_as_failures() -> Iterator[None]:
    """Fail the op with the message of an error that a user can mend, with no traceback and no retry."""
    try:
        yield
    except MembenchError as error:
        raise dg.Failure(str(error), allow_retries=False) from None


def _stopped_at_cap(artifact: Artifact, launch: Launch) -> str | None:
    """The step then fails, so that re-executing the run goes on with it."""
    manifest = launch.outcomes[artifact].manifest
    if manifest and (left := manifest.gaps.get(Status.NOT_ASKED)):
        return f"{artifact}: {cap_reached(left)}"
    return None
