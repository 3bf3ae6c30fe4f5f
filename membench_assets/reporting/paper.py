"""The leaderboard for a paper: LaTeX tables whose notes carry all the terms."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from membench_assets.reporting.formats import split_title
from membench_assets.reporting.latex import to_latex
from membench_assets.reporting.methods import model_notes
from membench_assets.reporting.results import SplitResults
from membench_assets.reporting.rows import COMBINED, LeaderboardRow
from membench_assets.reporting.statistics.leads import unfinished_run, why_unfinished
from membench_assets.reporting.tables.board import Board, boards
from membench_assets.reporting.terms import data_terms

_READING = "Scores are percentages, with 95% intervals in brackets that resample whole cases. n counts questions."


def latex_tables(splits: Sequence[SplitResults], rows: Sequence[LeaderboardRow], *, detail: bool = False) -> str:
    tables = []
    for board in boards(rows):
        terms = [_READING, *dict.fromkeys(_terms(board, splits))]
        first, *others = board.headlines(for_paper=True) + (list(board.details()) if detail else [])
        tables += [replace(first, notes=[*terms, *first.notes]), *(one for one in others if one.rows)]
    return "\n\n".join(map(to_latex, tables)) or "% There are no results yet."


def _terms(board: Board, splits: Sequence[SplitResults]) -> Iterator[str]:
    benchmark, split = board.rows[0].benchmark, board.rows[0].split
    for results in (one for one in splits if one.benchmark == benchmark and split in (one.split, COMBINED)):
        yield f"{split_title(benchmark, results.split)}: {data_terms(results)}."
        yield from model_notes(results)
        if reasons := unfinished_run(results):
            yield f"Incomplete: {why_unfinished(reasons)}."
