"""Formats what `tune` and `evolve` found."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import yaml
from msgspec.structs import asdict

from membench_assets.assets.graph import Graph
from membench_assets.reporting.text import render, to_csv
from membench_assets.tuning.evolve.artifacts import Evolution
from membench_assets.tuning.evolve.record import SearchState, summary
from membench_assets.tuning.evolve.search import Search
from membench_assets.tuning.grid.artifacts import GridSearch
from membench_assets.tuning.grid.front import pareto_front, search_table
from membench_assets.tuning.grid.search import SearchRow


class SearchResults(NamedTuple):
    artifact: GridSearch
    rows: Sequence[SearchRow]
    made: str | None = None  # of a past search


def format_searches(searches: Sequence[SearchResults], form: str, everything: bool) -> str:
    """Tables show the front unless `everything` is asked for. CSV and JSON hold every setting, and mark the front."""
    if form in ("table", "md"):
        tables = [
            search_table(
                artifact.title + (f", searched {made}" if made else ""),
                sorted(rows, key=lambda row: row.tokens) if everything else pareto_front(rows),
                rows,
            )
            for artifact, rows, made in searches
        ]
        return render(tables, form)
    records: list[dict[str, Any]] = []
    for artifact, rows, made in searches:
        front = {id(row) for row in pareto_front(rows)}
        where = {"benchmark": artifact.benchmark, "system": artifact.system, **({"made": made} if made else {})}
        records += [{**where, **asdict(row), "front": id(row) in front} for row in rows]
    if form == "json":
        return json.dumps(records, indent=2)
    flat = [record | record["ingest"] | record["recall"] for record in records]
    header = [key for key in dict.fromkeys(key for record in flat for key in record) if key not in ("ingest", "recall")]
    return to_csv(header, ([record.get(key) for key in header] for record in flat))


def format_evolution(graph: Graph, artifact: Evolution, state: SearchState) -> str:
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
