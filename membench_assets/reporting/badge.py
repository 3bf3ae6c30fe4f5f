"""One score as a small SVG for a README. It is a plain file, and makes no request."""

from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element, SubElement, tostring

from rich.cells import cell_len

from membench_assets.errors import MembenchError
from membench_assets.registry import check_known
from membench_assets.reporting.charts import COLOURS
from membench_assets.reporting.formats import plural, split_title, with_interval
from membench_assets.reporting.marks import contamination, lone_title
from membench_assets.reporting.results import SplitResults
from membench_assets.reporting.rows import LeaderboardRow
from membench_assets.reporting.statistics.sides import Side
from membench_assets.reporting.tables.board import boards
from membench_assets.reporting.tables.leaderboard import leaderboard
from membench_assets.reporting.tables.leads import sides_by_line
from membench_assets.reporting.terms import data_terms, judge_terms, reader_terms
from membench_assets.reporting.text import one_line

_CHARACTER, _MARGIN, _HEIGHT = 6.2, 7, 20  # pixels
_LABEL, _DOUBTFUL = "#444b53", "#6e7781"


def chosen_score(
    splits: Sequence[SplitResults], system: str | None, reader: str | None, judge: str | None
) -> tuple[LeaderboardRow, str]:
    """The one score that the names mean, with its terms. Raises if they mean none, or several."""
    found = [one for results in splits for one in _scores(results)]
    for axis, name in ("system", system), ("reader", reader), ("judge", judge):
        if name:
            check_known(f"{axis} with a ranked score", {_axes(side)[axis] for _, side in found} - {""}, name)
            found = [(row, side) for row, side in found if _axes(side)[axis] == name]
    if not found:
        raise MembenchError(
            "There is no score for a badge. Ceilings, and the grades that came with an import, get none."
        )
    found = [one for one in found if one[0].split == "heldout"] or found
    for axis in ("system", "benchmark", "reader"):
        if len(names := sorted({getattr(row, axis) for row, _ in found} - {None})) > 1:
            how = "as SYSTEM" if axis == "system" else f"with --{axis}"
            raise MembenchError(f"A badge shows one score. Name one {axis} {how}: {', '.join(names)}.")
    row, side = max(found, key=lambda one: one[0].round or 0)
    terms = [data_terms(side.results), row.looks and f"seen by {plural(row.looks, 'configuration')}", *row.notes]
    if side.reading and side.grading:
        terms += [
            f"reader {reader_terms(side.reading, anywhere=True)}",
            f"judge {judge_terms(side.results, side.grading, anywhere=True)}",
        ]
    return row, "; ".join(map(str, filter(None, terms)))


def badge(row: LeaderboardRow, terms: str) -> str:
    """It is in colour only if it is whole, held out and uncontaminated. Its tooltip has the `terms`."""
    place = lone_title(split_title(row.benchmark, row.split), row.notes)
    by = f" by {row.judge_model.partition(':')[2]}" if row.judge_model else ""
    lacks_repeats = any(note.startswith(f"Incomplete: {row.label} ") for note in row.notes)
    sound = row.complete and not lacks_repeats and row.split == "heldout" and not contamination(row.notes)
    figure = f"{row.metric}{by} {with_interval(row)}" + f", n={row.n:,}" * row.complete
    parts = [(one_line(f"{row.label} on {place}"), _LABEL), (one_line(figure), COLOURS[0] if sound else _DOUBTFUL)]
    widths = [round(_CHARACTER * cell_len(text)) for text, _ in parts]
    size = {"width": str(sum(widths) + 4 * _MARGIN), "height": str(_HEIGHT)}
    root = Element("svg", {"xmlns": "http://www.w3.org/2000/svg", "role": "img", **size})
    SubElement(root, "title").text = one_line(f"{parts[0][0]}: {parts[1][0]}. {terms}")
    font = {"font-family": "Verdana, DejaVu Sans, sans-serif", "font-size": "11", "fill": "white", "y": "14"}
    left = 0
    for (text, colour), width in zip(parts, widths, strict=True):
        SubElement(root, "rect", x=str(left), width=str(width + 2 * _MARGIN), height=str(_HEIGHT), fill=colour)
        # The length is fixed, so that the text fits in whatever font a browser has.
        fit = {"x": str(left + _MARGIN), "textLength": str(width), "lengthAdjust": "spacingAndGlyphs"}
        SubElement(root, "text", font | fit).text = text
        left += width + 2 * _MARGIN
    return tostring(root, encoding="unicode")


def _scores(results: SplitResults) -> Iterator[tuple[LeaderboardRow, Side]]:
    """The ranked ones, in the order of the leaderboard's columns."""
    for board in boards(leaderboard(results)):
        for measure in (*board.scores, *board.recalled):
            sides, rows = dict(sides_by_line(results, measure)), board.figures(measure)
            yield from ((rows[line], sides[line]) for line in board.ranking(measure))


def _axes(side: Side) -> dict[str, str]:
    return {"system": side.system, "reader": side.reader or "", "judge": side.judge or "evidence"}
