"""Prints what searches found."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from msgspec.structs import asdict

from membench_assets.reporting.text import render, to_csv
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
    flat = [record | record["recall"] for record in records]
    header = [key for key in dict.fromkeys(key for record in flat for key in record) if key != "recall"]
    return to_csv(header, ([record.get(key) for key in header] for record in flat))
