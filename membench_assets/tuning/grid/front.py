"""What a search found: the Pareto front of evidence against tokens, as a table and a plot, and the winner."""

import json
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

import yaml

from membench_assets.errors import MembenchError
from membench_assets.reporting.charts import COLOURS, GREY, Chart, chart, number
from membench_assets.reporting.text import Table
from membench_assets.tuning.grid.search import SearchRow


def pareto_front(rows: Sequence[SearchRow]) -> list[SearchRow]:
    """Each setting that recalls more than every cheaper one, cheapest first."""
    front: list[SearchRow] = []
    for row in sorted(rows, key=lambda row: (row.tokens, -row.evidence_all)):
        if not front or row.evidence_all > front[-1].evidence_all:
            front.append(row)
    return front


def winner(searches: Sequence[Sequence[SearchRow]], max_tokens: int | None = None) -> SearchRow:
    """The settings with the most evidence, by the mean over one grid's benchmarks. Ties go to fewer tokens."""
    settings = list(zip(*searches, strict=True))
    allowed = [rows for rows in settings if max_tokens is None or all(row.tokens <= max_tokens for row in rows)]
    if not allowed:
        least = min(max(row.tokens for row in rows) for rows in settings)
        raise MembenchError(f"No setting stays within {max_tokens:,} tokens. The smallest takes {least:,.0f}.")
    best = min(allowed, key=lambda rows: (-fmean(r.evidence_all for r in rows), fmean(r.tokens for r in rows)))
    first: SearchRow = best[0]
    return first


def to_paste(stages: Mapping[str, Mapping[str, Any]]) -> str:
    """A line for each stage that has settings, for the system's entry in the config."""
    return "\n".join(
        f"{stage}: " + yaml.safe_dump(dict(own), default_flow_style=True, sort_keys=False, width=10_000).strip()
        for stage, own in stages.items()
        if own
    )


def search_table(title: str, shown: Sequence[SearchRow], rows: Sequence[SearchRow]) -> Table:
    """The `shown` rows, with a column for each setting that varies among all `rows`."""
    keys = [key for key in dict.fromkeys(key for row in rows for key in row.settings) if _varies(key, rows)]
    lines = [
        [
            f"{row.tokens:,.0f}",
            f"{row.evidence_all:.1%}",
            "" if row.ci_low is None or row.ci_high is None else f"{100 * row.ci_low:.1f}-{100 * row.ci_high:.1f}",
            f"{row.evidence_share:.1%}",
            *(_shown(row.settings.get(key)) for key in keys),
        ]
        for row in shown
    ]
    unit = "source" if any(row.by_sources for row in rows) else "evidence"
    header = ["tokens", f"{unit}\nall", "95%\ninterval", f"{unit}\nshare", *(k.replace("_", "\n", 1) for k in keys)]
    note = f"{len(shown):,} of {len(rows):,} settings, on {rows[0].n:,} questions. Tokens are the mean for a question."
    return Table(title, header, lines, notes=[note])


def front_chart(title: str, rows: Sequence[SearchRow]) -> Chart:
    def points(chosen: Sequence[SearchRow], mark: Mapping[str, Any]) -> Chart:
        return chart(({"tokens": row.tokens, "evidence": row.evidence_all} for row in chosen), mark=mark)

    front = {"type": "line", "interpolate": "step-after", "color": COLOURS[0], "point": {"size": 60}}
    return {
        "title": {"text": title, "subtitle": f"{len(rows):,} settings on the tuning split, and their Pareto front"},
        "layer": [points(rows, {"type": "circle", "color": GREY}), points(pareto_front(rows), front)],
        "encoding": {
            "x": number("tokens", title="Context tokens, mean"),
            "y": number("evidence", title="Questions with all evidence", axis={"format": "%"}, scale={"zero": False}),
        },
    }


def _varies(key: str, rows: Sequence[SearchRow]) -> bool:
    return any(row.settings.get(key) != rows[0].settings.get(key) for row in rows)


def _shown(value: Any) -> str:
    if isinstance(value, dict) and "model" in value:
        return str(value["model"])
    return f"{value:g}" if isinstance(value, float) else value if isinstance(value, str) else json.dumps(value)
