"""The leaderboard: every figure of every system, reader and judge."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np
from msgspec.structs import replace

from membench_assets.reporting.formats import plural
from membench_assets.reporting.results import LOWER_IS_BETTER, Entry, Grading, Reading, SplitResults
from membench_assets.reporting.rows import COMBINED, OVERALL, LeaderboardRow, system_label
from membench_assets.reporting.statistics import measures
from membench_assets.reporting.statistics.intervals import Floats
from membench_assets.reporting.statistics.measures import Scores, column, from_usage, passed
from membench_assets.reporting.statistics.repeats import (
    evidence_of_repeats,
    grades_of_repeats,
    missing_repeats,
    read_of_repeats,
)
from membench_assets.reporting.statistics.slices import Slice, case_numbers, prefixes, slices
from membench_assets.reporting.tables.blind import blind_rows
from membench_assets.reporting.tables.board import format_rows
from membench_assets.reporting.tables.combined import combine
from membench_assets.reporting.tables.figures import Figures
from membench_assets.types import Status

Row = LeaderboardRow  # its released name

_PASSES = ""  # no metric has this name
_OF_ENTRY = ("system", "round", "attempt", "ceiling", "imported", "closed", "closed_by")

__all__ = ["LeaderboardRow", "Row", "format_rows", "leaderboard", "leaderboards"]


def leaderboards(splits: Sequence[SplitResults], threshold: float | None = None) -> list[LeaderboardRow]:
    """The rows of several splits. Settings that ran on both sides of a benchmark also get combined rows."""
    tuning = {results.benchmark: results for results in splits if results.split == "tuning"}
    rows = []
    for results in splits:
        rows += leaderboard(results, threshold)
        rows += [replace(row, earlier_data=True) for part in results.earlier for row in leaderboard(part, threshold)]
        if results.split == "heldout" and results.benchmark in tuning:
            both = combine(tuning[results.benchmark], results)
            rows += [replace(row, split=COMBINED) for row in leaderboard(both, threshold)]
    return rows


def leaderboard(results: SplitResults, threshold: float | None = None) -> list[LeaderboardRow]:
    """The rows of one split. `threshold` is the score that counts as a pass."""
    notes = tuple(dict.fromkeys((*results.spec.notes, *results.notes, *_unsupported(results), *_unrepeated(results))))
    shared = {"benchmark": results.benchmark, "split": results.split, "looks": results.looks, "notes": notes}
    split = Figures(slices(results), case_numbers(results), shared)
    rows: list[LeaderboardRow] = []
    for entry in results.entries:
        figures = split.under(**{name: getattr(entry, name) for name in _OF_ENTRY})
        rows += _recall_rows(figures, results, entry)
        rows += _ingest_rows(figures, entry)
        for reading in entry.readings:
            by_reader = figures.under(reader=reading.reader, reader_model=reading.model)
            rows += _reading_rows(by_reader, results, entry, reading, threshold)
    return [*rows, *_pareto_rows(rows), *blind_rows(results, split.slices, shared)] if rows else []


def _unsupported(results: SplitResults) -> Iterator[str]:
    """What each system lacks: that which only the questions that it was not asked have needed."""
    needs = {question.id: case.needs(question) for case in results.cases for question in case.questions}
    for entry in results.entries:
        if skipped := {one.question_id for one in entry.recalls if one.status is Status.UNSUPPORTED}:
            shown = {need for one in entry.recalls if one.question_id not in skipped for need in needs[one.question_id]}
            lacking = " or ".join(sorted({need for one in skipped for need in needs[one]} - shown))
            yield f"{system_label(entry)} does not support {lacking}, so it lacks {plural(len(skipped), 'score')}."


def _unrepeated(results: SplitResults) -> Iterator[str]:
    for entry in results.entries:
        for reader, found, wanted in missing_repeats(entry):
            line = " / ".join(filter(None, (system_label(entry), reader)))
            yield f"Incomplete: {line} has {found} of {wanted} repeats."


def _recall_rows(figures: Figures, results: SplitResults, entry: Entry) -> Iterator[LeaderboardRow]:
    for metric, scores in evidence_of_repeats(results.gold, entry).items():
        yield from figures.score(metric, scores)
    if entry.recalls:
        recalled = np.array([recall.status == Status.OK for recall in entry.recalls])
        tokens = np.where(recalled, column(recall.tokens for recall in entry.recalls), np.nan)
        seconds = from_usage(results.gold, entry.recall_usage, lambda row: row.seconds)
        history = column(prefix.tokens for prefix in prefixes(results))
        yield from figures.amount("context_tokens", "tokens", tokens)
        yield from figures.saving("compression_ratio", tokens, history)
        timed = figures.timed(measures.warm(results.gold, entry.recall_usage))
        yield from timed.latency("recall_latency", np.where(recalled, seconds, np.nan))


def _ingest_rows(figures: Figures, entry: Entry) -> Iterator[LeaderboardRow]:
    """Here `n` counts histories. A failed ingest has no time, and its calls are charged to those that finished."""
    usage = entry.ingest_usage
    each = Figures([Slice(OVERALL, "overall", np.ones(len(usage), bool))], np.arange(len(usage)), figures.shared)
    seconds = column(None if row.failed else row.seconds for row in usage)
    yield from each.timed(np.array([row.warm for row in usage], bool)).amount("ingest_seconds", "seconds", seconds)
    finished = column(not row.failed for row in usage)
    charged = finished if finished.any() else np.ones(len(usage))
    yield from each.ratio("ingest_calls", "calls", column(row.calls + row.reused for row in usage), charged)
    priced = each.under(estimated_price=measures.has_estimated_price(usage))
    yield from priced.ratio("ingest_cost", "usd", column(row.cost for row in usage), charged)


def _reading_rows(
    figures: Figures, results: SplitResults, entry: Entry, reading: Reading, threshold: float | None
) -> Iterator[LeaderboardRow]:
    tokens = measures.prompt_tokens(results.gold, entry, reading)
    cost = measures.question_cost(results.gold, entry, reading)
    seconds = from_usage(results.gold, measures.answer_usage(entry, reading), lambda row: row.seconds)
    estimated = measures.has_estimated_price(reading.usage, entry.recall_usage)
    for grading in reading.gradings:
        by_judge = figures.under(
            judge=grading.judge,
            judge_model=grading.model,
            protocol=grading.protocol,
            protocol_hash=grading.protocol_hash,
        )
        metrics = grades_of_repeats(entry, reading, grading, partial(_scores, threshold))
        for row in _grading_rows(by_judge, grading, metrics, tokens, cost, threshold):
            yield replace(row, estimated_price=estimated) if row.unit == "usd" else row
        if grading.model:
            priced = by_judge.under(estimated_price=measures.has_estimated_price(grading.usage))
            yield from priced.amount("judge_cost", "usd", from_usage(results.gold, grading.usage, lambda u: u.cost))
    for metric, scores in read_of_repeats(results.gold, entry, reading).items():
        yield from figures.score(metric, scores)
    yield from figures.amount("prompt_tokens", "tokens", tokens)
    yield from figures.under(estimated_price=estimated).amount("cost", "usd", cost)
    timed = figures.timed(measures.warm(results.gold, measures.answer_usage(entry, reading)))
    yield from timed.latency("latency", np.where(measures.answered(reading), seconds, np.nan))
    if reading.proxy:
        yield from figures.saving("compression_ratio", tokens, measures.received_tokens(results.gold, reading))


def _scores(threshold: float | None, grading: Grading) -> dict[str, Scores]:
    metrics = Scores.by_metric(grading.grades, grading.metric)
    if grading.metric != "pass_rate":
        metrics.pop("pass_rate", None)  # a threshold can override the protocol's
    if grading.rates_correctness:
        passes = column(passed(grade, threshold) for grade in grading.grades)
        metrics[_PASSES] = Scores(passes, metrics[grading.metric].gaps, grading.grades)
    return metrics


def _grading_rows(
    figures: Figures,
    grading: Grading,
    metrics: Mapping[str, Scores],
    tokens: Floats,
    cost: Floats,
    threshold: float | None,
) -> Iterator[LeaderboardRow]:
    for metric in (metric for metric in metrics if metric != _PASSES):
        yield from figures.under(main=metric == grading.metric).score(metric, metrics[metric])
    if not grading.rates_correctness:
        return
    passes = metrics[_PASSES].values
    if threshold is None and not any(isinstance(grade.label, bool) for grade in grading.grades):
        threshold = measures.PASS_THRESHOLD
    by_pass = figures.under(threshold=threshold)
    if "pass_rate" not in metrics:
        yield from by_pass.score("pass_rate", metrics[_PASSES])
    yield from by_pass.ratio("cost_per_pass", "usd", cost, passes)
    yield from by_pass.ratio("tokens_per_pass", "tokens", tokens, passes)
    yield from figures.ratio("token_efficiency", "ratio", metrics[grading.metric].values, tokens / 1000)


def _pareto_rows(rows: Sequence[LeaderboardRow]) -> Iterator[LeaderboardRow]:
    """Each score's Pareto rank: 1, plus the rivals that are as good in both score and tokens, and better in one."""
    tokens = {
        (row.label, row.reader, row.question_type): row.value
        for row in rows
        if row.metric in ("prompt_tokens", "context_tokens")
    }
    fields: defaultdict[tuple[str | None, ...], list[tuple[LeaderboardRow, float, float]]] = defaultdict(list)
    for row in rows:
        ranked = row.metric == "evidence_all" or (row.main and row.metric not in LOWER_IS_BETTER)
        if ranked and row.complete and not row.ceiling and row.attempt == 1:
            spent = tokens.get((row.label, row.reader, row.question_type))
            if spent is not None and row.value is not None:
                fields[row.judge, row.protocol_hash, row.metric, row.question_type].append((row, row.value, spent))
    for rivals in fields.values():
        for row, score, spent in rivals:
            ahead = sum(s >= score and t <= spent and (s, t) != (score, spent) for _, s, t in rivals)
            yield replace(
                row, metric="pareto_rank", unit="rank", value=1 + ahead, ci_low=None, ci_high=None, main=False
            )
