"""Charts are plain Vega-Lite, so building one costs nothing. This gives them one look, and draws them as files."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from membench_assets.store.files import write_bytes

Chart = dict[str, Any]

# Okabe and Ito's colours, which stay apart for colour-blind readers, then darker ones.
COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#6f4c9b", "#8c6d31", "#444444", "#999933"]
GREY = "#9aa3ad"
INK = "#1f2328"

_THEME = {
    "font": "Helvetica Neue, Helvetica, Arial, Liberation Sans, sans-serif",
    "background": "white",
    "view": {"stroke": None, "continuousWidth": 460, "continuousHeight": 260},
    "title": {"anchor": "start", "fontSize": 14, "fontWeight": 600, "offset": 10, "subtitleColor": "#59636e"},
    "axis": {
        "labelFontSize": 12,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
        "titleColor": "#59636e",
        "gridColor": "#eceff2",
        "domainColor": "#c5ccd3",
        "tickColor": "#c5ccd3",
        "labelLimit": 280,
    },
    "legend": {"labelFontSize": 12, "titleFontWeight": "normal", "labelLimit": 280},
    "mark": {"color": COLOURS[0]},
    "range": {"category": COLOURS, "heatmap": {"scheme": "blues"}},
}


def chart(records: Iterable[Mapping[str, Any]], **spec: Any) -> Chart:
    """A chart of plain records, with `mark`, `encoding`, `layer` and the rest as Vega-Lite names them."""
    return {"data": {"values": list(records)}, **spec}


def layer(kind: str, style: Mapping[str, Any], **encoding: Any) -> Chart:
    return {"mark": {"type": kind, **style}} | ({"encoding": encoding} if encoding else {})


def cells(colour: Mapping[str, Any], label: str, **style: Any) -> list[Chart]:
    """The layers of a heat map. Grey shows through where a cell has no value."""
    grey, border = {"color": "#d9dde1"}, {"stroke": "white", **style}
    text = layer("text", {"fontSize": 11, "color": INK}, text={"field": label})
    return [layer("rect", grey | border), layer("rect", border, color=colour), text]


def share(field: str, title: str | None = None) -> dict[str, Any]:
    """An encoding of a score, from 0% to 100%."""
    return number(field, title=title, scale={"domain": [0, 1]}, axis={"format": "%", "tickCount": 5})


def number(field: str, **options: Any) -> dict[str, Any]:
    """An encoding of a quantity."""
    return {"field": field, "type": "quantitative", **options}


def category(field: str, **options: Any) -> dict[str, Any]:
    """An encoding of names, in the order of the records unless `sort` or the scale's domain gives another."""
    return {"field": field, "type": "nominal", "sort": None, **options}


def to_spec(drawn: Chart) -> Chart:
    return drawn | {"config": _THEME}


def to_svg(drawn: Chart) -> str:
    import vl_convert

    return vl_convert.vegalite_to_svg(to_spec(drawn), allowed_base_urls=[])


def to_png(drawn: Chart, scale: float = 2) -> bytes:
    import vl_convert

    return vl_convert.vegalite_to_png(to_spec(drawn), scale=scale, allowed_base_urls=[])


def save_chart(drawn: Chart, path: Path) -> None:
    """Write SVG if the path says so, and else PNG."""
    write_bytes(path, to_svg(drawn).encode() if path.suffix.lower() == ".svg" else to_png(drawn))
