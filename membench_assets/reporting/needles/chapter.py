"""The report's part on a needle test: accuracy against length, a heat map, and tables by each axis."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from statistics import fmean

from membench_assets.batching import grouped
from membench_assets.reporting.charts import Palette
from membench_assets.reporting.formats import percent
from membench_assets.reporting.needles.plots import curves, depth_label, heat_map
from membench_assets.reporting.needles.records import GradedReply, Point, graded_replies, points
from membench_assets.reporting.results import SplitResults
from membench_assets.reporting.sections import Chart, Section
from membench_assets.reporting.text import Table
from membench_assets.types import Status

_GAPS = "A range counts the replies that have no score as wrong, then as right."


def sections(results: SplitResults, palette: Palette | None = None) -> list[Section]:
    """A section for each judge that scored anything. If none did, one section reports the gaps."""
    return [
        Section(
            f"Context rot: {_measure(found)}",
            _explanation(found),
            list(_tables(results, found)),
            _charts(results, found, palette or Palette()),
        )
        for found in _by_judge(results)
    ]


def tables(results: SplitResults) -> list[Table]:
    """The sections' tables alone, for the terminal."""
    return [table for found in _by_judge(results) for table in _tables(results, found)]


def _by_judge(results: SplitResults) -> list[list[GradedReply]]:
    by_judge = grouped(graded_replies(results), lambda graded: graded.judge)
    scored = [found for found in by_judge.values() if any(graded.status == Status.OK for graded in found)]
    return scored or list(by_judge.values())[:1]


def _measure(found: Sequence[GradedReply]) -> str:
    first = found[0]
    return first.metric if first.judge == "metrics" else f"{first.metric} ({first.judge})"


def _unit(results: SplitResults) -> str:
    return "words" if results.spec.scorer == "repeated-words" else "tokens"


def _explanation(found: Sequence[GradedReply]) -> str:
    over = sum(graded.status == Status.OVER_WINDOW for graded in found)
    window = f" {over:,} of {len(found):,} prompts were over a reader's window: neither cut nor scored." if over else ""
    return f"Bars are 95% intervals. Depth runs from the start of the context (0%) to its end (100%).{window}"


def _charts(results: SplitResults, found: Sequence[GradedReply], palette: Palette) -> dict[str, Chart]:
    measure, unit = _measure(found), _unit(results)
    judge = re.sub(r"[^\w-]+", "-", found[0].judge)
    charts = {
        f"needles-length-{judge}": curves(points(found, ["length"]), measure, unit, palette),
        f"needles-heatmap-{judge}": heat_map(points(found, ["length", "depth"]), measure, unit),
    }
    if len({graded.variant for graded in found}) > 1:
        charts[f"needles-variants-{judge}"] = curves(points(found, ["variant", "length"]), measure, unit, palette)
    return charts


def _tables(results: SplitResults, found: Sequence[GradedReply]) -> Iterator[Table]:
    title = f"{results.benchmark}: {_measure(found)}"
    yield _crossed(f"{title}, by length", found, "length", _unit(results), lambda point: f"{point.length:,}")
    yield _crossed(f"{title}, by depth", found, "depth", "depth", lambda point: depth_label(point.depth))

    similarities = {graded.variant: graded.similarity for graded in found}
    if len(similarities) > 1 or any(similarities.values()):

        def named(point: Point) -> str:
            similarity = similarities[point.variant or ""]
            return f"{point.variant}" + ("" if similarity is None else f" (similarity {similarity:.2f})")

        yield _crossed(f"{title}, by pair", found, "variant", "pair", named)
    if any(graded.distractors for graded in found):
        yield _distractors(results, found)
    if _unit(results) == "words":
        yield _copies(results, found)


def _crossed(title: str, found: Sequence[GradedReply], axis: str, header: str, named: Callable[[Point], str]) -> Table:
    """A row for each value of an axis, and a column for each system and reader."""
    every = points(found, [axis])
    if axis != "variant":
        every.sort(key=lambda point: getattr(point, axis))
    series = list(dict.fromkeys(graded.series for graded in found))
    cells = {(named(point), point.series): _cell(point) for point in every}
    rows = [[name, *(cells[name, one] for one in series)] for name in dict.fromkeys(map(named, every))]
    notes = [_GAPS] if any(0 < point.n_scored < point.n for point in every) else []
    return Table(title, [header, *series], rows, notes=notes)


def _cell(point: Point) -> str:
    if point.value is None:
        return point.gaps
    if point.n_scored == point.n:
        return f"{percent(point.value)} [{percent(point.ci_low)}, {percent(point.ci_high)}] n={point.n:,}"
    low = point.value * point.n_scored / point.n
    return f"{percent(low)}-{percent(low + 1 - point.n_scored / point.n)} n={point.n:,} ({point.gaps})"


def _distractors(results: SplitResults, found: Sequence[GradedReply]) -> Table:
    gold = {one.question_id: one.details for one in results.gold}
    shown: Counter[tuple[str, int, str]] = Counter()
    chosen: Counter[tuple[str, int, str]] = Counter()
    for graded in found:
        for number in gold[graded.question_id]["distractor_numbers"]:
            key = (graded.pair or "", number, graded.series)
            shown[key] += graded.status == Status.OK
            chosen[key] += graded.chosen_distractor == number
    series = list(dict.fromkeys(graded.series for graded in found))
    rows = [
        [pair, str(number), *(f"{chosen[pair, number, one]:,} of {shown[pair, number, one]:,}" for one in series)]
        for pair, number in sorted({key[:2] for key in shown})
    ]
    title = f"{results.benchmark}: distractors chosen, of the scored replies that saw them ({found[0].judge})"
    return Table(title, ["pair", "distractor", *series], rows, keys=2)


def _copies(results: SplitResults, found: Sequence[GradedReply]) -> Table:
    rows = []
    for (series, words), group in grouped(found, lambda graded: (graded.series, graded.length)).items():
        missing = [graded.words_missing for graded in group if graded.words_missing is not None]
        refused = sum(graded.status == Status.REFUSED for graded in group)
        rows.append([series, f"{words:,}", f"{fmean(missing):,.1f}" if missing else "-", f"{refused} of {len(group)}"])
    header = ["system / reader", "words", "mean words missing", "refused"]
    return Table(f"{results.benchmark}: word counts and refusals", header, rows, keys=2)
