"""Says what a search of `membench evolve` found."""

from collections.abc import Mapping
from typing import Any

import yaml

from membench_assets.assets.graph import Graph
from membench_assets.tuning.evolve.artifacts import Evolution
from membench_assets.tuning.evolve.record import SearchState, summary
from membench_assets.tuning.evolve.search import Search


def outcome(graph: Graph, artifact: Evolution, state: SearchState) -> str:
    def line(name: str, figures: Mapping[str, Any]) -> str:
        shown, unseen = (f"{figures[key] or 0:.1%}" for key in ("score", "confirmation_score"))
        return f"{name:<9} {shown:>6} on {figures['n']:,} shown, {unseen:>6} on {figures['confirmation_n']:,} unseen"

    kept = sum(row.accepted for row in state.log)
    lines = [
        f"{state.metric} on the tuning split of {artifact.benchmark}. Iterations: {len(state.log):,}. Kept: {kept:,}.",
        line("Baseline", summary(state.baseline)),
        line("Best", summary(state.best)),
    ]
    if not state.sandboxed:
        lines.append("Candidates ran WITHOUT a sandbox, so they could have read the gold answers.")
    system = Search.of(graph, artifact.benchmark, artifact.settings, artifact.record).start.system
    entry = {"best": system.model_dump(mode="json", exclude_defaults=True)}
    written = yaml.safe_dump(entry, default_flow_style=True, sort_keys=False, width=1 << 30).strip()[1:-1]
    advice = f"To run it, and lock it for a held-out score, add this under `systems:` in {graph.workspace.config}:"
    return "\n".join([*lines, "", advice, "", f"  {written}"])
