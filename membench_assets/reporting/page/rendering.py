"""Fills the templates of the report and of the board. They escape all text, and share one layout and style."""

import base64
import hashlib
import re
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from typing import Any

import jinja2
import msgspec
from markupsafe import Markup

from membench_assets.reporting.charts import to_spec, to_svg
from membench_assets.reporting.text import Table

_LONG = 40  # characters of a cell that is prose, and may wrap anywhere
_ROOM, _GAP = 125, 3  # characters across a printed page, and between two columns
_WORDS, _FIGURES = re.compile(" "), re.compile(r" (?=[\[(])")  # where a cell may wrap


def render_page(template: str, scripts: Sequence[str] = (), **values: Any) -> str:
    """A page that may run these scripts and no other."""
    digests = (base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts)
    allowed = " ".join(f"'sha256-{digest}'" for digest in digests)
    return _templates().get_template(template).render(scripts=list(map(Markup, scripts)), allowed=allowed, **values)


def resource(name: str) -> str:
    return (files(__package__) / "files" / name).read_text(encoding="utf-8")


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FunctionLoader(resource),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.filters |= {"json": _script_json, "spec": to_spec, "svg": _inline_svg, "blocks": _blocks}
    templates.globals |= {"version": version("membench"), "style": Markup(resource("page.css")), "long": _LONG}
    return templates


def _script_json(value: object) -> Markup:
    """JSON that cannot end the script element that holds it."""
    return Markup(msgspec.json.encode(value).replace(b"<", b"\\u003c").decode())


def _inline_svg(chart: dict[str, Any]) -> Markup:
    return Markup(to_svg(chart))  # Vega has escaped its text


def _blocks(table: Table) -> list[Table]:
    """A table that is too wide for paper goes on in another. A column is as wide as its longest unbroken text."""

    def width(column: int, header: str, *cells: str) -> int:
        breaks = _WORDS if table.is_text(column) else _FIGURES
        pieces = [*header.split(), *(one for cell in cells for one in breaks.split(cell[:_LONG]))]
        return max(map(len, pieces), default=0) + _GAP

    widths = [width(column, *cells) for column, cells in enumerate(zip(table.header, *table.rows, strict=True))]
    return [table.only(columns) for columns in table.blocks(widths, _ROOM) if table.rows]
