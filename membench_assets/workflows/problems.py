"""Says what a run left undone."""

from collections.abc import Sequence

from membench_assets.engine.artifact import Artifact, RowsArtifact
from membench_assets.engine.steps import Launch
from membench_assets.store.files import iter_rows
from membench_assets.types import Failure, Status


def problems(due: Sequence[Artifact], launch: Launch) -> list[str]:
    """One message for each cause. None means that everything is up to date."""
    found = list(dict.fromkeys(launch.errors.values()))
    if skipped := [artifact for artifact in due if artifact not in launch.outcomes and artifact not in launch.errors]:
        found.append(f"Steps that did not run because of that: {len(skipped):,}.")
    not_asked = 0
    for artifact, outcome in launch.outcomes.items():
        if not outcome.manifest:
            continue
        capped = outcome.manifest.gaps.get(Status.NOT_ASKED, 0)
        not_asked += capped
        if outcome.manifest.retry > capped:
            found.append(f"{artifact}: {outcome.manifest.retry - capped:,} left for the next run to retry.{_example(artifact)}")
    if not_asked:
        found.append(f"The cap was reached with {not_asked:,} left to ask. Run again to go on.")
    return found


def _example(artifact: Artifact) -> str:
    if not isinstance(artifact, RowsArtifact) or not artifact.errors_path.exists():
        return ""
    errors = (row.error for row in iter_rows(artifact.errors_path, Failure) if row.status.retryable)
    return f" See {artifact.workspace.shown(artifact.errors_path)}, which starts: {next(errors, ''):.300}"
