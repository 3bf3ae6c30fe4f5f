"""What the report says, in any format: a chapter for each split of each benchmark."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations

import numpy as np

from membench_assets.batching import grouped
from membench_assets.grading import agreement
from membench_assets.reporting.charts import Chart, Palette
from membench_assets.reporting.formats import percent
from membench_assets.reporting.needles import chapter
from membench_assets.reporting.page import plots
from membench_assets.reporting.page.summary import chapter_name, summary
from membench_assets.reporting.results import Entry, Reading, Results, SplitResults
from membench_assets.reporting.rows import LeaderboardRow, system_label
from membench_assets.reporting.sections import Chapter, Section
from membench_assets.reporting.statistics.causes import WrongAnswerCause, count_causes, verdicts
from membench_assets.reporting.statistics.intervals import mean_score
from membench_assets.reporting.statistics.measures import PASS_THRESHOLD, column
from membench_assets.reporting.statistics.slices import case_numbers
from membench_assets.reporting.tables.board import Board, boards
from membench_assets.reporting.tables.leads import Leader
from membench_assets.reporting.tables.notes import caveats
from membench_assets.reporting.tables.published import PublishedScore, published_table
from membench_assets.reporting.tables.standings import Line, Measure
from membench_assets.reporting.text import Table

_LEADS = (
    "Paired tests on the questions that both sides scored. With gaps, a verdict stands only if it holds whichever way "
    "they go. Detectable is the smallest true difference that would be found four times in five."
)
_DISTANCE = "How far before the end of the history a question's oldest evidence lies."


def chapters(
    results: Results, rows: Sequence[LeaderboardRow], published: Sequence[PublishedScore] = ()
) -> list[Chapter]:
    """The summary, and then each benchmark's splits, the held-out one first."""
    splits = {chapter_name(one.benchmark, one.split): one for one in results.splits}
    palette, leaders, made = Palette(results.systems), {}, []
    for benchmark, own in grouped(boards(rows), lambda board: board.rows[0].benchmark).items():
        own.sort(key=lambda board: board.rows[0].split != "heldout")
        for board in own:
            name = chapter_name(benchmark, board.rows[0].split)
            sections = [_leaderboard(board, palette if name in splits else None)]
            if split := splits.get(name):  # the chapter of both splits together has only the leaderboard
                leaders[name] = [one for measure in _leading(board) if (one := Leader.of(board, split, measure))]
                sections += _sections(board, split, leaders[name], palette)
            if board is own[-1] and (table := published_table(published, benchmark)):
                sections.append(Section("Published elsewhere", tables=[table]))
            made.append(
                Chapter(name, board.title, [one for one in sections if one.tables or one.charts or one.details])
            )
    return [summary([splits[name] for name in leaders], leaders), *made] if made else []


def _leading(board: Board) -> list[Measure]:
    return [*board.scores[:1], *board.evidence[:1]]


def _leaderboard(board: Board, palette: Palette | None) -> Section:
    others, measures = board.other_metrics(), [*board.scores, *board.evidence]
    charts = _charts("ranking", ((one, plots.ranking(board, one, palette)) for one in measures)) if palette else {}
    return Section("Leaderboard", "", board.headlines(), charts, [others] if others.rows else [])


def _sections(board: Board, results: SplitResults, leaders: Sequence[Leader], palette: Palette) -> Iterator[Section]:
    leading = _leading(board)
    yield Section("Is the lead real?", _LEADS, [table for one in leaders if (table := one.table())])
    tokens = ((one, plots.against(board, one, plots.tokens(one), palette)) for one in leading)
    cost = ((one, plots.against(board, one, plots.cost(board), palette)) for one in board.scores[:1])
    yield Section("Score against tokens and cost", charts=_charts("tokens", tokens) | _charts("cost", cost))
    for name, by, groups in (
        ("types", "question type", ("type", "apart")),
        ("distance", "evidence distance", ("distance",)),
    ):
        parts = board.parts(*groups)
        if charts := _charts(name, ((one, plots.heat_map(board, one, parts, by)) for one in leading)):
            text = _DISTANCE if name == "distance" else " ".join(caveats(board, leading, parts))
            yield Section(f"By {by}", text, charts=charts, details=list(board.by_slice(by, *groups)))
    yield _causes(board, results)
    yield _agreement(board, results)
    yield from chapter.sections(results, palette)


def _charts(kind: str, drawn: Iterable[tuple[Measure, Chart | None]]) -> dict[str, Chart]:
    return {re.sub(r"[^\w.]+", "-", f"{kind} {measure.name}").rstrip("-"): chart for measure, chart in drawn if chart}


def _readings(board: Board, results: SplitResults) -> Iterator[tuple[Line, Entry, Reading]]:
    """Each system's readings, in the leaderboard's order. A round on other data has none here."""
    found = {(system_label(e), r.reader): (e, r) for e in results.entries for r in e.readings}
    return ((line, *found[line[0], line[1]]) for line in board.lines if line in found)


def _causes(board: Board, results: SplitResults) -> Section:
    """The causes of wrong answers, all under the first judge so that they can be compared."""
    counts: dict[str, Counter[WrongAnswerCause]] = {}
    scored: dict[str, int] = {}
    title = "Why answers were wrong"
    if not board.scores:
        return Section(title)
    for line, entry, reading in _readings(board, results):
        for grading in verdicts(reading):
            if Measure.of(grading) == board.scores[0] and (row := board.find(line, board.scores[0])) and row.n_scored:
                counts[board.name(line)] = count_causes(results.gold, entry, reading, grading)
                scored[board.name(line)] = row.n_scored
    if not (chart := counts and plots.failures(f"Causes of failure ({board.scores[0].name})", counts, scored)):
        return Section(title)
    present = [cause for cause in WrongAnswerCause if any(found[cause] for found in counts.values())]
    rows = [
        [name, f"{scored[name]:,}", f"{found.total():,}", *(f"{found[cause]:,}" for cause in present)]
        for name, found in counts.items()
    ]
    table = Table(f"{board.title}: wrong answers by cause", ["system", "scored", "wrong", *present], rows)
    text = f"An answer is wrong by the judge's verdict or, where there is none, with a score under {PASS_THRESHOLD}."
    return Section(title, text, charts={"causes": chart}, details=[table])


def _agreement(board: Board, results: SplitResults) -> Section:
    cases = case_numbers(results)
    rows = []
    for line, _, reading in _readings(board, results):
        judges = [grading for grading in reading.gradings if grading.judge != "metrics"]
        for first, second in combinations(judges, 2):
            if first.metric != second.metric or not (found := agreement.compare(first.grades, second.grades)).n:
                continue
            one, other = (column(map(agreement.outcome, grading.grades)) for grading in (first, second))
            both = ~np.isnan(one + other)
            share, low, high = map(percent, mean_score((one == other)[both].astype(float), cases[both]))
            pair = " and ".join(f"{grading.judge} ({grading.protocol})" for grading in (first, second))
            kappa = "-" if found.kappa is None else f"{found.kappa:.2f}"
            figures = f"{found.n:,}", f"{share} [{low}, {high}]", kappa, f"{len(found.disagreements):,}"
            rows.append([board.name(line), pair, *figures])
    header = ["answers of", "judges", "n", "agreement [95% CI]", "Cohen's kappa", "disagreements"]
    return Section("Judge agreement", tables=[Table("", header, rows, keys=2)] if rows else [])
