"""The check that warns when a judge drifts."""

import dagster as dg

from membench_assets.assets.drift import Drift
from membench_assets.assets.graph import Graph
from membench_assets.workflows.regrading import regrade_settings


def drift_checks(graph: Graph) -> list[dg.AssetChecksDefinition]:
    tolerance = regrade_settings(graph.project).tolerance
    return [_check(artifact, tolerance) for artifact in graph.artifacts if isinstance(artifact, Drift)]


def _check(artifact: Drift, tolerance: float) -> dg.AssetChecksDefinition:
    @dg.asset_check(asset=dg.AssetKey(artifact.key), description="Each judge grades its fixed sample as it did before.")
    def judges_are_steady() -> dg.AssetCheckResult:
        latest = artifact.latest()
        warnings = [warning for row in latest if (warning := row.warning(tolerance))]
        return dg.AssetCheckResult(
            passed=not warnings,
            severity=dg.AssetCheckSeverity.WARN,
            description=" ".join(warnings) or f"Judges rechecked so far: {len(latest)} of {len(artifact.recipe)}.",
            metadata={row.judge: f"{len(row.changes)} of {row.n_scored} changed at {row.time}" for row in latest},
        )

    return judges_are_steady
