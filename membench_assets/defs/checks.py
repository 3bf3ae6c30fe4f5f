"""Asset checks: the audit on `report`, the one asset that spans every benchmark, and the judges' drift."""

from collections.abc import Iterator

import dagster as dg

from membench_assets.assets.audit import publish_audit
from membench_assets.assets.drift import Drift
from membench_assets.assets.graph import Graph
from membench_assets.defs.steps import errors_as_failures
from membench_assets.hygiene.audit import CLAIMS
from membench_assets.progress import say
from membench_assets.workflows.regrading import regrade_settings

_REPORT = dg.AssetKey("report")


def audit_checks(graph: Graph) -> dg.AssetChecksDefinition:
    specs = [dg.AssetCheckSpec(name, asset=_REPORT, description=f"{claim}.") for name, claim in CLAIMS.items()]

    @dg.multi_asset_check(specs=specs, can_subset=True)
    def audit(context: dg.AssetCheckExecutionContext) -> Iterator[dg.AssetCheckResult]:
        with errors_as_failures():
            found = publish_audit(graph)
        if found.violated:
            say("The held-out audit found a violation. `membench audit` lists it.")
        for check in found.checks:
            if dg.AssetCheckKey(_REPORT, check.name) in context.selected_asset_check_keys:
                yield dg.AssetCheckResult(
                    asset_key=_REPORT,
                    check_name=check.name,
                    passed=not check.findings,
                    severity=dg.AssetCheckSeverity.ERROR if check.violated else dg.AssetCheckSeverity.WARN,
                    metadata={"examined": check.examined, "findings": [finding.text for finding in check.findings]},
                )

    return audit


def drift_checks(graph: Graph) -> list[dg.AssetChecksDefinition]:
    tolerance = regrade_settings(graph.project).tolerance
    return [_drift_check(artifact, tolerance) for artifact in graph.artifacts if isinstance(artifact, Drift)]


def _drift_check(artifact: Drift, tolerance: float) -> dg.AssetChecksDefinition:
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
