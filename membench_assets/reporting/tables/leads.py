"""Whether the best line of a leaderboard leads each other one by more than chance."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from membench_assets.reporting.formats import FEW_CASES, p_value, percent, plural, signed
from membench_assets.reporting.marks import marked_notes
from membench_assets.reporting.results import SplitResults
from membench_assets.reporting.rows import system_label
from membench_assets.reporting.statistics.intervals import ALPHA, holm, paired
from membench_assets.reporting.statistics.measures import Scores
from membench_assets.reporting.statistics.repeats import evidence_of_repeats, grades_of_repeats, shared_noise
from membench_assets.reporting.statistics.slices import case_numbers
from membench_assets.reporting.tables.board import Board, Measure
from membench_assets.reporting.text import Table


def lead_table(board: Board, results: SplitResults, measure: Measure) -> Table | None:
    """Test the best line against each other. The correction counts every pair, since the data chose the best."""
    headline, cases = np.array([gold.headline for gold in results.gold]), case_numbers(results)
    columns = dict(_columns(board, results, measure))
    scores = {name: np.where(headline, one.values, np.nan) for name, one in columns.items()}
    sizes = {name: np.count_nonzero(~np.isnan(values)) for name, values in scores.items()}
    ranked = sorted(filter(sizes.get, scores), key=lambda name: -np.nanmean(scores[name]))
    pairs, tests = [], []
    for first, second in combinations(ranked, 2):
        differences = scores[first] - scores[second]
        if (both := ~np.isnan(differences)).any():
            noise = [*shared_noise(columns[first], both), *shared_noise(columns[second], both)]
            pairs.append((first, second, differences[both]))
            tests.append(paired(differences[both], cases[both], noise))

    few = len(results.cases) < FEW_CASES
    corrected = holm([test.p for test in tests]), holm([test.p_questions for test in tests])
    rows = []
    for (first, second, differences), test, p, p_here in zip(pairs, tests, *corrected, strict=True):
        if first == ranked[0]:
            verdict = "more than chance" if p < ALPHA else "could be chance"
            if few and p_here < ALPHA and (p >= ALPHA or len(results.cases) == 1):
                verdict = f"shown for {plural(len(results.cases), 'case')} only"
            verdict += ", with gaps" if len(differences) < max(sizes.values()) else ""
            counts = (f"{np.count_nonzero(sign * differences > 1e-9):,}" for sign in (1, -1))
            lead = signed(test.value, test.low, test.high)
            rows.append([second, f"{len(differences):,}", lead, p_value(p), *counts, percent(test.detectable), verdict])
    header = ["against", "n", "lead [95% CI]", "p (Holm)", "won", "lost", "detectable", ""]
    notes = ["With so few cases, a lead can be beyond chance in these histories and still say little of others."]
    notes = notes * few + marked_notes(results.notes)
    return Table(f"{measure.title}: the lead of {ranked[0]}", header, rows, notes=notes) if rows else None


def _columns(board: Board, results: SplitResults, measure: Measure) -> Iterator[tuple[str, Scores]]:
    """Each line's scores. Ceilings and later tries are left out, and so is the evidence recall of a whole history."""
    for entry in (entry for entry in results.entries if entry.ranked):
        label = system_label(entry)
        whole = board.find((label, None), Measure("whole_history"))
        if not measure.judge and not (whole and whole.value == 1):
            if found := evidence_of_repeats(results.gold, entry).get(measure.metric):
                yield label, found
            continue
        for reading, grading in entry.graded():
            if Measure.of(grading) == measure:
                yield board.name((label, reading.reader)), grades_of_repeats(entry, reading, grading)[grading.metric]
