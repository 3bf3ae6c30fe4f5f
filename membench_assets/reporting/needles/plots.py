"""A needle test's two pictures: a score against length, and a heat map of length by depth."""

from collections.abc import Sequence
from typing import Any

from membench_assets.batching import grouped
from membench_assets.reporting.charts import Chart, Palette, category, cells, chart, layer, number, share, styled
from membench_assets.reporting.formats import sizes
from membench_assets.reporting.needles.records import Point

_PANELS_IN_A_ROW = 2
_DASHES = [[1, 0], [6, 3], [2, 2], [8, 3, 2, 3]]


def _short(length: int) -> str:
    for size, suffix in (1_000_000, "M"), (1000, "K"):
        if length >= size:
            return f"{length / size:g}{suffix}"
    return str(length)


def depth_label(depth: float | None) -> str:
    return f"{100 * (depth or 0):g}%"


def _records(points: Sequence[Point]) -> list[dict[str, Any]]:
    return [
        {
            "series": point.series,
            "variant": point.variant,
            "length": _short(point.length or 0),
            "depth": depth_label(point.depth),
            "value": point.value,
            "low": point.ci_low,
            "high": point.ci_high,
            "whole": point.n_scored == point.n,
            "label": _label(point),
        }
        for point in points
    ]


def _label(point: Point) -> str:
    if point.value is None:
        return "over" if point.n_over_window == point.n else "n/a"
    return f"{100 * point.value:.0f}" + ("*" if point.gaps else "")


def _length_axis(points: Sequence[Point], unit: str, **scale: float) -> dict[str, Any]:
    lengths = [_short(length) for length in sorted({point.length or 0 for point in points})]
    return category("length", title=f"length in {unit}", scale={"domain": lengths, **scale}, axis={"labelAngle": 0})


def _title(text: str, points: Sequence[Point], each: str, key_to_gaps: str) -> dict[str, Any]:
    counted = f"{sizes([point.n for point in points])} {each}"
    lines = [counted, key_to_gaps] if any(point.gaps for point in points) else [counted]
    return {"text": text[0].upper() + text[1:], "subtitle": lines}


def _panels(field: str, names: Sequence[str], panel: dict[str, Any]) -> dict[str, Any]:
    facet = category(field, title=None, sort=list(dict.fromkeys(names)), header={"labelFontSize": 12})
    return {"facet": facet, "columns": _PANELS_IN_A_ROW, "spec": panel, "resolve": {"axis": {"x": "independent"}}}


def _styles(points: Sequence[Point], palette: Palette) -> tuple[dict[str, str], dict[str, list[int]]]:
    """Each line's colour, and its dashes if some share one. With one system, colours tell its readers apart."""
    systems = {point.series: point.system for point in points}
    by_reader = len(set(systems.values())) == 1 < len(systems)
    of_readers = Palette(systems)
    colours = {name: of_readers.colour(name) if by_reader else palette.colour(of) for name, of in systems.items()}
    alike = grouped(colours, colours.__getitem__).values()
    nth = {name: place for names in alike for place, name in enumerate(names)}
    return colours, {name: _DASHES[nth[name] % len(_DASHES)] for name in colours} if any(nth.values()) else {}


def curves(points: Sequence[Point], measure: str, unit: str, palette: Palette) -> Chart:
    """A line for each system and reader, and a panel for each variant if the points have one."""
    series = {"domain": list(dict.fromkeys(point.series for point in points))}
    colours, dashes = _styles(points, palette)
    variants = [point.variant for point in points if point.variant]
    hollow = layer("circle", {"size": 25, "opacity": 1}, color={"value": "white"})
    panel = {
        "width": 300 if variants else 460,
        "height": 160 if variants else 260,
        "encoding": {
            "x": _length_axis(points, unit, paddingInner=0.7, paddingOuter=0.2),
            "xOffset": category("series", scale=series),  # so that equal scores do not hide each other
            "y": share("value", measure),
            "color": styled("series", colours, title="system / reader"),
        },
        "layer": [
            layer("rule", {"opacity": 0.5}, y=share("low", measure), y2={"field": "high"}),
            {"mark": "line"}
            | ({"encoding": {"strokeDash": styled("series", dashes, title="system / reader")}} if dashes else {}),
            layer("circle", {"size": 55, "opacity": 1}),
            hollow | {"transform": [{"filter": "!datum.whole"}]},
        ],
    }
    gaps = "A hollow or missing point has replies with no score"
    title = _title(f"{measure} against length", points, "a point; bars are 95% intervals", gaps)
    return chart(_records(points), title=title, **(_panels("variant", variants, panel) if variants else panel))


def heat_map(points: Sequence[Point], measure: str, unit: str) -> Chart:
    """A map for each system and reader. A cell with no score is grey, so it cannot be taken for a miss."""
    depths = [depth_label(depth) for depth in sorted({point.depth or 0 for point in points})]
    scale = {"domain": [0, 1], "range": ["#f5b97f", "#f7f1e3", "#79b8e0"], "interpolate": "rgb"}
    panel = {
        "width": max(40 * len({point.length for point in points}), 160),
        "height": max(26 * len(depths), 78),
        "encoding": {"x": _length_axis(points, unit), "y": category("depth", scale={"domain": depths})},
        "layer": cells(number("value", title=None, scale=scale, legend={"format": "%"}), "label"),
    }
    gaps = "over: past the window; n/a: no score; *: some unscored"
    title = _title(f"{measure} by length and depth", points, "a cell", gaps)
    return chart(_records(points), title=title, **_panels("series", [point.series for point in points], panel))
