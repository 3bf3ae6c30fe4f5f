"""What Dagster shows with each materialization."""

from typing import Any

import dagster as dg

from membench_assets.graph.cells import Cell, Markdown
from membench_assets.graph.steps import Outcome
from membench_assets.store.manifest import Manifest


def metadata(cell: Cell, outcome: Outcome, manifest: Manifest) -> dict[str, Any]:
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
