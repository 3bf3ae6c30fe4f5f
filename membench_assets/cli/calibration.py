"""Prints the error rates that `calibrate` found."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from membench_assets.reporting.formats import percent, serialised
from membench_assets.reporting.statistics.intervals import mean_score
from membench_assets.reporting.text import Table, render
from membench_assets.stages.calibrate import Calibration
from membench_assets.types import CaseEntry


class ErrorRate(Struct, frozen=True):
    benchmark: str
    judge: str
    model: str
    protocol: str
    protocol_hash: str
    answers: str
    metric: str
    value: float | None
    ci_low: float | None
    ci_high: float | None
    n: int
    n_scored: int
    mistakes: list[str]  # question ids


def error_rate(benchmark: str, name: str, found: Calibration, cases: Sequence[CaseEntry]) -> ErrorRate:
    case_of = {question.id: number for number, case in enumerate(cases) for question in case.questions}
    judge, mistakes = found.judge, found.mistakes
    values, clusters = np.array(list(mistakes.values()), float), np.array([case_of[one] for one in mistakes], int)
    value, low, high = mean_score(values, clusters) if mistakes else (None, None, None)
    return ErrorRate(
        benchmark=benchmark,
        judge=name,
        model=judge.settings.model,
        protocol=judge.protocol_name,
        protocol_hash=judge.protocol_hash,
        answers=found.known.name,
        metric="false_reject_rate" if found.known.right else "false_accept_rate",
        value=value,
        ci_low=low,
        ci_high=high,
        n=len(found.grades),
        n_scored=len(mistakes),
        mistakes=[question for question, mistaken in mistakes.items() if mistaken],
    )


def format_rates(rates: Sequence[ErrorRate], form: str) -> str:
    if form in ("csv", "json"):
        return serialised(rates, ErrorRate, "csv" if form == "csv" else "json")
    rows = [
        [
            f"{rate.judge} ({rate.protocol})",
            rate.answers,
            rate.metric.removesuffix("_rate").replace("_", " "),
            f"{rate.n:,}" if rate.n_scored == rate.n else f"{rate.n_scored:,} of {rate.n:,}",
            _shown(rate),
        ]
        for rate in rates
    ]
    return render([Table(rates[0].benchmark, ["judge", "answers", "mistake", "n", "% [95% CI]"], rows, keys=3)], form)


def _shown(rate: ErrorRate) -> str:
    """With gaps, the bounds: as if every missing verdict were right, and as if every one were wrong."""
    if rate.n_scored == rate.n:
        return f"{percent(rate.value)} [{percent(rate.ci_low)}, {percent(rate.ci_high)}]"
    least = len(rate.mistakes)
    return f"{percent(least / rate.n)}-{percent((least + rate.n - rate.n_scored) / rate.n)}"
