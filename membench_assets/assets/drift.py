"""The check that warns when a judge drifts."""

import dagster as dg

from membench_assets.graph.drift import Drift
from membench_assets.graph.graph import Graph
from membench_assets.graph.regrading import regrade_settings


def drift_checks(graph: Graph) -> list[dg.AssetChecksDefinition]:
    tolerance = regrade_settings(graph.project).tolerance
    return [_check(cell, tolerance) for cell in graph.cells if isinstance(cell, Drift)]


def _check(cell: Drift, tolerance: float) -> dg.AssetChecksDefinition:
    @dg.asset_check(asset=dg.AssetKey(cell.key), description="Each judge grades its fixed sample as it did before.")
    def judges_are_steady() -> dg.AssetCheckResult:
        latest = cell.latest()
        warnings = [warning for row in latest if (warning := row.warning(tolerance))]
        return dg.AssetCheckResult(
            passed=not warnings,
            severity=dg.AssetCheckSeverity.WARN,
            description=" ".join(warnings) or f"Judges rechecked so far: {len(latest)} of {len(cell.recipe)}.",
            metadata={row.judge: f"{len(row.changes)} of {row.n_scored} changed at {row.time}" for row in latest},
        )

    return judges_are_steady
