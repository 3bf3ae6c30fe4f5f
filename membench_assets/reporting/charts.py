"""Charts are plain Vega-Lite, so building one costs nothing. This gives them one look, and draws them as files."""

from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from membench_assets.store.files import write_bytes

Chart = dict[str, Any]

# Those of Okabe and Ito's colours that show on white and on black. They stay apart for colour-blind readers.
COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"]
SHAPES = ["circle", "square", "diamond", "triangle-up", "cross", "triangle-down", "triangle-left"]
GREY = "#9aa3ad"
# The dark theme in page.css replaces this and the theme's greys by their values.
INK = "#1f2328"
_LEGEND_CHARS = 64  # in a row
_ON_CELL = "#111111"
_WHOLE = 0  # as a limit on labels or legend entries

_THEME = {
    "font": "Helvetica Neue, Helvetica, Arial, Liberation Sans, sans-serif",
    "background": "white",
    "view": {"stroke": None, "continuousWidth": 460, "continuousHeight": 260},
    "title": {"anchor": "start", "fontSize": 14, "fontWeight": 600, "color": INK, "subtitleColor": "#59636e"},
    "header": {"labelColor": INK, "labelLimit": _WHOLE},
    "axis": {
        "labelFontSize": 12,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
        "titleColor": "#59636e",
        "gridColor": "#eceff2",
        "domainColor": "#c5ccd3",
        "tickColor": "#c5ccd3",
        "labelColor": INK,
        "labelLimit": _WHOLE,
    },
    "legend": {
        "labelFontSize": 12,
        "labelColor": INK,
        "titleColor": "#59636e",
        "titleFontWeight": "normal",
        "labelLimit": _WHOLE,
        "symbolLimit": _WHOLE,
    },
    "mark": {"color": COLOURS[0]},
    "range": {"category": COLOURS, "heatmap": {"scheme": "blues"}},
}


class Palette:
    """A system's colour and shape, which are the same in every chart. Past six systems, the shapes tell them apart."""

    def __init__(self, systems: Iterable[str] = ()) -> None:
        self._places = {system: place for place, system in enumerate(dict.fromkeys(systems))}

    def colour(self, system: str) -> str:
        return COLOURS[self._place(system) % len(COLOURS)]

    def shapes(self, systems: Iterable[str]) -> list[str]:
        """For the lines of one chart. A system's further readers and rounds take the shapes after its own."""
        seen: Counter[str] = Counter()
        shapes = []
        for system in systems:
            shapes.append(SHAPES[(self._place(system) + seen[system]) % len(SHAPES)])
            seen[system] += 1
        return shapes

    def _place(self, system: str) -> int:
        return self._places.setdefault(system, len(self._places))


def chart(records: Iterable[Mapping[str, Any]], **spec: Any) -> Chart:
    """A chart of plain records, with `mark`, `encoding`, `layer` and the rest as Vega-Lite names them."""
    return {"data": {"values": list(records)}, **spec}


def layer(kind: str, style: Mapping[str, Any], **encoding: Any) -> Chart:
    return {"mark": {"type": kind, **style}} | ({"encoding": encoding} if encoding else {})


def cells(colour: Mapping[str, Any], label: str, **style: Any) -> list[Chart]:
    """The layers of a heat map. Grey shows through where a cell has no value."""
    grey, border = {"color": "#d9dde1"}, {"stroke": "white", **style}
    text = layer("text", {"fontSize": 11, "color": _ON_CELL}, text={"field": label})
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


def styled(field: str, styles: Mapping[str, Any], **options: Any) -> dict[str, Any]:
    """An encoding that gives each name its own colour, shape or dash, with a legend below the chart."""
    columns = max(1, min(4, _LEGEND_CHARS // (max(map(len, styles)) + 6)))
    legend = {"orient": "bottom", "columns": columns, "columnPadding": 24, "symbolOpacity": 1}
    scale = {"domain": list(styles), "range": list(styles.values())}
    return category(field, **{"title": None, "scale": scale, "legend": legend, **options})


def to_spec(drawn: Chart) -> Chart:
    return drawn | {"config": _THEME}


def to_svg(drawn: Chart) -> str:
    import vl_convert

    return vl_convert.vegalite_to_svg(to_spec(drawn), allowed_base_urls=[])


def to_png(drawn: Chart, scale: float = 2) -> bytes:
    import vl_convert

    return vl_convert.vegalite_to_png(to_spec(drawn), scale=scale, allowed_base_urls=[])


def to_pdf(drawn: Chart) -> bytes:
    import vl_convert

    return vl_convert.vegalite_to_pdf(to_spec(drawn), allowed_base_urls=[])


def save_chart(drawn: Chart, path: Path) -> None:
    """Write SVG or PDF if the path says so, and else PNG."""
    suffix = path.suffix.lower()
    write_bytes(path, to_svg(drawn).encode() if suffix == ".svg" else (to_pdf if suffix == ".pdf" else to_png)(drawn))
