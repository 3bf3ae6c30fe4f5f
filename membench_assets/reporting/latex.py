"""Tables and text as LaTeX that needs no package. Text from a user, a dataset or a model stays text."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from membench_assets.reporting.text import Table, one_line

# The characters that fit across a one-column article in \footnotesize, and what the space between two columns takes.
_ROOM, _GAP = 78, 2
_LINES, _RULES = 52, 3  # down its page, and what the header of a `tabular` takes
_NOTE_ROOM = 95
_BETWEEN = "\n\\par\\medskip\n"
_SPECIAL = str.maketrans(
    {character: f"\\{character}" for character in "{}$&#_%"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "`": r"\textasciigrave{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': r"\texttt{\char34}", "±": r"$\pm$"}
)
_LIGATURE = re.compile(r"([-',])(?=\1)")
_ARGUMENT = re.compile(r"^(?=\s*[\[*])")  # of the \\ that ends the row before
_CODE = re.compile(r"`([^`]+)`")


def escape_latex(text: str) -> str:
    return _ARGUMENT.sub("{}", _LIGATURE.sub(r"\1{}", one_line(text).translate(_SPECIAL)))


def to_latex(table: Table) -> str:
    """A float with the notes below. What does not fit a page goes on in another `tabular`, and then another float."""
    lines = [*table.header_lines(), *table.rows]
    widths = [max(map(len, cells)) + _GAP for cells in zip(*lines, strict=True)]
    parts = [(_tabular(run), len(run.rows) + _RULES) for run in _runs(table, widths)]
    if note := " ".join(map(_note, table.notes)):
        grid, height = parts.pop() if parts else ("", 0)
        box = rf"\parbox{{\linewidth}}{{\scriptsize\raggedright {note}}}"
        parts.append((_BETWEEN.join(filter(None, (grid, box))), height + len(note) // _NOTE_ROOM))
    floats: list[list[str]] = []
    left = 0
    for text, height in parts:
        if height > left or not floats:
            floats.append([])
            left = _LINES
        floats[-1].append(text)
        left -= height
    return "\n\n".join(_float(table.title + ", continued" * bool(place), own) for place, own in enumerate(floats))


def _runs(table: Table, widths: Sequence[int]) -> Iterator[Table]:
    """Parts that each fit a page. Past the first columns, a row with no figure is left out."""
    for place, block in enumerate(table.blocks(widths, _ROOM)):
        part, most = table.only(block), _LINES * 2 // 3  # which leaves room for the note
        rows = part.rows_with_figures() if place else part.rows
        yield from (replace(part, rows=rows[at : at + most]) for at in range(0, len(rows), most))


def _float(caption: str, parts: Sequence[str]) -> str:
    start = [r"\begin{table}[tp]", rf"\caption{{{escape_latex(caption)}}}", r"\smallskip\centering\footnotesize"]
    return "\n".join([*start, r"\setlength{\tabcolsep}{4pt}", _BETWEEN.join(parts), r"\end{table}"])


def _tabular(table: Table) -> str:
    def line(cells: Iterable[str]) -> str:
        return " & ".join(map(escape_latex, cells)) + r" \\"

    columns = "".join("l" if table.is_text(index) else "r" for index in range(len(table.header)))
    body = [r"\hline", *map(line, table.header_lines()), r"\hline", *map(line, table.rows), r"\hline"]
    return "\n".join([rf"\begin{{tabular}}{{{columns}}}", *body, r"\end{tabular}"])


def _note(note: str) -> str:
    """As a sentence, with what stands in backticks as code."""
    pieces = _CODE.split(note.rstrip(".") + ".")
    return "".join(
        rf"\texttt{{{escape_latex(one)}}}" if place % 2 else escape_latex(one) for place, one in enumerate(pieces)
    )
