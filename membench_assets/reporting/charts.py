"""One look for every chart, and its export as PNG or SVG. Altair is slow to import, so import this module late."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import altair as alt
import vl_convert

from membench_assets.reporting.sections import Chart
from membench_assets.store.files import write_bytes

# Okabe and Ito's colours, which stay apart for colour-blind readers, then darker ones.
COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#6f4c9b", "#8c6d31", "#444444", "#999933"]
GREY = "#9aa3ad"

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


def chart(records: Iterable[Mapping[str, Any]], **properties: Any) -> Chart:
    """A chart of plain records. Give each encoding its type, as in `x="tokens:Q"`."""
    return alt.Chart({"values": list(records)}, **properties)


def to_spec(drawn: Chart) -> dict[str, Any]:
    """Vega-Lite, with the theme. Vega checks it as it draws, far quicker than Altair's schema does."""
    spec: dict[str, Any] = drawn.to_dict(validate=False)
    return spec | {"config": _THEME}


def to_svg(drawn: Chart) -> str:
    return vl_convert.vegalite_to_svg(to_spec(drawn), allowed_base_urls=[])


def to_png(drawn: Chart, scale: float = 2) -> bytes:
    return vl_convert.vegalite_to_png(to_spec(drawn), scale=scale, allowed_base_urls=[])


def save_chart(drawn: Chart, path: Path) -> None:
    """Write SVG if the path says so, and else PNG."""
    write_bytes(path, to_svg(drawn).encode() if path.suffix.lower() == ".svg" else to_png(drawn))
