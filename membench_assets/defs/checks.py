"""Asset checks: each asset's completeness, the audit on `report`, and the judges' drift."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from membench_assets.assets.audit import publish_audit
from membench_assets.assets.drift import Drift
from membench_assets.assets.gaps import can_have_gaps, explain, gaps_of
from membench_assets.assets.graph import Graph
from membench_assets.assets.report import ReportPage
from membench_assets.defs.layout import Asset
from membench_assets.defs.mount import Mount
from membench_assets.engine.artifact import Artifact
from membench_assets.engine.state import damaged, own_change
from membench_assets.engine.steps import Launch
from membench_assets.errors import MembenchError
from membench_assets.hygiene.audit import CLAIMS, Check, Finding
from membench_assets.progress import say
from membench_assets.reporting.text import escape_markdown
from membench_assets.store.manifest import Manifest, read_manifest
from membench_assets.workflows.regrading import regrade_settings

_REPORT = ("report",)
_COMPLETE = "complete"
_STEADY = "judges_are_steady"
_FINDINGS_SHOWN = 5


def completeness_specs(asset: Asset) -> list[dg.AssetCheckSpec]:
    if not can_have_gaps(asset.first):
        return []
    description = "Looks for questions or cases with no result, on every benchmark that has been built."
    return [dg.AssetCheckSpec(_COMPLETE, asset=asset.key, description=description)]


def completeness(asset: Asset, launch: Launch) -> list[dg.AssetCheckResult]:
    """It covers all the benchmarks, as Dagster keeps one result for a check: a gap on one is not hidden by the next."""
    if not can_have_gaps(asset.first):
        return []
    problems = {artifact: launch.errors[artifact] for artifact in asset.artifacts.values() if artifact in launch.errors}
    severe, found = bool(problems), []
    for artifact in asset.artifacts.values():
        manifest = None if artifact in problems else read_manifest(artifact.output)
        if not (manifest and artifact.keeper.owns(manifest)):
            continue
        if _is_current(artifact, manifest):
            found.append(gaps := gaps_of(artifact, manifest))
            if gaps.missing:
                problems[artifact] = explain(artifact, gaps)
                severe |= not gaps.results
        elif artifact not in launch.selected:
            problems[artifact] = "Its rows are outdated, and are not counted."
    expected, missing = sum(gaps.expected for gaps in found), sum(gaps.missing.total() for gaps in found)
    told = [f"{artifact.benchmark}: {problem}" for artifact, problem in problems.items()]
    if not told:
        told = [f"All {expected:,} have a result." if expected else "Nothing was checked: there is no row to grade."]
    return [_result(asset.key, _COMPLETE, bool(found) and not problems, severe, told, n=expected, n_missing=missing)]


def audit_checks(graph: Graph, mount: Mount) -> dg.AssetChecksDefinition:
    specs = [
        dg.AssetCheckSpec(
            name, asset=mount.key(_REPORT), description=f"Tests the claim that {claim[0].lower()}{claim[1:]}."
        )
        for name, claim in CLAIMS.items()
    ]

    @dg.multi_asset_check(name=mount.name("audit"), specs=specs, can_subset=True)
    def audit(context: dg.AssetCheckExecutionContext) -> Iterator[dg.AssetCheckResult]:
        selected = {key.name for key in context.selected_asset_check_keys}
        yield from (result for result in _audit(graph, mount) if result.check_name in selected)

    return audit


def drift_checks(graph: Graph, mount: Mount) -> list[dg.AssetChecksDefinition]:
    def check(artifact: Drift) -> dg.AssetChecksDefinition:
        description = "Compares each judge's grades of its fixed sample with those that it gave before."
        key = mount.key(artifact.key)
        return dg.asset_check(asset=key, name=_STEADY, description=description)(lambda: _drift(graph, artifact, mount))

    return [check(artifact) for artifact in graph.artifacts if isinstance(artifact, Drift)]


def checks_after(graph: Graph, artifact: Artifact, mount: Mount) -> list[dg.AssetCheckResult]:
    """The results of the checks that Dagster would run as steps of their own, once this is materialized."""
    if isinstance(artifact, ReportPage):
        return _audit(graph, mount)
    return [_drift(graph, artifact, mount)] if isinstance(artifact, Drift) else []


def _is_current(artifact: Artifact, manifest: Manifest) -> bool:
    """By its own recipe and its parents' files. Whole states, for each benchmark after each step, would be slow."""
    if artifact.closed:
        return not damaged(artifact, manifest)
    parents = {parent.name: read_manifest(parent.output) for parent in artifact.parents}
    same_inputs = all(made and made.version == manifest.inputs.get(name) for name, made in parents.items())
    return same_inputs and not own_change(artifact, manifest)


def _audit(graph: Graph, mount: Mount) -> list[dg.AssetCheckResult]:
    try:
        checks = publish_audit(graph).checks
    except MembenchError as error:
        checks = tuple(Check.of(name, "nothing", [Finding(f"the audit cannot be made: {error}")]) for name in CLAIMS)
    if any(check.violated for check in checks):
        say("The held-out audit found a violation. `membench audit` lists it.")
    return [_audit_result(check, mount.key(_REPORT)) for check in checks]


def _audit_result(check: Check, report: dg.AssetKey) -> dg.AssetCheckResult:
    findings = sorted(check.findings, key=lambda finding: not finding.violation)
    told = [finding.told for finding in findings[:_FINDINGS_SHOWN]] or [f"{CLAIMS[check.name]}."]
    if more := len(findings[_FINDINGS_SHOWN:]):
        told.append(f"There are {more:,} more in `findings`.")
    texts = [finding.text for finding in findings]
    return _result(report, check.name, not findings, check.violated, told, examined=check.examined, findings=texts)


def _drift(graph: Graph, artifact: Drift, mount: Mount) -> dg.AssetCheckResult:
    latest, tolerance = artifact.latest(), regrade_settings(graph.project).tolerance
    rechecks = [row for row in latest if row.n_scored]
    warnings = [warning for row in latest if (warning := row.warning(tolerance))]
    if not rechecks:
        warnings.insert(0, "Nothing was checked: no judge has graded its sample again. The job regrade does that.")
    told = warnings or [f"Judges rechecked so far: {len(rechecks)} of {len(artifact.recipe)}."]
    changes = {row.judge: f"{len(row.changes)} of {row.n_scored} changed at {row.time}" for row in rechecks}
    return _result(mount.key(artifact.key), _STEADY, not warnings, False, told, **changes)


def _result(
    key: dg.AssetKey, name: str, passed: bool, severe: bool, told: list[str], /, **metadata: Any
) -> dg.AssetCheckResult:
    return dg.AssetCheckResult(
        asset_key=key,
        check_name=name,
        passed=passed,
        severity=dg.AssetCheckSeverity.ERROR if severe else dg.AssetCheckSeverity.WARN,
        description="\n\n".join(map(escape_markdown, told)),
        metadata=metadata,
    )
