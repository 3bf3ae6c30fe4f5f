"""What a search found: the Pareto front of evidence against tokens, as a table and a plot, and the winner."""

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


def winner(searches: Sequence[Sequence[SearchRow]], max_tokens: int | None = None) -> dict[str, Any]:
    """The settings with the most evidence, by the mean over one grid's benchmarks. Ties go to fewer tokens."""
    settings = list(zip(*searches, strict=True))
    allowed = [rows for rows in settings if max_tokens is None or all(row.tokens <= max_tokens for row in rows)]
    if not allowed:
        least = min(max(row.tokens for row in rows) for rows in settings)
        raise MembenchError(f"No setting stays within {max_tokens:,} tokens. The smallest takes {least:,.0f}.")
    best = min(allowed, key=lambda rows: (-fmean(r.evidence_all for r in rows), fmean(r.tokens for r in rows)))
    return dict(best[0].recall)


def to_paste(settings: Mapping[str, Any]) -> str:
    """One line for the system's entry in the config."""
    return "recall: " + yaml.safe_dump(dict(settings), default_flow_style=True, sort_keys=False, width=10_000).strip()


def search_table(title: str, shown: Sequence[SearchRow], rows: Sequence[SearchRow]) -> Table:
    """The `shown` rows, with a column for each setting that varies among all `rows`."""
    keys = [key for key in dict.fromkeys(key for row in rows for key in row.recall) if _varies(key, rows)]
    lines = [
        [
            f"{row.tokens:,.0f}",
            f"{row.evidence_all:.1%}",
            "" if row.ci_low is None or row.ci_high is None else f"{100 * row.ci_low:.1f}-{100 * row.ci_high:.1f}",
            f"{row.evidence_share:.1%}",
            *("null" if (value := row.recall.get(key)) is None else f"{value:g}" for key in keys),
        ]
        for row in shown
    ]
    header = ["tokens", "evidence\nall", "95%\ninterval", "evidence\nshare", *(k.replace("_", "\n", 1) for k in keys)]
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
    return len({row.recall.get(key) for row in rows}) > 1
