"""The report's charts."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from membench_assets.reporting.charts import (
    GREY,
    INK,
    Chart,
    Palette,
    category,
    cells,
    chart,
    layer,
    number,
    share,
    styled,
)
from membench_assets.reporting.formats import brief, sizes, with_interval
from membench_assets.reporting.rows import LeaderboardRow
from membench_assets.reporting.statistics.causes import WrongAnswerCause
from membench_assets.reporting.tables.standings import Measure, Standings, shortfall

_WIDTH = 340
# Paul Tol's light scheme, which is also safe for colour-blind readers. No cause has the colour of a system.
_CAUSE_COLOURS = {
    WrongAnswerCause.NOT_RECALLED: "#77aadd",
    WrongAnswerCause.CUT: "#99ddff",
    WrongAnswerCause.MISREAD: "#ee8866",
    WrongAnswerCause.NOT_ABSTAINED: "#eedd88",
    WrongAnswerCause.JUDGES_DISAGREE: "#ffaabb",
    WrongAnswerCause.GOLD_ERROR: "#44bb99",
    WrongAnswerCause.UNKNOWN: GREY,
}
_TOOLTIP = [category("line", title="system"), category("shown", title="score"), number("n")]


class Spend(NamedTuple):
    """What a score is set against."""

    metric: str
    noun: str
    axis: str
    form: str
    times: int = 1


class Point(NamedTuple):
    name: str
    system: str
    score: LeaderboardRow
    spent: LeaderboardRow | None
    ranked: bool = True


def _lines(names: Sequence[str], **axis: Any) -> dict[str, Any]:
    return category("line", title=None, scale={"domain": names}, axis={"ticks": False, **axis})


def _record(name: str, row: LeaderboardRow) -> dict[str, Any]:
    """A row as chart data. A score with gaps has only its bounds."""
    return {
        "line": name,
        "value": row.value if row.complete else None,
        "low": row.ci_low,
        "high": row.ci_high,
        "least": row.bound_low,
        "most": row.bound_high,
        "brief": brief(row).partition(" ")[0] if row.n_scored else "-",
        "shown": with_interval(row),
        "n": row.n,
    }


def _colour(row: LeaderboardRow, system: str, palette: Palette) -> str:
    return GREY if row.ceiling else palette.colour(system)


def ranking(board: Standings, measure: Measure, palette: Palette) -> Chart | None:
    """Each line's score with its interval, best first. Later tries stay below their first, as in the table."""
    figures = board.figures(measure)
    order = figures if any(row.attempt > 1 for row in figures.values()) else [*board.ranking(measure), *figures]
    rows = {board.name(line): figures[line] for line in order}
    if not (records := [_record(name, row) for name, row in rows.items()]):
        return None
    colour = styled("line", {name: _colour(row, row.system, palette) for name, row in rows.items()}, legend=None)
    shapes = dict(zip(rows, palette.shapes(row.system for row in rows.values()), strict=True))
    gaps = "; a bar spans a score with gaps" if any(record["value"] is None for record in records) else ""
    label = {"align": "left", "x": "width", "dx": 10, "fontSize": 12}
    dot = {"filled": True, "size": 70, "opacity": 1}
    return chart(
        records,
        title={"text": measure.title, "subtitle": f"95% intervals; {sizes([r['n'] for r in records])}{gaps}"},
        width=_WIDTH,
        height={"step": 26},
        encoding={"y": _lines(list(rows), labelPadding=9), "color": colour, "tooltip": _TOOLTIP},
        layer=[
            layer("rule", {"size": 2}, x=share("low"), x2={"field": "high"}),
            layer("rule", {"size": 9}, x=share("least"), x2={"field": "most"}),
            layer("point", dot, x=share("value"), shape=styled("line", shapes, legend=None)),
            layer("text", label, text={"field": "brief"}, color={"value": INK}),
        ],
    )


def tokens(measure: Measure) -> Spend:
    metric = "prompt_tokens" if measure.judge else "context_tokens"
    return Spend(metric, "tokens", f"{metric.replace('_', ' ')} per question", ",~r")


def cost(board: Standings) -> Spend:
    estimated = any(row.estimated_price for row in board.rows if row.metric == "cost")
    return Spend("cost", "cost", "US dollars per 1,000 questions" + ", with estimated prices" * estimated, "$,~r", 1000)


def against(board: Standings, measure: Measure, spend: Spend, palette: Palette) -> Chart | None:
    points = [
        Point(
            board.name(line),
            row.system,
            row,
            board.find(line, Measure(spend.metric)),
            not board.not_ranked(line, measure),
        )
        for line, row in board.figures(measure).items()
    ]
    return trade_off(measure.title, points, spend, palette)


def trade_off(title: str, points: Sequence[Point], spend: Spend, palette: Palette) -> Chart | None:
    """A chart of score against what was spent. None if under two points have both figures, or none spent anything."""
    shown = [
        (one, one.spent.value) for one in points if one.score.complete and one.spent and one.spent.value is not None
    ]
    amounts = [spend.times * amount for _, amount in shown]
    if len(shown) < 2 or not max(amounts):
        return None
    records, least = [], 2.0
    for one, amount in sorted(shown, key=lambda pair: (pair[1], shortfall(pair[0].score))):
        front = one.ranked and shortfall(one.score) < least
        least = shortfall(one.score) if front else least
        records.append(_record(one.name, one.score) | {"spent": spend.times * amount, "front": front})
    colour = styled("line", {one.name: _colour(one.score, one.system, palette) for one, _ in shown})
    shapes = palette.shapes(one.system for one, _ in shown)
    shape = styled("line", {one.name: shape for (one, _), shape in zip(shown, shapes, strict=True)})
    scale, ticks = _amount_axis(amounts)
    x = number(
        "spent", title=spend.axis + " (log)" * ("type" in scale), scale=scale, axis={"format": spend.form, **ticks}
    )
    dashes = layer("line", {"interpolate": "step-after", "strokeDash": [4, 3], "color": GREY, "size": 1.5})
    tooltip = [*_TOOLTIP, number("spent", title=spend.axis, format=",.4~r")]
    return chart(
        records,
        title={"text": f"{title} against {spend.noun}", "subtitle": "95% intervals; dashes mark the Pareto front"},
        width=_WIDTH,
        height=220,
        encoding={"x": x, "y": share("value")},
        layer=[
            dashes | {"transform": [{"filter": "datum.front"}]},
            layer("rule", {"opacity": 0.6, "size": 1.5}, y=share("low"), y2={"field": "high"}, color=colour),
            layer("point", {"filled": True, "size": 70, "opacity": 1}, color=colour, shape=shape, tooltip=tooltip),
        ],
    )


def _amount_axis(amounts: Sequence[float]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The scale and its ticks: logarithmic where the amounts span more than tenfold, with room for a zero."""
    least, most = min(filter(None, amounts)), max(amounts)
    if most <= 10 * least:
        return {"nice": True}, {"tickCount": 5}
    steps = (1,) if most > 60 * least else (1, 3)
    ticks = [tick for power in range(-9, 10) for step in steps if (tick := step * 10.0**power) > least / 2]
    if all(amounts):
        return {"type": "log", "domain": [least / 1.5, most * 1.5], "nice": False}, {"values": ticks}
    return {"type": "symlog", "constant": least / 2, "domain": [0, most * 1.5]}, {"values": [0, *ticks]}


def heat_map(board: Standings, measure: Measure, parts: Sequence[str], by: str) -> Chart | None:
    """A grid of scores. A cell with gaps is grey, and shows its bounds."""
    records = []
    for part in parts:
        column = [_record(board.name(line), row) for line, row in board.figures(measure, part).items()]
        if any(cell["brief"] != "-" for cell in column):
            records += [cell | {"part": f"{part}\n{sizes([one['n'] for one in column])}"} for cell in column]
    columns = list(dict.fromkeys(record["part"] for record in records))
    if len(columns) < 2:
        return None
    longest = max(len(line) for name in columns for line in name.split("\n"))
    slanted = longest > 12
    axis = {"orient": "top", "ticks": False, "domain": False, "labelFontSize": 11, "labelPadding": 4}
    axis |= (
        {"labelAngle": -35, "labelExpr": "replace(datum.value, '\\n', ', ')"}
        if slanted
        else {"labelAngle": 0, "labelExpr": "split(datum.value, '\\n')", "labelPadding": 16}
    )
    lines = _lines([board.name(line) for line in board.figures(measure)], domain=False, labelPadding=6)
    colour = number("value", legend=None, scale={"domain": [0, 1], "range": ["#f7fbff", "#4f9fd4"]})
    return chart(
        records,
        title=f"{measure.title} by {by}",
        width={"step": 58 if slanted else max(64, 6 * longest + 10)},
        height={"step": 28},
        encoding={
            "x": category("part", title=None, scale={"domain": columns}, axis=axis),
            "y": lines,
            "tooltip": _TOOLTIP,
        },
        layer=cells(colour, "brief", strokeWidth=2),
    )


def failures(
    title: str, counts: Mapping[str, Mapping[WrongAnswerCause, int]], scored: Mapping[str, int]
) -> Chart | None:
    """For each line, the share of its scored questions that each cause cost it."""
    records = [
        {"line": line, "cause": cause.value, "order": order, "count": count, "share": count / scored[line]}
        for line, found in counts.items()
        for order, cause in enumerate(_CAUSE_COLOURS)
        if (count := found.get(cause))
    ]
    if not records:
        return None
    named = {record["cause"] for record in records}
    present: dict[str, str] = {cause.value: colour for cause, colour in _CAUSE_COLOURS.items() if cause.value in named}
    return chart(
        records,
        title=title,
        width=_WIDTH,
        height={"step": 26},
        mark={"type": "bar", "height": 18},
        encoding={
            "y": _lines(list(counts), labelPadding=6),
            "x": number("share", title="share of scored questions", axis={"format": "%", "tickCount": 5}),
            "color": styled("cause", present),
            "order": number("order"),
            "tooltip": [category("line", title="system"), category("cause"), number("count")],
        },
    )
